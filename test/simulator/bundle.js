import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { basename, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const project = join(import.meta.dirname, "../..");

/**
 * Builds the simulator and the engine into one file in the folder, and gives its path. Each patch is
 * `[file, text, replacement]`, and the build fails unless its text is in its file exactly once.
 */
export async function bundleSimulator(folder, patches = [], entry = join(import.meta.dirname, "explore.ts")) {
  const outfile = join(folder, `${basename(entry, ".ts")}.cjs`);
  const unused = new Set(patches);
  const patched = ({ path }) => {
    let contents = readFileSync(path, "utf8");
    for (const patch of patches.filter(([file]) => file === relative(project, path))) {
      const pieces = contents.split(patch[1]);
      if (pieces.length === 2) unused.delete(patch);
      contents = pieces.join(patch[2]);
    }
    return { contents, loader: "ts" };
  };
  await build({
    entryPoints: [entry],
    outfile,
    bundle: true,
    platform: "node",
    format: "cjs",
    target: "node20.19",
    mainFields: ["module", "main"],
    define: { "import.meta.url": JSON.stringify(pathToFileURL(join(project, "package.json")).href) },
    plugins: [{ name: "patches", setup: (esbuild) => esbuild.onLoad({ filter: /\.ts$/ }, patched) }],
    logLevel: "warning",
  });
  for (const [file, text] of unused) throw new Error(`${file} no longer has, exactly once: ${text}`);
  return outfile;
}

/** A bundle runs several times faster than the test runner's own modules, and can have a bug planted in it. */
export async function loadSimulator(patches, entry) {
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-simulator-"));
  try {
    return createRequire(import.meta.url)(await bundleSimulator(folder, patches, entry));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
