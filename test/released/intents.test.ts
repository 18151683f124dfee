// ad265a1/ is what the engine of that commit did, by record-intents.js.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { bundleSimulator } from "../simulator/bundle.js";
import { HISTORIES } from "./histories.js";

const folder = mkdtempSync(join(tmpdir(), "lightfoot-released-"));
afterAll(() => rmSync(folder, { recursive: true, force: true }));
const bundle = await bundleSimulator(folder, [], join(import.meta.dirname, "intents.ts"));
const { takeOver } = createRequire(import.meta.url)(bundle);

test.for(HISTORIES)(
  "the release, killed at any step of $name, is taken over with no extra restart",
  async (history) => {
    const text = readFileSync(join(import.meta.dirname, "ad265a1", `${history.name}.jsonl`), "utf8");
    const lines = text.trimEnd().split("\n");
    expect(
      await takeOver(
        history,
        lines.map((line) => JSON.parse(line)),
      ),
    ).toBeGreaterThan(20);
  },
);
