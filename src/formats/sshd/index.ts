import type { Value } from "../../model/value.ts";
import { itemPuts, keyPut, plainTexts, unwritable } from "../core/declared.ts";
import type { Format, Put } from "../core/document.ts";
import { FormatError } from "../editing.ts";
import { argumentText, Sshd } from "./document.ts";
import { accumulates, folded, listsWords, usualSpelling } from "./keywords.ts";
import { MATCH, parseSshd } from "./parse.ts";

const ONLY_GLOBAL = "only global keys can be edited: write a Match block with block";

function checkedPath(path: string[]): string[] {
  const [keyword = ""] = path;
  if (path.length > 1 || folded(keyword) === MATCH) throw new FormatError(ONLY_GLOBAL);
  if (!/^[A-Za-z]\w*$/.test(keyword))
    throw new FormatError(`${JSON.stringify(keyword)} is not a keyword of sshd`);
  return [usualSpelling(keyword)];
}

function keyPutOf([keyword, value]: [string, Value]): Put {
  const path = checkedPath([keyword]);
  if (!Array.isArray(value)) return keyPut(path, argumentText(path, value));
  if (!accumulates(keyword)) throw unwritable(path, "sshd heeds only its first line, so give it as one text");
  return keyPut(path, plainTexts(path, value, argumentText));
}

function itemText(path: string[], item: Value): string {
  const [keyword = "", text] = [path[0], argumentText(path, item)];
  if (!accumulates(keyword)) throw new FormatError(`sshd heeds only the first line of ${keyword}: use set`);
  if (listsWords(keyword) && /\s/.test(text)) throw unwritable(path, "each item must be one word");
  return text;
}

export const sshd: Format = {
  hasLines: true,
  path: checkedPath,
  set: (values) => Object.entries(values).map(keyPutOf),
  add: (values) =>
    Object.entries(values).flatMap(([keyword, items]) => itemPuts(checkedPath([keyword]), items, itemText)),
  checkLine(line) {
    if (/^\s*match[\s=]/i.test(line)) throw new FormatError(ONLY_GLOBAL);
  },
  parse: (text, eol) => new Sshd(text, eol, parseSshd(text)),
};
