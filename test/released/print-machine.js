import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";

/** Has the program apply the documents under the root. Prints every file there as JSON, and then deletes the root. */
export function printMachineAfter(program, root, input) {
  execFileSync(process.execPath, [program, "apply", "-f", "-", "--root", root], { input });
  const files = fs
    .readdirSync(root, { recursive: true })
    .filter((name) => fs.statSync(join(root, name)).isFile() && !name.endsWith("/lock"))
    .map((name) => [`/${name}`, fs.readFileSync(join(root, name), "utf8")]);
  console.log(JSON.stringify(Object.fromEntries(files), undefined, 2));
  fs.rmSync(root, { recursive: true });
}
