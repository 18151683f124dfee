import type { Value } from "../../model/value.ts";
import { itemPuts, keyPut, leaves, plainText, plainTexts } from "../core/declared.ts";
import type { Format, Put } from "../core/document.ts";
import { FormatError } from "../editing.ts";
import { dialectOf } from "./dialects.ts";
import { Ini } from "./document.ts";
import { parseIni } from "./parse.ts";

function checkedPath(path: string[]): string[] {
  const odd = path.find((name, index) => {
    const isSection = index === 0 && path.length > 1;
    return (
      name === "" || name !== name.trim() || (isSection ? /[\]\p{Cc}]/u : /^[#;[!}]|[=\p{Cc}]/u).test(name)
    );
  });
  if (odd === undefined) return path;
  throw new FormatError(`${JSON.stringify(odd)} cannot be the name of a section or a key in an ini file`);
}

function keyPutOf([path, value]: [string[], Value]): Put {
  if (value === null) return keyPut(checkedPath(path), null);
  return keyPut(checkedPath(path), Array.isArray(value) ? plainTexts(path, value) : plainText(path, value));
}

export const ini: Format = {
  hasLines: true,
  path: checkedPath,
  set: (values) => leaves(values).map(keyPutOf),
  add: (values) => leaves(values).flatMap(([path, items]) => itemPuts(checkedPath(path), items, plainText)),
  parse(text, eol) {
    const dialect = dialectOf(text);
    return new Ini(text, eol, parseIni(text, dialect), dialect);
  },
};
