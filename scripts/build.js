// Builds the program into `dist`, or into the folder that is given.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { readCatalog } from "./catalog.cjs";
import { noticesFor } from "./notices.js";

const project = join(import.meta.dirname, "..");
const out = resolve(process.argv[2] ?? join(project, "dist"));

/** What most runs never need. Each gets a file of its own, which is read only when it is first used. */
const LIBRARIES = [
  "@hono/node-server",
  "@kubernetes/client-node/dist/config.js",
  "@peculiar/x509",
  "age-encryption",
  "hono/tiny",
  "hpagent",
  "liquidjs",
  "pino",
  "prom-client",
  "proxy-from-env",
  "re2js",
  "reflect-metadata",
  "tar-stream",
  "toml-eslint-parser",
  "yaml",
  "yauzl",
];
const LIBRARY_FOLDER = "libraries";
const fileOf = (library) => library.replace(/^@/, "").replace(/\.js$/, "").replaceAll("/", "-");

const common = {
  absWorkingDir: project,
  bundle: true,
  platform: "node",
  format: "cjs",
  target: "node20.19",
  mainFields: ["module", "main"],
  supported: { "dynamic-import": false },
  minify: true,
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
};

const apart = {
  name: "libraries",
  setup: (esbuild) =>
    esbuild.onResolve({ filter: /^[@\w]/ }, ({ path }) =>
      LIBRARIES.includes(path)
        ? { path: `./${LIBRARY_FOLDER}/${fileOf(path)}.cjs`, external: true }
        : undefined,
    ),
};

/** Reading a kubeconfig needs neither the generated API classes nor their HTTP client, which would cost 20 MB. */
const withoutApiClasses = {
  name: "kubeconfig-only",
  setup(esbuild) {
    esbuild.onResolve({ filter: /^(\.\/gen\/index\.js|node-fetch)$/ }, ({ path, importer }) =>
      importer.endsWith("client-node/dist/config.js") ? { path, namespace: "unused" } : undefined,
    );
    esbuild.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** `debug` would look for this package when it runs, in every folder above the program. */
const withoutColours = {
  name: "no-optional-packages",
  setup(esbuild) {
    esbuild.onResolve({ filter: /^supports-color$/ }, ({ path }) => ({ path, namespace: "optional" }));
    esbuild.onLoad({ filter: /./, namespace: "optional" }, () => ({ contents: "module.exports = false;" }));
  },
};

/** The dashboard's side in the browser, which only `lightfoot ui` reads. */
const page = {
  absWorkingDir: project,
  entryPoints: ["page.tsx", "page.css", "index.html", "icon.svg"].map((file) => `src/apps/web/page/${file}`),
  outdir: join(out, "page"),
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  target: ["chrome123", "firefox126", "safari17.5"],
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
};

/** esbuild leaves such characters in regular expressions, and one is enough to make every start decode the file as UTF-8. */
function escapeNonAscii(file) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeFileSync(file, readFileSync(file, "utf8").replaceAll(/[\u0080-\uffff]/g, escaped));
}

/** Checks the documents of a folder of catalog/. With their `spec` stored, no run parses or checks them. */
function compileCatalog(folder, stored) {
  const documents = readCatalog(folder);
  rmSync(join(out, "catalog", folder), { recursive: true, force: true });
  mkdirSync(join(out, "catalog", folder), { recursive: true });
  for (const { name, text } of documents) writeFileSync(join(out, "catalog", folder, `${name}.yaml`), text);
  const compiled = documents.map((document) => ({ name: document.name, [stored]: document[stored] }));
  writeFileSync(join(out, "catalog", `${folder}.json`), JSON.stringify(compiled));
  const words = [join(out, "lightfoot.cjs"), "validate", "-f", join(project, "catalog", folder)];
  execFileSync(process.execPath, words, { stdio: ["ignore", "ignore", "inherit"] });
}

/** Lists what is sent to a machine over SSH. The digest names it in that machine's cache. */
function writeManifest() {
  const files = readdirSync(out, { recursive: true })
    .filter((name) => /^(\w+\.cjs|NOTICES\.txt|(libraries|catalog)\/.*\.(cjs|json|yaml))$/.test(name))
    .toSorted((a, b) => (a < b ? -1 : 1));
  const hash = createHash("sha256");
  for (const name of files) hash.update(`\0${name}\0`).update(readFileSync(join(out, name)));
  writeFileSync(join(out, "program.json"), JSON.stringify({ digest: hash.digest("hex"), files }));
}

rmSync(join(out, LIBRARY_FOLDER), { recursive: true, force: true });
rmSync(join(out, "main.cache"), { force: true });
mkdirSync(out, { recursive: true });
const results = await Promise.all([
  build({
    ...common,
    entryPoints: ["src/apps/cli/main.ts"],
    outfile: join(out, "main.cjs"),
    // Only the sources, when they run unbuilt, ask where they are.
    define: { "import.meta.url": "undefined" },
    plugins: [apart],
  }),
  build(page),
  ...LIBRARIES.map((library) =>
    build({
      ...common,
      stdin: { contents: `module.exports = require(${JSON.stringify(library)});`, resolveDir: project },
      outfile: join(out, LIBRARY_FOLDER, `${fileOf(library)}.cjs`),
      plugins: [withoutApiClasses, withoutColours],
    }),
  ),
]);
escapeNonAscii(join(out, "main.cjs"));
copyFileSync(join(project, "scripts/launcher.cjs"), join(out, "lightfoot.cjs"));
chmodSync(join(out, "lightfoot.cjs"), 0o755);
writeFileSync(
  join(out, "NOTICES.txt"),
  noticesFor(
    project,
    results.flatMap(({ metafile }) => Object.keys(metafile.inputs)),
  ),
);
compileCatalog("programs", "spec");
compileCatalog("recipes", "text");
writeManifest();

const warming = spawnSync(process.execPath, [join(project, "scripts/warm-cache.js"), out], {
  stdio: ["ignore", "ignore", "pipe"],
  encoding: "utf8",
});
if (warming.status !== 0)
  console.error(`No code cache was made, so Lightfoot will start more slowly.\n${warming.stderr}`);
