// Uses the project as a newcomer would: `npm start` on a fresh clone, an install from git, and an install from a
// tarball under each Node that we support. Those come from conda-forge, so this needs micromamba on the PATH.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { readCatalog } from "./catalog.cjs";
import { exercise } from "./package/exercise.js";

const NODE_VERSIONS = [20, 22, 24];
const MAX_UNPACKED_BYTES = 10e6;
const NEEDED = [
  "LICENSE",
  "README.md",
  "dist/NOTICES.txt",
  "dist/catalog/programs.json",
  "dist/catalog/recipes.json",
  ...readCatalog("recipes").map(({ name }) => `dist/catalog/recipes/${name}.yaml`),
  ...readCatalog("programs").map(({ name }) => `dist/catalog/programs/${name}.yaml`),
  "dist/page/icon.svg",
  "dist/page/index.html",
  "dist/page/page.css",
  "dist/page/page.js",
  "dist/program.json",
  "package.json",
];
const isCode = (path) => /^dist\/.*\.(cjs|cache)$/.test(path);

const project = join(import.meta.dirname, "..");
const scratch = fs.mkdtempSync(join(tmpdir(), "lightfoot-package-"));
const USUAL = { ...process.env, TMPDIR: scratch };
const run = (cwd, argv, env = USUAL) =>
  execFileSync(argv[0], argv.slice(1), { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

function pack(clone) {
  const [packed] = JSON.parse(run(clone, ["npm", "pack", "--json", "--pack-destination", scratch]));
  const paths = packed.files.map(({ path }) => path);
  assert.deepEqual(new Set(paths.filter((path) => !isCode(path))), new Set(NEEDED));
  assert.ok(paths.includes("dist/main.cache"), "the package has no code cache");
  assert.ok(packed.unpackedSize < MAX_UNPACKED_BYTES, `it unpacks to ${packed.unpackedSize} bytes`);
  const [size, unpacked] = [packed.size, packed.unpackedSize].map((bytes) => (bytes / 1e6).toFixed(1));
  console.log(`ok  the package has ${paths.length} files, and is ${size} MB, or ${unpacked} MB unpacked`);
  return join(scratch, packed.filename);
}

/** An environment in which `node` and `npm` are those of this major version. */
function withNode(major) {
  const prefix = join(scratch, `node-${major}`);
  const create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"];
  run(scratch, [...create, "--prefix", prefix, `nodejs=${major}`]);
  const env = { ...USUAL, PATH: `${join(prefix, "bin")}${delimiter}${USUAL.PATH}` };
  assert.ok(run(scratch, ["node", "--version"], env).startsWith(`v${major}.`));
  return env;
}

async function installAndUse(origin, source, env) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(scratch, `${origin}-`)));
  const [modules, noted] = [join(folder, "node_modules"), join(folder, "chunks-read")];
  fs.writeFileSync(join(folder, "package.json"), "{}");
  run(folder, ["npm", "install", "--engine-strict", "--no-audit", "--no-fund", source], env);
  const installed = fs.readdirSync(modules).filter((name) => !name.startsWith("."));
  assert.deepEqual(installed, ["lightfoot"]);

  const NODE_OPTIONS = `--require ${JSON.stringify(join(import.meta.dirname, "package/note-reads.cjs"))}`;
  await exercise(join(modules, ".bin/lightfoot"), { ...env, NODE_OPTIONS, CHUNKS_READ: noted }, folder);
  const dist = join(modules, "lightfoot/dist");
  const read = new Set(fs.readFileSync(noted, "utf8").split("\n"));
  const unread = fs
    .readdirSync(dist, { recursive: true })
    .filter((name) => name.endsWith(".cjs") && name !== "lightfoot.cjs" && !read.has(join(dist, name)));
  const unused = unread.filter((name) => name.startsWith("libraries/"));
  assert.deepEqual(unused, [], "give scripts/package/exercise.js work that needs these");
  // Our own code that only a cluster would call for must at least load.
  const loadAll = "process.argv.slice(1).forEach((name) => require('./lightfoot.cjs').load(name))";
  run(dist, ["node", "--eval", loadAll, ...unread], env);
  console.log(`ok  installed from ${origin}, and used, on Node ${run(dist, ["node", "-v"], env).trim()}`);
}

try {
  const clone = join(scratch, "clone");
  run(scratch, ["git", "clone", "--quiet", project, clone]);
  assert.match(run(clone, ["npm", "start"]), /Try next/);
  console.log("ok  npm start on a fresh clone");
  const tarball = pack(clone);
  for (const major of NODE_VERSIONS) await installAndUse("tarball", tarball, withNode(major));
  await installAndUse("git", `git+file://${clone}`, USUAL);
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
