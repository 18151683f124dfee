import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import { sameValue, type Value } from "#model/value.ts";
import { listOf, oneOrAll, pathKey } from "./collections.ts";
import { keyPut, plainText, refusal } from "./declared.ts";
import {
  deletion,
  type EditContext,
  type Format,
  type FormatDocument,
  FormatError,
  type KeyOrItem,
  type Landmark,
  type LineRules,
  replacement,
  type Setting,
  type Span,
  type Splice,
  type TextChange,
} from "./document.ts";
import { lineNumber, lineStart, nextLine, skipBlanks, skipBlanksBack } from "./lines.ts";
import { tombstonesInside } from "./tombstones.ts";
import { Exceptions } from "./verify.ts";

/** The key given to lines that the parser does not understand. No real key is empty. */
export const UNKNOWN = "";

export interface KeySetting extends Setting {
  source: Span;
  /** Where a comment after the value starts. */
  comment?: number;
}

/** What the formats with one key a line have in common. */
export abstract class KeyedDocument<S extends KeySetting = KeySetting> implements FormatDocument {
  readonly lineRules: LineRules | undefined = {};
  protected readonly text: string;
  protected readonly eol: string;
  protected readonly settings: S[];
  readonly #byPath = once(() => groupBy(this.settings, ({ path }) => pathKey(path)));
  readonly #byValue = once(() => groupBy(this.settings, ({ path, value }) => JSON.stringify([path, value])));

  constructor(text: string, eol: string, settings: S[]) {
    this.text = text;
    this.eol = eol;
    this.settings = settings;
  }

  abstract meaning(path: string[]): Value | undefined;
  abstract add(part: KeyOrItem, value: Value, context: EditContext): TextChange;
  /** The text of a value, to take the place of the old setting's if there is one. */
  protected abstract spell(path: string[], value: Value, old?: S): string;

  read(part: KeyOrItem): Value | undefined {
    if (part.type === "item") return this.holders(part).length > 0 || undefined;
    return oneOrAll(this.effective(part.path).map(({ value }) => value));
  }

  holds(part: KeyOrItem, value: Value): boolean {
    const found = this.read(part);
    if (found === undefined || part.type === "item") return found === value;
    const compared = (values: Value): Value[] => listOf(values).map((each) => this.compared(part.path, each));
    return sameValue(compared(found), compared(value));
  }

  topKeys(): string[] {
    return [...new Set(this.settings.map(({ path }) => path[0] ?? UNKNOWN))].filter(
      (name) => name !== UNKNOWN,
    );
  }

  spelled(key: string): string[][] {
    return [[key]];
  }

  facts(except: KeyOrItem[]): string[] {
    const exceptions = new Exceptions(except.map((part) => ({ ...part, path: this.fold(part.path) })));
    return this.settings.flatMap((setting) => {
      const path = pathKey(setting.path);
      if (exceptions.hasKey(setting.path)) return [];
      const items = this.itemsOf(setting).filter((item) => !exceptions.hasItem(setting.path, item));
      return items.map((item) => path + JSON.stringify(item));
    });
  }

  landmarks(): Landmark[] {
    const known = this.settings.filter(({ path }) => path.at(-1) !== UNKNOWN);
    return known.map(({ path, end }) => [pathKey(path), end]);
  }

  settingsOf(part?: KeyOrItem): readonly Setting[] {
    if (part === undefined) return this.settings;
    return part.type === "key" ? this.effective(part.path) : this.holders(part);
  }

  check(part: KeyOrItem, value: Value, { isOurs }: { isOurs: boolean }): void {
    const second = this.effective(part.path)[1];
    if (part.type === "item" || isOurs || Array.isArray(value) || !second) return;
    throw ambiguous(part.path, lineNumber(this.text, second.start));
  }

  source(part: KeyOrItem): string | undefined {
    const source = this.only(part)?.source;
    return source && this.text.slice(source.start, source.end);
  }

  replace(part: KeyOrItem, value: Value, { source }: EditContext): TextChange | undefined {
    const old = this.only(part);
    const [one = null, ...more] = listOf(value);
    if (!old || one === null || more.length > 0) return undefined;
    return replacement(old.source, source ?? this.spell(part.path, one, old));
  }

  remove(part: KeyOrItem, context: EditContext): TextChange {
    const settings = part.type === "key" ? this.all(part.path) : this.holders(part);
    return { splices: settings.map((setting) => lineRemoval(this.text, setting, context)) };
  }

  protected fold(path: string[]): string[] {
    return path;
  }

  /** The form in which a declared value and one that was read can be compared. */
  protected compared(_path: string[], value: Value): Value {
    return typeof value === "object" ? value : String(value);
  }

