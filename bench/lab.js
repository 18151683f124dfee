import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const SUPPORT = join(import.meta.dirname, "../test/lab/support");

/** The lab is TypeScript, which Node 20 cannot import. The file is one of test/lab/support. */
export async function loadLab(file = "lab.ts") {
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-bench-"));
  try {
    await build({
      entryPoints: [join(SUPPORT, file)],
      outfile: join(folder, "lab.cjs"),
      bundle: true,
      platform: "node",
      external: ["vitest", "esbuild", "playwright-core"],
      define: { "import.meta.url": JSON.stringify(pathToFileURL(join(SUPPORT, "machine.ts")).href) },
      banner: { js: `require = require("node:module").createRequire(${JSON.stringify(import.meta.url)});` },
    });
    return createRequire(import.meta.url)(join(folder, "lab.cjs"));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
