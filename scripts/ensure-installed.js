// Lets `npm start` and `npm test` work alone on a fresh clone.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";

const project = join(import.meta.dirname, "..");
const modified = (path) => statSync(join(project, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  console.error("Installing dependencies...");
  const { status } = spawnSync(
    "npm",
    ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"],
    {
      cwd: project,
      stdio: ["ignore", 2, 2],
    },
  );
  process.exitCode = status ?? 1;
}
