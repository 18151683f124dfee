import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const program = join(import.meta.dirname, "../../dist/lightfoot.cjs");

export function lightfoot(args, input) {
  return spawnSync(process.execPath, [program, ...args], { input, encoding: "utf8", maxBuffer: 2 ** 30 });
}

/** The `--json` report of a command under `--root`. Throws its errors. */
export function reportOf(args, root, input) {
  const { stdout, stderr } = lightfoot([...args, "--root", root, "--json"], input);
  const report = stdout === "" ? undefined : JSON.parse(stdout);
  if (report === undefined || report.errors) throw new Error(stderr);
  return report;
}

export function inScratchRoot(work) {
  const root = mkdtempSync(join(tmpdir(), "lightfoot-corpus-"));
  try {
    return work(root);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
