// Usage: node test/released/record.js PROGRAM >test/released/COMMIT.json
// Records the machines that a released build leaves behind: one settled, and one killed just before a restart.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = fs.mkdtempSync(join(tmpdir(), "lightfoot-released-"));
const site = fs.readFileSync(join(import.meta.dirname, "site.yaml"), "utf8");

function apply(input, path = process.env.PATH) {
  const words = [process.argv[2], "apply", "-f", "-", "--root", root];
  return spawnSync(process.execPath, words, { input, env: { PATH: path } });
}

function snapshot() {
  fs.rmSync(join(root, "log"), { force: true });
  const entries = fs.readdirSync(root, { recursive: true }).flatMap((name) => {
    const path = join(root, name);
    const stat = fs.lstatSync(path);
    if (stat.isDirectory() || /^bin\/|\/lock$/.test(name)) return [];
    const entry = stat.isSymbolicLink()
      ? { target: fs.readlinkSync(path) }
      : { mode: stat.mode & 0o777, content: fs.readFileSync(path, "utf8") };
    return [[`/${name}`, entry]];
  });
  return Object.fromEntries(entries);
}

for (const folder of ["etc", "bin"]) fs.mkdirSync(join(root, folder));
fs.writeFileSync(join(root, "etc/hosts"), "127.0.0.1 localhost\n");
fs.writeFileSync(join(root, "etc/motd"), "Welcome\n");
if (apply(site).status !== 0) throw new Error("the apply failed");
const settled = snapshot();

fs.writeFileSync(join(root, "bin/sh"), "#!/bin/sh\nkill -KILL $PPID\n", { mode: 0o755 });
if (
  apply(site.replace("first-token", "second-token"), `${root}/bin:${process.env.PATH}`).signal !== "SIGKILL"
)
  throw new Error("the apply was not killed");
console.log(JSON.stringify({ settled, killed: snapshot() }, undefined, 2));
fs.rmSync(root, { recursive: true });
