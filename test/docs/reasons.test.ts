// docs/states.md explains every reason that the source can give, and no other.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LEVELS } from "../../src/model/disruption.ts";
import { filesIn, pageOf, PROJECT } from "./support/pages.ts";

const WORD = /^[A-Z][a-z][A-Za-z]*$/;

/** The ways in which the source names a reason. Each captures the text in which the word stands. */
const PLACES = [
  /\breason\??(?::| =) ([^,;{}]*)/g,
  /\b(?:new \w*(?:Failure|Impeded)|super|normal|warning|stalled)\(\s*([^,]*),/g,
  /\b(?:block|explained|pendingStatus)\(\s*[\w.]+,\s*("\w+")/g,
  /\[reason\b.*?= ([^;]*);/gs,
  /(?:TIMEOUT_MS|[tT]imeoutMs),\s*("\w+")/g,
  /(?:_REASONS|Reason|UNAVAILABLE|GROUNDWORK) =([^;]*);/g,
];

function reasonsIn(source): string[] {
  const places = PLACES.flatMap((pattern) => Array.from(source.matchAll(pattern), ([, place]) => place));
  return places.flatMap((place) => place.match(/(?<=")\w+(?=")/g) ?? []).filter((word) => WORD.test(word));
}

const SOURCE = filesIn("src", /\.ts$/)
  .map((file) => readFileSync(join(PROJECT, file), "utf8"))
  .join("\n");
/** A module that awaits an approval has its level as its reason. */
const LEVEL_REASONS = LEVELS.slice(1).map((level) => level.charAt(0).toUpperCase() + level.slice(1));
const REASONS = new Set([...reasonsIn(SOURCE), ...LEVEL_REASONS]);
const EXPLAINED = new Set(pageOf("docs/states.md").spans.filter((span) => WORD.test(span)));

test("every reason in the source is explained", () => {
  expect([...REASONS].filter((reason) => !EXPLAINED.has(reason))).toEqual([]);
});

test("every word that is explained is found as a reason, so that neither the page nor the search goes stale", () => {
  const conditionsAndKeys = ["Stalled", "Degraded", "Ready", "ExecStart"];
  expect([...EXPLAINED].filter((word) => !REASONS.has(word) && !conditionsAndKeys.includes(word))).toEqual(
    [],
  );
});

test("a new reason is noticed, however it is written", () => {
  const source = `
    return { state: "Blocked", reason: "One", message };
    throw new ProgramFailure(
      "Two", "a message");
    draft.block(step.module, "Three", message);
    const reason = isLate ? "Four" : "Five";`;
  expect(reasonsIn(source).toSorted()).toEqual(["Five", "Four", "One", "Three", "Two"]);
});
