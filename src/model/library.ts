import { createRequire } from "node:module";

/** The libraries that most runs never need. The build puts each in a file of its own. */
interface Libraries {
  liquidjs: typeof import("liquidjs");
  re2js: typeof import("re2js");
  "toml-eslint-parser": typeof import("toml-eslint-parser");
  yaml: typeof import("yaml");
}

/** The files of the built program, from the launcher. Only it knows whether they are on disk or in the executable. */
declare const BUILD:
  | { load(name: string): unknown; read(name: string): Buffer; codeCaches(): [name: string, cache: Buffer][] }
  | undefined;

/** Loads a library on first use, for code that cannot wait for an `import()`. */
export function loadLibrary<Name extends keyof Libraries>(name: Name): Libraries[Name] {
  return (
    typeof BUILD === "object" ? BUILD.load(`libraries/${name}.cjs`) : createRequire(import.meta.url)(name)
  ) as Libraries[Name];
}

/** The documents in a folder of catalog/, each as its name and its `spec` or its `text`. */
export function loadCatalog(folder: string): unknown[] {
  if (typeof BUILD === "object") return JSON.parse(builtFile(`catalog/${folder}.json`)) as unknown[];
  const unbuilt = createRequire(import.meta.url)("#catalog") as { readCatalog(folder: string): unknown[] };
  return unbuilt.readCatalog(folder);
}

/** The text of a file that the build made, by its path there. */
export function builtFile(name: string): string {
  return builtBytes(name).toString();
}

export function builtBytes(name: string): Buffer {
  if (typeof BUILD !== "object") throw new Error(`${name} exists only in the built program`);
  return BUILD.read(name);
}

/** V8's code cache of each file that has been loaded, with all that has run so far, by its path in the build. */
export function codeCaches(): [name: string, cache: Buffer][] {
  return typeof BUILD === "object" ? BUILD.codeCaches() : [];
}
