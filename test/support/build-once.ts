import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

// Each run builds a copy of its own, so it never tests a stale `dist` and two runs never share one.
// LIGHTFOOT_DIST names a build to test instead, such as a release that a new test should fail on.
export default function buildOnce(project) {
  if (process.env.LIGHTFOOT_DIST) {
    project.provide("dist", process.env.LIGHTFOOT_DIST);
    return () => undefined;
  }
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-build-"));
  chmodSync(folder, 0o755);
  execFileSync(process.execPath, [join(project.config.root, "scripts/build.js"), folder], {
    stdio: "inherit",
  });
  project.provide("dist", folder);
  return () => rmSync(folder, { recursive: true, force: true });
}
