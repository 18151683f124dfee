import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import type { Value } from "#model/value.ts";
import { isTable, listOf, nested, pathKey, prefixes, valueAt } from "../core/collections.ts";
import { itemPuts, keyPut, leaves, plainText, plainTexts } from "../core/declared.ts";
import {
  deletion,
  type EditContext,
  type Format,
  FormatError,
  insertion,
  type KeyOrItem,
  type Landmark,
  type LineRules,
  NO_CHANGE,
  type Note,
  replacement,
  type Span,
  type TextChange,
} from "../core/document.ts";
import { KeyedDocument, UNKNOWN } from "../core/keyed.ts";
import { indentAt, lineNumber } from "../core/lines.ts";
import { startsWith } from "../core/parts.ts";
import { aboveSections, appendSection, hasRemovedKeys, removeSection } from "../core/sections.ts";
import { doubleQuoted, spelled } from "../core/spelling.ts";
import { tombstonesUnder } from "../core/tombstones.ts";
import { REPEATABLE_SECTION, UNKNOWN_READER, type IniDialect } from "./dialects.ts";
import { meaningOf, parseIni, tableOf, type IniFile, type IniScope, type IniSetting } from "./parse.ts";
import { refuseDoubtful, refuseUnreadable } from "./refusals.ts";
import { linesFor, styleOf, type IniStyle } from "./style.ts";

class Ini extends KeyedDocument<IniSetting> {
  override readonly lineRules: LineRules;
  readonly #file: IniFile;
  readonly #dialect: IniDialect;
  readonly #scopes = once(() => groupBy(this.#file.scopes, ({ path }) => pathKey(path)));
  readonly #lastGroup = once(() => this.#file.scopes.findLast(({ path }) => path.length === 2));
  readonly #tree = once(() => tableOf(this.settings.filter(({ path }) => path.at(-1) !== UNKNOWN)));
  readonly #meaning = once(() => meaningOf(this.#file));

