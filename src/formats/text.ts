import { refusal } from "./core/declared.ts";
import type { Format, Landmark } from "./core/document.ts";
import { linesOf } from "./core/lines.ts";

const noKeys = refusal("a text file has no keys: use lines or block, or name another format");
const nothing = (): undefined => undefined;

export const text: Format = {
  hasLines: true,
  isOpaque: true,
  set: noKeys,
  add: noKeys,
  path: noKeys,
  parse: (content) => ({
    read: nothing,
    holds: () => false,
    meaning: nothing,
    topKeys: () => [],
    spelled: noKeys,
    facts: () => [],
    landmarks: () =>
      [...linesOf(content)]
        .filter((line) => line.content.trim() !== "")
        .map((line): Landmark => [line.content, line.end]),
    source: nothing,
    replace: noKeys,
    add: noKeys,
    remove: noKeys,
  }),
};
