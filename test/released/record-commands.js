// Usage: node test/released/record-commands.js PROGRAM >test/released/COMMIT-commands.json
// Records a machine on which a released build has run two commands.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = fs.mkdtempSync(join(tmpdir(), "lightfoot-released-"));
const run = ["sh", "-c", "echo ran $HOW >> log"];
const spec = {
  files: [{ path: "/etc/input", content: "1\n" }],
  commands: [
    { name: "plain", run },
    { name: "reading", run, environment: { HOW: "again" }, reads: [{ path: "/etc/input" }] },
  ],
};
const input = JSON.stringify({
  apiVersion: "lightfoot.dev/v1",
  kind: "Module",
  metadata: { name: "m" },
  spec,
});
execFileSync(process.execPath, [process.argv[2], "apply", "-f", "-", "--root", root], { input });
const files = fs
  .readdirSync(root, { recursive: true })
  .filter((name) => fs.statSync(join(root, name)).isFile() && !name.endsWith("/lock"))
  .map((name) => [`/${name}`, fs.readFileSync(join(root, name), "utf8")]);
console.log(JSON.stringify(Object.fromEntries(files), undefined, 2));
fs.rmSync(root, { recursive: true });
