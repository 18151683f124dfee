// ad265a1/ is what the engine of that commit did, by record-intents.js.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadSimulator } from "../simulator/bundle.js";
import { HISTORIES } from "./histories.js";

const ENTRY = join(import.meta.dirname, "intents.ts");
const present = await loadSimulator([], ENTRY);

function recordingOf({ name }) {
  const text = readFileSync(join(import.meta.dirname, "ad265a1", `${name}.jsonl`), "utf8");
  return text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

test.for(HISTORIES)(
  "the release, killed at any step of $name, is taken over with no extra restart",
  async (history) => {
    expect(await present.takeOver(history, recordingOf(history))).toBeGreaterThan(20);
  },
);

test("an engine that cannot read the release's journal is caught", async () => {
  const opened = "return new OpenIntent(files, intent, events);";
  const { takeOver } = await loadSimulator(
    [["src/machine/store/intent.ts", opened, `events.length = 0; ${opened}`]],
    ENTRY,
  );
  await expect(takeOver(HISTORIES[0], recordingOf(HISTORIES[0]))).rejects.toThrow("an extra restart web");
});
