// Runs the built CLI on each file under a folder.
import * as fs from "node:fs";
import { join, relative, resolve } from "node:path";
import { checkEdits } from "./corpus/edits.js";
import { checkImports } from "./corpus/imports.js";
import { checkWorkloads } from "./corpus/workloads.js";

/** Each picks the files that it knows, and gives `{ job, file, problem, note }` for every one. */
const CHECKS = [checkEdits, checkImports, checkWorkloads];

function filesUnder(folder) {
  const entries = fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile());
  return entries
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .toSorted((a, b) => a.localeCompare(b));
}

if (process.argv.length !== 3) {
  console.error("Usage: npm run test:corpus -- DIR");
  process.exit(2);
}
const folder = resolve(process.env.INIT_CWD ?? ".", process.argv[2]);
const files = filesUnder(folder);
const results = [];
for (const check of CHECKS) results.push(...(await check(folder, files)));
for (const { job, file, problem, note } of results)
  console.log(
    `${problem ? "FAIL" : "ok  "} ${job.padEnd(6)} ${file}  ${problem ?? (note ? `(${note})` : "")}`.trimEnd(),
  );
const checked = new Set(results.map(({ file }) => file));
const failed = new Set(results.filter(({ problem }) => problem).map(({ file }) => file));
console.log(
  `${checked.size - failed.size} of ${checked.size} files passed; ${files.length - checked.size} are in no known format.`,
);
process.exitCode = checked.size > 0 && failed.size === 0 ? 0 : 1;
