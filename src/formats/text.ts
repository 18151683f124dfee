import { refusal } from "./core/declared.ts";
import type { Format } from "./core/document.ts";
import { SEARCHED } from "./core/limits.ts";

const noKeys = refusal("a text file has no keys: use lines or block, or name another format");
const nothing = (): undefined => undefined;

export const text: Format = {
  limit: SEARCHED,
  hasLines: true,
  isOpaque: true,
  set: noKeys,
  add: noKeys,
  path: noKeys,
  parse: () => ({
    read: nothing,
    holds: () => false,
    meaning: nothing,
    topKeys: () => [],
    spelled: noKeys,
    facts: () => [],
    landmarks: () => [],
    source: nothing,
    replace: noKeys,
    add: noKeys,
    remove: noKeys,
  }),
};
