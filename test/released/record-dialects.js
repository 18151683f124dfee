// Usage: node test/released/record-dialects.js PROGRAM >test/released/COMMIT-dialects.json
// Records a machine on which a released build has made the edits of dialects.js.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { documentWith, EDITS, UNEDITED } from "./dialects.js";

const root = fs.mkdtempSync(join(tmpdir(), "lightfoot-released-"));
for (const [text, { path }] of [...EDITS, ["port 1\n", { path: UNEDITED }]]) {
  fs.mkdirSync(dirname(join(root, path)), { recursive: true });
  fs.writeFileSync(join(root, path), text);
}
const input = JSON.stringify(documentWith(EDITS.map(([, edit]) => edit)));
execFileSync(process.execPath, [process.argv[2], "apply", "-f", "-", "--root", root], { input });
const files = fs
  .readdirSync(root, { recursive: true })
  .filter((name) => fs.statSync(join(root, name)).isFile() && !name.endsWith("/lock"))
  .map((name) => [`/${name}`, fs.readFileSync(join(root, name), "utf8")]);
console.log(JSON.stringify(Object.fromEntries(files), undefined, 2));
fs.rmSync(root, { recursive: true });
