// Usage: node test/released/record-dialects.js PROGRAM >test/released/COMMIT-dialects.json
// Records a machine on which a released build has made the edits of dialects.js.
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { documentWith, EDITS, UNEDITED } from "./dialects.js";
import { printMachineAfter } from "./print-machine.js";

const root = fs.mkdtempSync(join(tmpdir(), "lightfoot-released-"));
for (const [text, { path }] of [...EDITS, ["port 1\n", { path: UNEDITED }]]) {
  fs.mkdirSync(dirname(join(root, path)), { recursive: true });
  fs.writeFileSync(join(root, path), text);
}
const input = JSON.stringify(documentWith(EDITS.map(([, edit]) => edit)));
printMachineAfter(process.argv[2], root, input);
