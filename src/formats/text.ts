import { refusal } from "./core/declared.ts";
import type { Format, Markers } from "./core/document.ts";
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

/** Text in a language whose comments do not start with `#`. */
export function commentedWith(...markers: Markers): Format {
  return { ...text, markers };
}

const XML_TOKEN =
  /<!--(?:[^-]|-(?!-))*-->|<\?[^]*?\?>|<!DOCTYPE(?:[^[>]|\[[^\]]*\])*>|(?<data><!\[CDATA\[[^]*?\]\]>|[^<&\s][^<&]*|&#?[\w.:-]+;)|\s+|<\/(?<close>[^\s<>]+)\s*>|<(?<open>[^\s<>/!?="']+)(?:\s+[^\s<>="']+\s*=\s*(?:"[^<"]*"|'[^<']*'))*\s*(?<empty>\/)?>/gy;

/** Whether the tags pair up inside one root, with only comments and declarations around it. */
function isWellFormed(xml: string): boolean {
  const open: string[] = [];
  let [length, roots] = [0, 0];
  for (const { 0: token, groups = {}, index } of xml.matchAll(XML_TOKEN)) {
    length += token.length;
    if (index > 0 && /^<\?xml\s/.test(token)) return false;
    if (open.length === 0 && (groups.data || (groups.open && ++roots > 1))) return false;
    if (groups.open && !groups.empty) open.push(groups.open);
    if (groups.close && open.pop() !== groups.close) return false;
  }
  return length === xml.length && open.length === 0;
}

export const xml: Format = {
  ...commentedWith("<!--", "-->"),
  soundness: {
    test: isWellFormed,
    problem:
      "it would no longer be well-formed XML: give whole elements, and place them with before or after",
  },
};
