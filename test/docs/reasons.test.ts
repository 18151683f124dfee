// docs/states.md explains every reason that the source can give, and no other.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";

import { filesIn, pageOf, PROJECT } from "./support/pages.ts";

const WORD = /^[A-Z][a-z][A-Za-z]*$/;

/** The conditions and Events of a cluster are not typed, so their reasons are searched for. Each pattern captures the text in which one stands. */
const PLACES = [
  /\breason\??(?::| =) ([^,;{}]*)/g,
  /\b(?:new \w*(?:Failure|Impeded)|super|normal|warning|stalled)\(\s*([^,]*),/g,
  /\b(?:block|explained|pendingStatus)\(\s*[\w.]+,\s*("\w+")/g,
  /\[reason\b.*?= ([^;]*);/gs,
  /(?:TIMEOUT_MS|[tT]imeoutMs),\s*("\w+")/g,
  /(?:_REASONS|Reason|UNAVAILABLE|SessionTrouble|REFUSALS) =([^;]*);/g,
];

function reasonsIn(source): string[] {
  const places = PLACES.flatMap((pattern) => Array.from(source.matchAll(pattern), ([, place]) => place));
  return places.flatMap((place) => place.match(/(?<=")\w+(?=")/g) ?? []).filter((word) => WORD.test(word));
}

const TYPE_FILE = "src/model/reason.ts";
const read = (file) => readFileSync(join(PROJECT, file), "utf8");
const SOURCE = filesIn("src", /\.ts$/)
  .filter((file) => file !== TYPE_FILE)
  .map(read)
  .join("\n");
/** The compiler lets a module or a Failure have no reason but these. */
const TYPED = Array.from(read(TYPE_FILE).matchAll(/\| "(\w+)"/g), ([, reason]) => reason);
const REASONS = new Set([...TYPED, ...reasonsIn(SOURCE)]);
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

test("the source gives every reason of the type", () => {
  // These are put together from a level, or from a verb.
  const composed = ["Reload", "Restart", "Cutover", "StartFailed", "StopFailed", "RestartFailed"];
  expect(TYPED.filter((reason) => !SOURCE.includes(`"${reason}"`))).toEqual(composed);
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
