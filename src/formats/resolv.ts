import type { Value } from "#model/value.ts";
import { listOf, valueAt, type Table } from "./core/collections.ts";
import { itemPuts, keyPut, plainText, plainTexts, unwritable } from "./core/declared.ts";
import type { EditContext, Format, KeyOrItem, Landmark, Note, TextChange } from "./core/document.ts";
import { deletion, FormatError, insertion, NO_CHANGE, replacement } from "./core/document.ts";
import type { KeySetting, Word } from "./core/keyed.ts";
import { KeyedDocument, removeWord, UNKNOWN, unknownLine, wordsIn } from "./core/keyed.ts";
import { lineNumber, linesOf, skipBlanksBack, type Line } from "./core/lines.ts";
import { tombstonesInside } from "./core/tombstones.ts";
import { Exceptions } from "./core/verify.ts";
import { canonicalAddress } from "./hosts/entries.ts";

interface Directive extends KeySetting {
  words: Word[];
}

const LISTS = ["nameserver", "search", "options", "sortlist"];
/** glibc and musl ignore any more. */
const MAX_NAMESERVERS = 3;

/** Every key but `domain` is a list of words. Of the `search` and `domain` lines, only the last counts. */
class Resolv extends KeyedDocument<Directive> {
  override readonly lineRules = undefined;

  override read(part: KeyOrItem): Value | undefined {
    const words = this.#words(
      part.type === "item" && part.path[0] === "search" ? (this.#searchLine()?.path ?? []) : part.path,
    );
    if (part.type === "item") return words.includes(part.item as string) || undefined;
    return words.length === 0 ? undefined : part.path[0] === "domain" ? words.join(" ") : words;
  }

