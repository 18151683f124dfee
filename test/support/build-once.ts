import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

// Each run builds a copy of its own, so it never tests a stale `dist` and two runs never share one.
export default function buildOnce(project) {
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-build-"));
  chmodSync(folder, 0o755);
  execFileSync(process.execPath, [join(project.config.root, "scripts/build.js"), folder], {
    stdio: "inherit",
  });
  project.provide("dist", folder);
  return () => rmSync(folder, { recursive: true, force: true });
}
