import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import type { Value } from "#model/value.ts";
import { listOf, oneOrAll, type Table } from "../core/collections.ts";
import { itemPuts, keyPut, plainText, plainTexts } from "../core/declared.ts";
import {
  type EditContext,
  type Format,
  FormatError,
  insertion,
  type KeyOrItem,
  type TextChange,
} from "../core/document.ts";
import { KeyedDocument, UNKNOWN, unknownLine, type KeySetting } from "../core/keyed.ts";
import { lineFrom, nextLine, type Line } from "../core/lines.ts";
import { spelled } from "../core/spelling.ts";
import { spellingOf, type Grammar } from "./grammars.ts";

interface Setting extends KeySetting {
  /** The text between its key and its value. */
  gap?: string;
}

/** A file with one setting a line and no sections. */
class KeyValue extends KeyedDocument<Setting> {
  readonly #grammar: Grammar;
  /** As in the last setting, but for blanks that only line a column up. */
  readonly #gap = once(() => {
    const gap = this.settings.findLast((setting) => setting.gap && setting.value !== "")?.gap;
    return gap?.replace(/[ \t]{2,}/g, (blanks) => blanks.slice(0, 1)) ?? this.#grammar.gap;
  });

  constructor(text: string, eol: string, settings: Setting[], grammar: Grammar) {
    super(text, eol, settings);
    this.#grammar = grammar;
  }

  /** Order counts around an include, and among all the lines if their reader is not known to ignore it. */
  meaning(path: string[]): Value | undefined {
    if (path.length > 0) return this.read({ type: "key", path });
    const runs: Setting[][] = [[]];
    for (const setting of this.settings) {
      if (this.#addsUp([UNKNOWN]) || this.#grammar.includes?.test(setting.path.join(""))) runs.push([]);
      runs.at(-1)?.push(setting);
    }
    const table = this.#tableOf(this.settings);
    return runs.length === 1 ? table : { ...table, " in order": runs.map((run) => this.#tableOf(run)) };
  }

  override holds(part: KeyOrItem, value: Value): boolean {
    const texts = listOf(part.type === "item" ? part.item : value).filter((each) => typeof each === "string");
    // If we could not have written it, we cannot tell that the reader sees it.
    const spelling = spellingOf(this.#grammar, this.fold(part.path).join(""));
    return super.holds(part, value) && texts.every((text) => spelling.write(text) !== undefined);
  }

  override check(part: KeyOrItem, value: Value, put: { isOurs: boolean }): void {
    const name = part.path.join("");
    if (!this.#addsUp(part.path) && (part.type === "item" || listOf(value).length > 1))
      throw new FormatError(`only the last line of ${name} counts: set it to one text`);
    if (value === null && !this.#grammar.hasFlags) throw new FormatError(`${name} needs a value`);
    super.check(part, value, put);
  }

  /** A new line goes at the end, where it overrides what the file includes, or else after the others of its key. */
  add(part: KeyOrItem, value: Value, context: EditContext): TextChange {
    const name = part.path.join("");
    const lines = this.spellings(part, value, context).map(
      (spelling) => (spelling === undefined ? name : name + this.#gap() + spelling) + this.eol,
    );
    const at = this.all(part.path).at(-1)?.end ?? this.text.length;
    return { splices: [insertion(at, lines.join(""), [])], group: "end" };
  }

  protected spell(path: string[], value: Value, old?: Setting): string {
    const source = old && this.text.slice(old.source.start, old.source.end);
    return spelled(spellingOf(this.#grammar, this.fold(path).join("")), path, value, source);
  }

  protected override fold(path: string[]): string[] {
    return path.map((name) => this.#grammar.fold(name));
  }

  protected override effective(path: string[]): Setting[] {
    return this.#addsUp(path) ? this.all(path) : this.all(path).slice(-1);
  }

  /** With nothing between them, a new value would run into its key or its comment. */
  protected override only(part: KeyOrItem): Setting | undefined {
    const setting = super.only(part);
    return setting?.gap && !(this.#grammar.keepsBlanks && setting.comment) ? setting : undefined;
  }

  protected override holders(part: Extract<KeyOrItem, { type: "item" }>): Setting[] {
    return this.holdersSinceReset(part);
  }

  #addsUp(path: string[]): boolean {
    return this.#grammar.addsUp?.test(this.fold(path).join("")) === true;
  }

  #tableOf(settings: Setting[]): Table {
    const entries = Array.from(
      groupBy(settings, ({ path }) => path.join("")),
      ([key, lines]) => {
        const values = lines.map(({ value }) => value);
        return [key, key === UNKNOWN || this.#addsUp([key]) ? oneOrAll(values) : values.at(-1)];
      },
    );
    return Object.fromEntries(entries) as Table;
  }
}

function settingsOf(text: string, grammar: Grammar): Setting[] {
  const settings: Setting[] = [];
  for (let at = 0; at < text.length;) {
    const line = lineFrom(text, at);
    const isSetting = line.content.trim() !== "" && !grammar.comment.test(line.content);
    const setting = isSetting ? settingFrom(text, line, grammar) : undefined;
    if (setting) settings.push(setting);
    at = (setting ?? line).end;
  }
  return settings;
}

function settingFrom(text: string, line: Line, grammar: Grammar): Setting {
  grammar.setting.lastIndex = line.start;
  const match = grammar.setting.exec(text);
  const [start, stop] = match?.indices?.groups?.value ?? [];
  if (start === undefined || stop === undefined) return unknownLine(line, line.content);
  const { key = "", gap, value = "" } = match?.groups ?? {};
  const name = grammar.fold(key);
  const source = grammar.keepsBlanks ? value : value.trimEnd();
  return {
    start: line.start,
    end: nextLine(text, stop),
    path: [name],
    value: source === "" && grammar.hasFlags ? null : spellingOf(grammar, name).read(source),
    source: { start, end: start + source.length },
    comment: text[stop] === "#" ? stop : undefined,
    gap,
  };
}

export function keyValue(grammar: Grammar): Format {
  const path = (names: string[]): string[] => {
    if (names.length === 1 && grammar.names.test(names[0] ?? "")) return names;
    throw new FormatError(`${JSON.stringify(names.join("."))} cannot be the name of a key in this file`);
  };
  const valueOf = (name: string, value: Value): Value =>
    Array.isArray(value) ? plainTexts([name], value) : value === null ? null : plainText([name], value);
  return {
    hasLines: true,
    path,
    set: (values) =>
      Object.entries(values).map(([name, value]) => keyPut(path([name]), valueOf(name, value))),
    add: (values) =>
      Object.entries(values).flatMap(([name, items]) => itemPuts(path([name]), items, plainText)),
    parse: (text, eol) => new KeyValue(text, eol, settingsOf(text, grammar), grammar),
  };
}