  meaning(path: string[]): Value | undefined {
    const meaning: Table = Object.fromEntries(this.topKeys().map((key) => [key, this.#words([key])]));
    const search = this.#searchLine();
    if (search) meaning.search = this.itemsOf(search);
    if (path[0] !== "domain") delete meaning.domain;
    if (meaning.options) {
      const options = new Map(this.#words(["options"]).map((option) => [option.split(":")[0], option]));
      meaning.options = [...options.values()].toSorted();
    }
    if (this.all([UNKNOWN]).length > 0) meaning[UNKNOWN] = this.all([UNKNOWN]).map(({ value }) => value);
    return valueAt(meaning, path);
  }

  /** Only the last `search` line counts, so adding one after another changes a fact. */
  override facts(except: KeyOrItem[]): string[] {
    const exceptions = new Exceptions(except);
    const isSearched = (word: string): boolean => !exceptions.hasItem(["search"], word);
    const search = this.#searchLine();
    const isReplaced = exceptions.hasKey(["search"]) || exceptions.hasKey(search?.path ?? []);
    const others = super.facts([...except, { type: "key", path: ["search"] }]);
    return [...others, ...(search && !isReplaced ? this.itemsOf(search).filter(isSearched) : [])];
  }

  override landmarks(): Landmark[] {
    return this.settings.flatMap(({ path, words, source }): Landmark[] => [
      [path.join(""), skipBlanksBack(this.text, source.start)],
      ...words.map(({ text, end }): Landmark => [`${path[0]} ${text}`, end]),
    ]);
  }

  override check(part: KeyOrItem): void {
    const ignored =
      part.path[0] === "nameserver" && part.type === "item" ? this.all(part.path).slice(MAX_NAMESERVERS) : [];
    if (part.type === "item" && ignored.some((line) => this.itemsOf(line).includes(part.item as string))) {
      const message =
        "only the first three name servers count, and the file has three: set nameserver instead";
      throw new FormatError(
        message,
        lineNumber(this.text, this.all(part.path)[MAX_NAMESERVERS - 1]?.start ?? 0),
      );
    }
  }

  override replace(part: KeyOrItem, value: Value, { source }: EditContext): TextChange | undefined {
    const [old, [only, ...more]] = [this.only(part), this.#values(part.path, value)];
    return old && only !== undefined && more.length === 0
      ? replacement(old.source, source ?? only)
      : undefined;
  }

  add(part: KeyOrItem, value: Value): TextChange {
    const [keyword = ""] = part.path;
    const last = this.effective(part.path).at(-1);
    if (part.type === "item" && last && keyword !== "nameserver") {
      return {
        splices: [insertion(last.source.end, ` ${this.spell(part.path, part.item)}`, [])],
        group: keyword,
      };
    }
    // A new search line overrides the domain line, so it has to include that domain.
    const domain =
      part.type === "item" && keyword === "search" ? this.#searchLine()?.words[0]?.text : undefined;
    const words = part.type === "item" ? [...listOf(domain ?? []), part.item] : value;
    const blank = this.text[(this.settings.at(-1)?.source.start ?? 0) - 1] === "\t" ? "\t" : " ";
    const lines = this.#values(part.path, words).map((each) => keyword + blank + each + this.eol);
    return {
      splices: [insertion(last?.end ?? this.text.length, lines.join(""), [])],
      group: "lines",
      lock: keyword === "nameserver" ? undefined : keyword,
      notes: domain === undefined ? [] : [{ kind: "made", path: part.path, text: domain }],
    };
  }

  override remove(part: KeyOrItem, context: EditContext): TextChange {
    for (const line of part.type === "item" ? this.effective(part.path) : []) {
      const word = line.words.find(({ text }) => part.type === "item" && text === part.item);
      if (word) return removeWord(this.text, line, word, context);
    }
    return super.remove(part, context);
  }

  tidy(note: Note, { tombstones }: EditContext): TextChange | undefined {
    const [line] = this.effective(note.path);
    if (!line) return NO_CHANGE;
    return line.value === note.text && tombstonesInside(tombstones, line).length === 0
      ? { splices: [deletion(line)] }
      : undefined;
  }

  protected spell(path: string[], value: Value): string {
    return wordOf(path, value);
  }

  protected override effective(path: string[]): Directive[] {
    if (path[0] === "domain") return this.all(path).slice(-1);
    return path[0] === "search"
      ? this.all(path).filter((line) => line === this.#searchLine())
      : this.all(path);
  }

  protected override itemsOf({ words, value }: Directive): string[] {
    return words.length > 0 ? words.map(({ text }) => text) : [value as string];
  }

  #searchLine(): Directive | undefined {
    const [search, domain] = [this.all(["search"]).at(-1), this.all(["domain"]).at(-1)];
    return (search?.start ?? -1) > (domain?.start ?? -1) ? search : domain;
  }

  #words(path: string[]): string[] {
    return this.effective(path).flatMap((line) => this.itemsOf(line));
  }

  /** The text of each line that a list takes. */
  #values(path: string[], value: Value): string[] {
    const words = listOf(value).map((word) => plainText(path, word));
    return path[0] === "nameserver" ? words : [words.join(" ")];
  }
}

/** A keyword counts only at the very start of its line. */
function directiveOn(text: string, line: Line): Directive[] {
  const { start, end, content } = line;
  if (/^\s*([#;]|$)/.test(content)) return [];
  const hash = content.search(/[ \t][#;]/);
  const comment = hash === -1 ? undefined : start + hash + 1;
  const [head, ...words] = wordsIn(text, { start, end: comment ?? end });
  const [first, last] = [words[0], words.at(-1)];
  if (head?.start !== start || !first || !last) return [{ ...unknownLine(line, content), words: [] }];
  const value = words.map((word) => word.text).join(" ");
  return [
    { start, end, comment, path: [head.text], value, words, source: { start: first.start, end: last.end } },
  ];
}

function wordOf(path: string[], value: Value): string {
  const word = plainText(path, value);
  if (!/^[^\s#;]+$/.test(word)) throw unwritable(path, "each item must be one word, with no # or ;");
  if (path[0] === "nameserver" && !canonicalAddress(word)) throw unwritable(path, "it must be an IP address");
  return word;
}

function checkedPath(path: string[]): string[] {
  if (path.length === 1 && [...LISTS, "domain", "lookup", "family"].includes(path.join(""))) return path;
  throw new FormatError(
    `${path.join(".")} is not a key of resolv.conf, which has ${LISTS.join(", ")} and domain`,
  );
}

export const resolv: Format = {
  hasLines: true,
  path: checkedPath,
  set: (values) =>
    Object.entries(values).map(([keyword, value]) => {
      const path = checkedPath([keyword]);
      if (keyword === "domain") return keyPut(path, wordOf(path, value));
      const words = plainTexts(
        path,
        typeof value === "string" ? value.trim().split(/ +/) : listOf(value),
        wordOf,
      );
      if (keyword === "nameserver" && words.length > MAX_NAMESERVERS)
        throw unwritable(path, "only three count");
      return keyPut(path, words);
    }),
  add: (values) =>
    Object.entries(values).flatMap(([keyword, items]) => {
      if (keyword === "domain") throw new FormatError("domain is not a list: use set, or add to search");
      return itemPuts(checkedPath([keyword]), items, wordOf);
    }),
  parse: (text, eol) =>
    new Resolv(
      text,
      eol,
      [...linesOf(text)].flatMap((line) => directiveOn(text, line)),
    ),
};
