import { createRequire } from "node:module";

/** The libraries that most runs never need. The build puts each in a file of its own. */
interface Libraries {
  liquidjs: typeof import("liquidjs");
  "toml-eslint-parser": typeof import("toml-eslint-parser");
  yaml: typeof import("yaml");
}

/** Set by the build: the folder, beside the program, that holds them. */
declare const LIBRARY_FOLDER: string | undefined;

/** Loads a library on first use, for code that cannot wait for an `import()`. */
export function loadLibrary<Name extends keyof Libraries>(name: Name): Libraries[Name] {
  const isBuilt = typeof LIBRARY_FOLDER === "string";
  return createRequire(import.meta.url)(
    isBuilt ? `./${LIBRARY_FOLDER}/${name}.cjs` : name,
  ) as Libraries[Name];
}
