import { groupBy } from "../../model/group-by.ts";
import { once } from "../../model/once.ts";
import type { Value } from "../../model/value.ts";
import { isTable, nested, pathKey, prefixes, valueAt } from "../core/collections.ts";
import { plainText, unwritable } from "../core/declared.ts";
import { deletion, insertion, NO_CHANGE, replacement } from "../core/document.ts";
import type { Change, Landmark, LineRules, Member, Note, Span, Surroundings } from "../core/document.ts";
import { gravesUnder } from "../core/graves.ts";
import { indentAt, lineNumber } from "../core/lines.ts";
import { aboveSections, appendSection, hasBuriedKeys, removeSection } from "../core/sections.ts";
import { FormatError } from "../editing.ts";
import { Settings, UNKNOWN } from "../keyed/settings.ts";
import { startsWith } from "../parts.ts";
import { dialectFor, MYSQL, PHP, REPEATABLE_SECTION, SAMBA, type Dialect } from "./dialects.ts";
import { meaningOf, tableOf } from "./meaning.ts";
import type { IniFile, IniSetting, Scope } from "./parse.ts";
import { linesFor, styleOf, type Style } from "./style.ts";

export class Ini extends Settings<IniSetting> {
  override readonly lineRules: LineRules;
  readonly #file: IniFile;
  readonly #dialect: Dialect;
  readonly #scopes = once(() => groupBy(this.#file.scopes, ({ path }) => pathKey(path)));
  readonly #lastGroup = once(() => this.#file.scopes.findLast(({ path }) => path.length === 2));
  readonly #tree = once(() => tableOf(this.settings.filter(({ path }) => path.at(-1) !== UNKNOWN)));
  readonly #meaning = once(() => meaningOf(this.#file));

