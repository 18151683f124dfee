// Builds one file that runs on a host with no Node: a copy of this Node, with every file of the build as an asset.
// Usage: build-executable.js [FILE]
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { BETWEEN_NOTICES } from "./notices.js";

const project = join(import.meta.dirname, "..");
const executable = resolve(process.argv[2] ?? join(project, `build/lightfoot-linux-${process.arch}`));

/** Node looks for these two names when it starts. */
const RESOURCE = "NODE_SEA_BLOB";
const FUSE = "NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2";

function refuse(message) {
  console.error(`${message}\nRun this with a Linux build of Node from nodejs.org or NodeSource.`);
  process.exit(1);
}

function checkThatNodeStandsAlone() {
  if (process.platform !== "linux") refuse("The executable is a copy of this Node, which is not for Linux.");
  const { variables } = process.config;
  if (!variables.single_executable_application) refuse("This Node cannot make single executables.");
  if (Object.keys(variables).some((name) => name.startsWith("node_shared") && variables[name]))
    refuse("This Node needs shared libraries of its own, which a host without Node would lack.");
}

/** Where nodejs.org's archives and NodeSource's packages have it. */
function licenceOfNode() {
  const prefix = dirname(dirname(process.execPath));
  const paths = ["LICENSE", "share/doc/nodejs/LICENSE"].map((path) => join(prefix, path));
  const texts = paths.filter((path) => fs.existsSync(path)).map((path) => fs.readFileSync(path, "utf8"));
  return (
    texts.find((text) => text.startsWith("Node.js is licensed")) ??
    refuse(`Node's licence must go with it, and is not in ${paths.join(" or ")}.`)
  );
}

function filesIn(folder) {
  return fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .toSorted((a, b) => a.localeCompare(b));
}

/** The launcher is the script that Node starts, and reads the rest as it needs them. */
function blobOf(built, scratch) {
  const config = {
    main: "lightfoot.cjs",
    output: join(scratch, "blob"),
    disableExperimentalSEAWarning: true,
    assets: Object.fromEntries(filesIn(built).map((path) => [relative(built, path), path])),
  };
  const path = join(scratch, "sea.json");
  fs.writeFileSync(path, JSON.stringify(config));
  execFileSync(process.execPath, ["--experimental-sea-config", path], { cwd: built, stdio: "pipe" });
  return config.output;
}

/** In a process of its own, since it warns of every section of Node that it has no name for. */
function inject(blob, program) {
  const postject = join(project, "node_modules/postject/dist/cli.js");
  execFileSync(process.execPath, [postject, program, RESOURCE, blob, "--sentinel-fuse", FUSE], {
    stdio: "pipe",
    encoding: "utf8",
  });
}

checkThatNodeStandsAlone();
const notice = `${BETWEEN_NOTICES}Node.js ${process.versions.node}\n\n` + licenceOfNode();
const scratch = fs.mkdtempSync(join(tmpdir(), "lightfoot-executable-"));
const unfinished = `${executable}.unfinished`;
try {
  // A fresh build, since a code cache is good only for the Node that made it.
  const built = join(scratch, "dist");
  execFileSync(process.execPath, [join(project, "scripts/build.js"), built], { stdio: "inherit" });
  fs.appendFileSync(join(built, "NOTICES.txt"), notice);
  fs.mkdirSync(dirname(executable), { recursive: true });
  fs.copyFileSync(process.execPath, unfinished);
  fs.chmodSync(unfinished, 0o755);
  inject(blobOf(built, scratch), unfinished);
  const version = execFileSync(unfinished, ["--version"], { encoding: "utf8" }).trim();
  fs.renameSync(unfinished, executable);
  const megabytes = Math.round(fs.statSync(executable).size / 1e6);
  console.log(`${executable}: Lightfoot ${version} on Node ${process.versions.node}, ${megabytes} MB`);
} finally {
  fs.rmSync(unfinished, { force: true });
  fs.rmSync(scratch, { recursive: true, force: true });
}
