// Usage: node test/released/record-commands.js PROGRAM >test/released/COMMIT-commands.json
// Records a machine on which a released build has run two commands.
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { printMachineAfter } from "./print-machine.js";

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
printMachineAfter(process.argv[2], root, input);