  constructor(text: string, eol: string, file: IniFile, dialect: Dialect) {
    super(text, eol, file.settings);
    this.#file = file;
    this.#dialect = dialect;
    this.lineRules = { comment: dialect === PHP || /^[ \t]*([#;])/m.exec(text)?.[1] === ";" ? ";" : "#" };
  }

  override read(part: Member): Value | undefined {
    return this.#isScope(part) ? (valueAt(this.#tree(), part.path) ?? {}) : super.read(part);
  }

  meaning(path: string[]): Value | undefined {
    const isSection = path.length === 1 && this.#scopesAt(path).length > 0;
    return path.length === 0 || isSection ? valueAt(this.#meaning(), path) : this.read({ type: "key", path });
  }

  override topKeys(): string[] {
    return [...new Set([...super.topKeys(), ...this.#file.scopes.flatMap(({ path }) => path.slice(0, 1))])];
  }

  override spelled(key: string): string[][] {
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

  override check(part: Member, value: Value, isOurs: boolean): void {
    const [section = ""] = part.path;
    const second = this.#scopesAt([section])[1];
    if (second && REPEATABLE_SECTION.test(section)) {
      const message = `there are several [${section}] sections, and a key cannot tell them apart: use block`;
      throw new FormatError(message, lineNumber(this.text, second.header.start));
    }
    if (this.#isScope(part)) throw new FormatError(`${part.path.join(".")} is a section: set the keys in it`);
    if (part.type === "item" && this.#dialect === SAMBA) {
      throw new FormatError(`Samba heeds only the last line of ${part.path.join(".")}: use set`);
    }
    super.check(part, value, isOurs);
  }

  /** An empty value is told by the blanks after its `=`, since a new value may need one more. */
  override source(part: Member): string | undefined {
    const old = this.only(part);
    return old && (super.source(part) || this.text.slice((old.equals ?? 0) + 1, old.source.start));
  }

  override replace(part: Member, value: Value, around: Surroundings): Change | undefined {
    const [old, change] = [this.only(part), super.replace(part, value, around)];
    const text = change?.splices[0]?.text;
    if (old?.equals === undefined || text === undefined) return undefined;
    if (around.source?.trim() === "")
      return replacement({ start: old.equals + 1, end: old.source.end }, text);
    // The blanks on the two sides of an empty value could not be told apart again.
    if (text === "" && /[ \t]/.test(this.text[old.source.end] ?? "")) return undefined;
    const needsBlank = old.source.end === old.equals + 1 && this.text[old.equals - 1] === " ";
    return needsBlank ? replacement(old.source, ` ${text}`) : change;
  }

  add(part: Member, value: Value, around: Surroundings): Change {
    const container = part.type === "key" && isTable(value) ? part.path : part.path.slice(0, -1);
    const scope = prefixes(container)
      .flatMap((path) => this.#scopesAt(path).slice(-1))
      .at(-1) as Scope;
    const depth = scope.path.length;
    const content = nested(part.path.slice(depth), part.type === "item" ? [part.item] : value);
    const isNewSection = depth === 0 && container.length > 0;
    const spell = (path: string[], each: Value): string => around.source?.trim() ?? this.spell(path, each);
    const lines = linesFor(scope.path, content, this.#styleIn(isNewSection ? undefined : scope), spell);
    const groups = prefixes(container).slice(Math.max(2, depth + 1));
    const notes = groups.map((path): Note => ({ kind: "made", path, text: "" }));
    if (isNewSection) {
      const change = appendSection(this.text, this.eol, container.slice(0, 1), lines);
      return { ...change, notes: [...(change.notes ?? []), ...notes] };
    }
    const at = this.#placeIn(scope, part, around);
    const lock = groups[0] && pathKey(groups[0]);
    return { splices: [insertion(at, lines, part.path)], group: pathKey(scope.path), lock, notes };
  }

  override remove(part: Member, around: Surroundings): Change {
    if (!this.#isScope(part)) return super.remove(part, around);
    const spans = this.#file.scopes
      .filter(({ path }) => startsWith(path, part.path))
      .flatMap(({ header, settings, closing }): Span[] => [
        header,
        ...settings,
        ...(closing ? [closing] : []),
      ]);
    return { splices: spans.toSorted((a, b) => a.start - b.start).map((span) => deletion(span, "part")) };
  }

  tidy(note: Note, { graves }: Surroundings): Change | undefined {
    const scopes = this.#scopesAt(note.path);
    const empty = scopes.findLast(
      ({ last, header, body }) => last === header.end && !hasBuriedKeys(graves, body),
    );
    if (!empty) return scopes.length === 0 ? NO_CHANGE : undefined;
    if (!empty.closing) return removeSection(this.text, empty.header, note.text);
    return { splices: [deletion(empty.header), deletion(empty.closing)] };
  }

  protected spell(path: string[], value: Value): string {
    const dialect = dialectFor(this.#dialect, path);
    const spelling = dialect.write(plainText(path, value));
    if (spelling !== undefined) return spelling;
    throw unwritable(
      path,
      dialect === PHP
        ? "PHP has no quotes that hold both ' and one of \", $ and \\"
        : "it starts or ends with a blank, ends with a backslash, or is a lone {",
    );
  }

  protected override fold(path: string[]): string[] {
    return path.length > 1 ? path.with(-1, this.#dialect.fold(path.at(-1) ?? "")) : path;
  }

  protected override compared(path: string[], value: Value): Value {
    return super.compared(path, value === null && this.#dialect === MYSQL ? true : value);
  }

  /** An empty value clears the list before it, as systemd reads it. */
  protected override holders(part: Extract<Member, { type: "item" }>): IniSetting[] {
    const reset = part.item === "" ? undefined : super.holders({ ...part, item: "" }).at(-1);
    return super.holders(part).filter(({ start }) => start > (reset?.start ?? -1));
  }

  #placeIn(scope: Scope, part: Member, { graves }: Surroundings): number {
    const isInside = (at: number): boolean => at >= scope.body.start && at <= scope.body.end;
    const own = [gravesUnder(graves, part.path).at(-1)?.at, this.all(part.path).at(-1)?.end].filter(
      (at): at is number => at !== undefined && isInside(at),
    );
    if (own.length > 0) return Math.max(...own);
    return scope.last > 0 ? scope.last : aboveSections(this.text, this.#file.scopes[1]?.header.start, graves);
  }

  #styleIn(scope: Scope | undefined): Style {
    const isKeyed = ({ equals }: IniSetting): boolean => equals !== undefined;
    const neighbour = scope?.settings.findLast(isKeyed);
    const model = neighbour ?? this.settings.findLast(isKeyed);
    const group = this.#lastGroup();
    const style = styleOf(this.text, this.eol, model, group);
    if (neighbour) return style;
    if (scope?.closing) return { ...style, indent: indentAt(this.text, scope.header.start) + style.step };
    return group ? { ...style, indent: indentAt(this.text, group.header.start) } : style;
  }

  #isScope(part: Member): boolean {
    return part.type === "key" && this.#scopesAt(part.path).length > 0 && this.all(part.path).length === 0;
  }

  #scopesAt(path: string[]): Scope[] {
    return this.#scopes().get(pathKey(path)) ?? [];
  }
}