  protected all(path: string[]): S[] {
    return this.#byPath().get(pathKey(this.fold(path))) ?? [];
  }

  /** The settings of a key that take effect. */
  protected effective(path: string[]): S[] {
    return this.all(path);
  }

  protected itemsOf(setting: S): Value[] {
    return [setting.value];
  }

  protected holders(part: Extract<KeyOrItem, { type: "item" }>): S[] {
    return this.#withValue(part.path, part.item);
  }

  /** For readers to whom an empty value clears the list before it, as it does to systemd. */
  protected holdersSinceReset({ path, item }: Extract<KeyOrItem, { type: "item" }>): S[] {
    const reset = item === "" ? undefined : this.#withValue(path, "").at(-1);
    return this.#withValue(path, item).filter(({ start }) => start > (reset?.start ?? -1));
  }

  #withValue(path: string[], item: Value): S[] {
    return this.#byValue().get(JSON.stringify([this.fold(path), item])) ?? [];
  }

  /** The key's one effective setting, if its value can be replaced in place. */
  protected only(part: KeyOrItem): S | undefined {
    const settings = part.type === "key" ? this.effective(part.path) : [];
    return settings.length === 1 && settings[0]?.value !== null ? settings[0] : undefined;
  }

  /** The text of each value that a new part brings. Undefined for a key that stands alone. */
  protected spellings(part: KeyOrItem, value: Value, { source }: EditContext): (string | undefined)[] {
    if (source !== undefined) return [source];
    const values = part.type === "item" ? [part.item] : listOf(value);
    return values.map((each) => (each === null ? undefined : this.spell(part.path, each)));
  }
}

export function unknownLine(span: Span, content: string, scope: string[] = []): KeySetting {
  return { start: span.start, end: span.end, path: [...scope, UNKNOWN], value: content.trim(), source: span };
}

/** An original line is removed with its comment. On a line that we wrote, the comment is someone else's, and stays. */
export function lineRemoval(
  text: string,
  line: Span & Pick<KeySetting, "comment">,
  context: EditContext,
): Splice {
  if (context.isOriginal || line.comment === undefined) return deletion(line, "part");
  return deletion({ start: skipBlanks(text, line.start), end: line.comment });
}

/** The whole lines that an entry of YAML or TOML stands on, and where a comment after it starts. */
export function linesAround(text: string, { start, end }: Span): Span & Pick<KeySetting, "comment"> {
  const rest = skipBlanks(text, end);
  const comment = text[rest] === "#" ? rest : undefined;
  return { start: lineStart(text, start), end: nextLine(text, end), comment };
}

export function ambiguous(path: string[], line: number): FormatError {
  const advice = "use add for one more, or set it to a list to replace them all";
  return new FormatError(`${path.join(".")} has several values: ${advice}`, line);
}

export interface Word extends Span {
  text: string;
}

/** A line of words after a head, such as an address or a keyword. */
export interface WordLine extends Span {
  words: Word[];
  comment?: number;
}

export function wordsIn(text: string, { start, end }: Span, pattern = /[^ \t\r\n]+/g): Word[] {
  return Array.from(text.slice(start, end).matchAll(pattern), ({ 0: word, index }) => ({
    text: word,
    start: start + index,
    end: start + index + word.length,
  }));
}

/** Removing the last word removes the line, and restoring any of its words restores the line. */
export function removeWord(text: string, line: WordLine, word: Word, context: EditContext): TextChange {
  const span = { start: skipBlanksBack(text, word.start), end: word.end };
  const lock = `line ${line.start}`;
  if (line.words.length > 1) return { splices: [deletion(span, "part")], lock };
  if (!context.isOriginal && tombstonesInside(context.tombstones, line).length === 0) {
    return { splices: [lineRemoval(text, line, context)], lock };
  }
  const [head, tail] = [
    { start: line.start, end: span.start },
    { start: span.end, end: line.end },
  ];
  return { splices: [deletion(head, "frame"), deletion(span, "part"), deletion(tail, "frame")], lock };
}

/** How the two kinds of env file are declared. They differ in the names that they take. */
export function variableParts(names: RegExp, rule: string): Omit<Format, "parse"> {
  const path = (parts: string[]): string[] => {
    if (parts.length === 1 && names.test(parts[0] ?? "")) return parts;
    throw new FormatError(`${JSON.stringify(parts.join("."))} is not a variable's name, which ${rule}`);
  };
  const put = ([name, value]: [string, Value]) => keyPut(path([name]), plainText([name], value));
  return { hasLines: true, path, set: (values) => Object.entries(values).map(put), add: noLists };
}

export const noLists = refusal("an env file has no lists: use set");
