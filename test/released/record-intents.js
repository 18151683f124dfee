// Usage: node test/released/record-intents.js COMMIT [NAME...]
// Runs the engine of a released commit on the simulated host, and records it in the folder of that name.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadSimulator } from "../simulator/bundle.js";
import { HISTORIES } from "./histories.js";

const [commit, ...names] = process.argv.slice(2);
const project = join(import.meta.dirname, "../..");
const folder = fs.mkdtempSync(join(tmpdir(), "lightfoot-released-"));

try {
  const archive = execFileSync("git", ["archive", commit, "src"], { cwd: project, maxBuffer: Infinity });
  execFileSync("tar", ["-x", "-C", folder], { input: archive });
  fs.symlinkSync(join(project, "node_modules"), join(folder, "node_modules"));
  const parts = ["engine/converge", "documents/stored", "model/diagnostic"];
  fs.writeFileSync(
    join(folder, "engine.ts"),
    parts.map((part) => `export * from "./src/${part}.ts";`).join("\n"),
  );
  const released = await loadSimulator([], join(folder, "engine.ts"));
  const { record } = await loadSimulator([], join(import.meta.dirname, "intents.ts"));
  fs.mkdirSync(join(import.meta.dirname, commit), { recursive: true });
  for (const history of HISTORIES.filter(({ name }) => names.length === 0 || names.includes(name))) {
    const lines = (await record(history, released)).map((line) => `${JSON.stringify(line)}\n`);
    fs.writeFileSync(join(import.meta.dirname, commit, `${history.name}.jsonl`), lines.join(""));
  }
} finally {
  fs.rmSync(folder, { recursive: true });
}
