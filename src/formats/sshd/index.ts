import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import type { Value } from "#model/value.ts";
import { oneOrAll, type Table } from "../core/collections.ts";
import { itemPuts, keyPut, plainText, plainTexts, unwritable } from "../core/declared.ts";
import {
  type EditContext,
  type Format,
  FormatError,
  insertion,
  type KeyOrItem,
  type Landmark,
  type LineRules,
  type Put,
  type TextChange,
} from "../core/document.ts";
import { KeyedDocument, removeWord, UNKNOWN } from "../core/keyed.ts";
import { aboveComments, indentAt } from "../core/lines.ts";
import {
  accumulates,
  type Directive,
  folded,
  listsWords,
  MATCH,
  parseSshd,
  plainArguments,
  takesRestOfLine,
  usualSpelling,
} from "./parse.ts";

/** Only global keys are edited: a Match block is someone's deliberate exception. */
class Sshd extends KeyedDocument<Directive> {
  override readonly lineRules: LineRules;
  readonly #global: Directive[];
  /** Where the global part ends, short of the comments on the first Match block. */
  readonly #globalEnd: number;
  readonly #byWord = once(() =>
    groupBy(
      this.#global.flatMap((directive) => directive.words.map(({ text }) => ({ directive, text }))),
      ({ directive, text }) => `${directive.path[0]} ${text}`,
    ),
  );

  constructor(text: string, eol: string, directives: Directive[]) {
    super(text, eol, directives);
    const limit = directives.find(({ path }) => path[0] === MATCH)?.start;
    this.#global = directives.filter(({ path }) => path[0] !== MATCH);
    this.#globalEnd = limit === undefined ? text.length : aboveComments(text, limit);
    this.lineRules = {
      limit: limit ?? text.length,
      place: (lines) =>
        /^[ \t]*match[ \t=]/i.test(/^[ \t]*[^#\s].*/m.exec(lines)?.[0] ?? "") ? text.length : this.#globalEnd,
    };
  }

  /** Keywords are in lower case. Order matters between Match blocks, and between a key and an Include. */
  meaning(path: string[]): Value | undefined {
    if (path.length > 0) return tableOf(this.all(path))[this.fold(path).join("")];
    const runs: Directive[][] = [[]];
    for (const directive of this.settings) {
      const keyword = directive.path.at(-1);
      if (keyword === MATCH || keyword === "include") runs.push([]);
      runs.at(-1)?.push(directive);
    }
    const [first = [], ...later] = runs;
    return later.length === 0 ? tableOf(first) : { ...tableOf(this.#global), " in order": runs.map(tableOf) };
  }

  override topKeys(): string[] {
    return super
      .topKeys()
      .filter((keyword) => keyword !== MATCH)
      .map(usualSpelling);
  }

  override landmarks(): Landmark[] {
    const lists = this.#global.filter(({ path }) => listsWords(path.join("")));
    return [
      ...super.landmarks(),
      ...lists.flatMap(({ words }) => words.map(({ text, end }): Landmark => [text, end])),
    ];
  }

  add(part: KeyOrItem, value: Value, context: EditContext): TextChange {
    const last = this.all(part.path).at(-1) ?? this.#global.at(-1);
    const separator = last && !/ {2}/.test(last.separator) ? last.separator : " ";
    const head = (last ? indentAt(this.text, last.start) : "") + part.path.join("") + separator;
    const lines = this.spellings(part, value, context).map((spelling = "") => head + spelling + this.eol);
    return { splices: [insertion(last?.end ?? this.#globalEnd, lines.join(""), [])], group: "global" };
  }

  override remove(part: KeyOrItem, context: EditContext): TextChange {
    const [line] = part.type === "item" ? this.holders(part) : [];
    const word =
      part.type === "item" &&
      listsWords(part.path.join("")) &&
      line?.words.find(({ text }) => text === part.item);
    return line && word ? removeWord(this.text, line, word, context) : super.remove(part, context);
  }

  protected spell(path: string[], value: Value): string {
    const text = argumentText(path, value);
    // sshd splits every line into words first, also one whose whole rest it then takes.
    if (/["']/.test(text.replace(/\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/g, "")))
      throw unwritable(path, "sshd refuses a quote that is not closed");
    return text;
  }

  protected override fold(path: string[]): string[] {
    return path.map(folded);
  }

  protected override compared(path: string[], value: Value): Value {
    if (typeof value === "object") return value;
    return plainArguments(
      path.join(""),
      typeof value === "boolean" ? argumentText(path, value) : String(value),
    );
  }

  protected override effective(path: string[]): Directive[] {
    return accumulates(path.join("")) ? this.all(path) : this.all(path).slice(0, 1);
  }

  protected override itemsOf(directive: Directive): Value[] {
    return listsWords(directive.path.join("")) ? directive.words.map(({ text }) => text) : [directive.value];
  }

  protected override holders(part: Extract<KeyOrItem, { type: "item" }>): Directive[] {
    const keyword = folded(part.path.join(""));
    if (!listsWords(keyword)) return super.holders(part);
    return (this.#byWord().get(`${keyword} ${part.item as string}`) ?? []).map(({ directive }) => directive);
  }
}

function argumentText(path: string[], value: Value): string {
  const text = typeof value === "boolean" ? (value ? "yes" : "no") : asSwitch(path, plainText(path, value));
  if (text === "" || text !== text.trim())
    throw unwritable(path, "it is empty, or starts or ends with a blank");
  return text;
}

/** sshd knows only `yes` and `no`. Elsewhere `false` may be a command, and `on` a user. */
function asSwitch([keyword = ""]: string[], text: string): string {
  if (takesRestOfLine(keyword) || accumulates(keyword)) return text;
  return /^(true|on)$/i.test(text) ? "yes" : /^(false|off)$/i.test(text) ? "no" : text;
}

function tableOf(directives: Directive[]): Table {
  const entries = Array.from(
    groupBy(directives, ({ path }) => path.at(-1) ?? UNKNOWN),
    ([keyword, lines]) => {
      const values = lines.map(({ value }) => plainArguments(keyword, value));
      if (listsWords(keyword))
        return [keyword, [...new Set(values.flatMap((value) => value.split(" ")))].toSorted()];
      return [keyword, accumulates(keyword) || keyword === UNKNOWN ? oneOrAll(values) : values[0]];
    },
  );
  return Object.fromEntries(entries) as Table;
}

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