  constructor(text: string, eol: string, file: IniFile, dialect: IniDialect) {
    super(text, eol, file.settings);
    this.#file = file;
    this.#dialect = dialect;
    this.lineRules = { comment: dialect.comment ?? /^[ \t]*([#;])/m.exec(text)?.[1] };
  }

  override read(part: KeyOrItem): Value | undefined {
    return this.#isScope(part) ? (valueAt(this.#tree(), this.#foldScope(part.path)) ?? {}) : super.read(part);
  }

  override holds(part: KeyOrItem, value: Value): boolean {
    const texts = listOf(part.type === "item" ? part.item : value).filter((each) => typeof each === "string");
    // Where the reader is unknown, the same text in the file does not show that it sees the same value.
    const isDoubtful =
      this.#dialect === UNKNOWN_READER && texts.some((text) => this.#dialect.write(text) !== text);
    return super.holds(part, value) && !isDoubtful;
  }

  meaning(path: string[]): Value | undefined {
    const isSection = path.length === 1 && this.#scopesAt(path).length > 0;
    return path.length === 0 || isSection
      ? valueAt(this.#meaning(), this.#foldScope(path))
      : this.read({ type: "key", path });
  }

  override topKeys(): string[] {
    return [...new Set([...super.topKeys(), ...this.#file.scopes.flatMap(({ path }) => path.slice(0, 1))])];
  }

  override spelled(key: string): string[][] {
    const dotted = this.#dialect.hasSubsections && /^([^."]+)\.(.+)\.([^.]+)$/.exec(key);
    if (dotted) return [dotted.slice(1)];
    const readings = [...this.#scopes().values()].flatMap(([scope]) => {
      const path = scope?.path ?? [];
      const prefix = path.map((name) => `${name}.`).join("");
      if (prefix === `${key}.`) return [path];
      return key.startsWith(prefix) ? [[...path, key.slice(prefix.length)]] : [];
    });
    const distinct = [...new Map(readings.map((path) => [pathKey(path), path])).values()];
    const found = distinct.filter((path) => this.read({ type: "key", path }) !== undefined);
    if (found.length > 0) return found;
    const isSectionless = this.#file.scopes.length === 1 && this.settings.length > 0;
    const deepest = distinct.reduce((a, b) => (b.length > a.length ? b : a), [key]);
    return [deepest.length > 1 || isSectionless ? deepest : key.split(/\.(.+)/s, 2)];
  }

  override landmarks(): Landmark[] {
    const edges = this.#file.scopes
      .slice(1)
      .flatMap(({ path, header, closing }): Landmark[] => [
        [`[${pathKey(path)}`, header.end],
        ...(closing ? [[`]${pathKey(path)}`, closing.end] as Landmark] : []),
      ]);
    return [...super.landmarks(), ...edges];
  }

  override check(part: KeyOrItem, value: Value, put: { isOurs: boolean }): void {
    const [section = ""] = part.path;
    const second = this.#scopesAt([section])[1];
    if (second && REPEATABLE_SECTION.test(section)) {
      const message = `there are several [${section}] sections, and a key cannot tell them apart: use block`;
      throw new FormatError(message, lineNumber(this.text, second.header.start));
    }
    if (this.#isScope(part)) throw new FormatError(`${part.path.join(".")} is a section: set the keys in it`);
    refuseUnreadable(this.#dialect, part, value);
    if (this.#dialect === UNKNOWN_READER && !put.isOurs) refuseDoubtful(this.text, this.#file, part, value);
    super.check(part, value, put);
  }

  /** For an empty value, this gives the blanks after its `=`, since writing a value may add one. */
  override source(part: KeyOrItem): string | undefined {
    const old = this.only(part);
    return old && (super.source(part) || this.text.slice((old.equals ?? 0) + 1, old.source.start));
  }

  override replace(part: KeyOrItem, value: Value, context: EditContext): TextChange | undefined {
    const [old, change] = [this.only(part), super.replace(part, value, context)];
    const text = change?.splices[0]?.text;
    if (old?.equals === undefined || text === undefined) return undefined;
    if (context.source?.trim() === "")
      return replacement({ start: old.equals + 1, end: old.source.end }, text);
    // The blanks before and after an empty value would merge, and could not be restored.
    if (text === "" && /[ \t]/.test(this.text[old.source.end] ?? "")) return undefined;
    const needsBlank = old.source.end === old.equals + 1 && this.text[old.equals - 1] === " ";
    return needsBlank ? replacement(old.source, ` ${text}`) : change;
  }

  add(part: KeyOrItem, value: Value, context: EditContext): TextChange {
    const container = part.type === "key" && isTable(value) ? part.path : part.path.slice(0, -1);
    const scope = prefixes(container)
      .flatMap((path) => this.#scopesAt(path).slice(-1))
      .at(-1) as IniScope;
    const depth = scope.path.length;
    const content = nested(part.path.slice(depth), part.type === "item" ? [part.item] : value);
    const isNewSection = depth === 0 && container.length > 0;
    const spell = (path: string[], each: Value): string => context.source?.trim() ?? this.spell(path, each);
    const lines = linesFor(scope.path, content, this.#styleIn(isNewSection ? undefined : scope), spell);
    const groups = prefixes(container).slice(Math.max(2, depth + 1));
    const notes = groups.map((path): Note => ({ kind: "made", path, text: "" }));
    if (isNewSection) {
      const change = appendSection(this.text, this.eol, container.slice(0, 1), lines);
      const lock = pathKey(this.#foldScope(container.slice(0, 1)));
      return { ...change, lock, notes: [...(change.notes ?? []), ...notes] };
    }
    const at = this.#placeIn(scope, part, context);
    const lock = groups[0] && pathKey(groups[0]);
    return { splices: [insertion(at, lines, part.path)], group: pathKey(scope.path), lock, notes };
  }

  override remove(part: KeyOrItem, context: EditContext): TextChange {
    if (!this.#isScope(part)) return super.remove(part, context);
    const spans = this.#file.scopes
      .filter(({ path }) => startsWith(path, this.#foldScope(part.path)))
      .flatMap(({ header, settings, closing }): Span[] => [
        header,
        ...settings,
        ...(closing ? [closing] : []),
      ]);
    return { splices: spans.toSorted((a, b) => a.start - b.start).map((span) => deletion(span, "part")) };
  }

  tidy(note: Note, { tombstones }: EditContext): TextChange | undefined {
    const scopes = this.#scopesAt(note.path);
    const empty = scopes.findLast(
      ({ last, header, body }) => last === header.end && !hasRemovedKeys(tombstones, body),
    );
    if (!empty) return scopes.length === 0 ? NO_CHANGE : undefined;
    if (!empty.closing) return removeSection(this.text, empty.header, note.text);
    return { splices: [deletion(empty.header), deletion(empty.closing)] };
  }

  protected spell(path: string[], value: Value): string {
    return spelled(this.#dialect, path, value);
  }

  protected override fold(path: string[]): string[] {
    const folded = this.#foldScope(path);
    return path.length > 1 ? folded.with(-1, this.#dialect.fold(path.at(-1)!)) : folded;
  }

  protected override compared(path: string[], value: Value): Value {
    return super.compared(path, value ?? this.#dialect.flagValue ?? null);
  }

  protected override holders(part: Extract<KeyOrItem, { type: "item" }>): IniSetting[] {
    return this.holdersSinceReset(part);
  }

  #foldScope(path: string[]): string[] {
    return path.map((name, index) => (index === 0 ? this.#dialect.foldSection(name) : name));
  }

  #placeIn(scope: IniScope, part: KeyOrItem, { tombstones }: EditContext): number {
    const isInside = (at: number): boolean => at >= scope.body.start && at <= scope.body.end;
    const own = [tombstonesUnder(tombstones, part.path).at(-1)?.at, this.all(part.path).at(-1)?.end].filter(
      (at): at is number => at !== undefined && isInside(at),
    );
    if (own.length > 0) return Math.max(...own);
    return scope.last > 0
      ? scope.last
      : aboveSections(this.text, this.#file.scopes[1]?.header.start, tombstones);
  }

  #styleIn(scope: IniScope | undefined): IniStyle {
    const isKeyed = ({ equals }: IniSetting): boolean => equals !== undefined;
    const neighbour = scope?.settings.findLast(isKeyed);
    const model = neighbour ?? this.settings.findLast(isKeyed);
    const group = this.#lastGroup();
    const style = styleOf(this.text, this.eol, model, group);
    if (neighbour) return style;
    if (scope?.closing) return { ...style, indent: indentAt(this.text, scope.header.start) + style.step };
    return group ? { ...style, indent: indentAt(this.text, group.header.start) } : style;
  }

  #isScope(part: KeyOrItem): boolean {
    return part.type === "key" && this.#scopesAt(part.path).length > 0 && this.all(part.path).length === 0;
  }

  #scopesAt(path: string[]): IniScope[] {
    return this.#scopes().get(pathKey(this.#foldScope(path))) ?? [];
  }
}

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

/** `{remote: {origin: {url}}}` is the key `url` in `[remote "origin"]`. */
function withSubsection(path: string[]): string[] {
  const [section, subsection, ...key] = path;
  return subsection !== undefined && key.length === 1
    ? [`${section} ${doubleQuoted(subsection)}`, ...key]
    : path;
}

function valueOf(path: string[], value: Value): Value {
  return Array.isArray(value) ? plainTexts(path, value) : value === null ? null : plainText(path, value);
}

/** The dialect may depend on the text only for the records of version 0.1. */
export function ini(dialectOf: (text: string) => IniDialect): Format {
  const path = (names: string[]): string[] =>
    checkedPath(dialectOf("").hasSubsections ? withSubsection(names) : names);
  return {
    hasLines: true,
    path,
    set: (values) => leaves(values).map(([names, value]) => keyPut(path(names), valueOf(names, value))),
    add: (values) => leaves(values).flatMap(([names, items]) => itemPuts(path(names), items, plainText)),
    parse(text, eol) {
      const dialect = dialectOf(text);
      return new Ini(text, eol, parseIni(text, dialect), dialect);
    },
  };
}
