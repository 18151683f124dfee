import { groupBy } from "../../model/group-by.ts";
import { once } from "../../model/once.ts";
import { sameValue, type Value } from "../../model/value.ts";
import { listOf, oneOrAll, pathKey } from "../core/collections.ts";
import { deletion, replacement } from "../core/document.ts";
import type {
  Change,
  Document,
  Landmark,
  LineRules,
  Member,
  Span,
  Splice,
  Surroundings,
} from "../core/document.ts";
import { lineNumber, skipBlanks } from "../core/lines.ts";
import { Exceptions } from "../core/verify.ts";
import { FormatError } from "../editing.ts";

/** The name under which a line that the parser does not understand is kept. No real key has it. */
export const UNKNOWN = "";

/** Whole lines that give one key one value. */
export interface Setting extends Span {
  /** As the reader compares it. */
  path: string[];
  /** Null for a key that stands alone. */
  value: Value;
  source: Span;
  /** Where a comment after the value starts. */
  comment?: number | undefined;
}

/** What the formats with one key a line have in common. */
export abstract class Settings<S extends Setting = Setting> implements Document {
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
  abstract add(part: Member, value: Value, around: Surroundings): Change;
  /** The text of a value, to take the place of the old setting's if there is one. */
  protected abstract spell(path: string[], value: Value, old?: S): string;

  read(part: Member): Value | undefined {
    if (part.type === "item") return this.holders(part).length > 0 || undefined;
    return oneOrAll(this.effective(part.path).map(({ value }) => value));
  }

  holds(part: Member, value: Value): boolean {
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

  facts(except: Member[]): string[] {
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

  check(part: Member, value: Value, isOurs: boolean): void {
    const second = this.effective(part.path)[1];
    if (part.type === "item" || isOurs || Array.isArray(value) || !second) return;
    throw ambiguous(part.path, lineNumber(this.text, second.start));
  }

  source(part: Member): string | undefined {
    const source = this.only(part)?.source;
    return source && this.text.slice(source.start, source.end);
  }

  replace(part: Member, value: Value, { source }: Surroundings): Change | undefined {
    const old = this.only(part);
    const [one = null, ...more] = listOf(value);
    if (!old || one === null || more.length > 0) return undefined;
    return replacement(old.source, source ?? this.spell(part.path, one, old));
  }

  remove(part: Member, around: Surroundings): Change {
    const settings = part.type === "key" ? this.all(part.path) : this.holders(part);
    return { splices: settings.map((setting) => lineRemoval(this.text, setting, around)) };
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

  /** The settings of a key that its reader heeds. */
  protected effective(path: string[]): S[] {
    return this.all(path);
  }

  protected itemsOf(setting: S): Value[] {
    return [setting.value];
  }

  protected holders({ path, item }: Extract<Member, { type: "item" }>): S[] {
    return this.#byValue().get(JSON.stringify([this.fold(path), item])) ?? [];
  }

  /** The setting whose value can be replaced by itself. */
  protected only(part: Member): S | undefined {
    const settings = part.type === "key" ? this.effective(part.path) : [];
    return settings.length === 1 && settings[0]?.value !== null ? settings[0] : undefined;
  }

  /** The text of each value that a new part brings. Undefined for a key that stands alone. */
  protected spellings(part: Member, value: Value, { source }: Surroundings): (string | undefined)[] {
    if (source !== undefined) return [source];
    const values = part.type === "item" ? [part.item] : listOf(value);
    return values.map((each) => (each === null ? undefined : this.spell(part.path, each)));
  }
}

export function unknownLine(span: Span, content: string, scope: string[] = []): Setting {
  return { start: span.start, end: span.end, path: [...scope, UNKNOWN], value: content.trim(), source: span };
}

/** A comment goes with the file's own line, and returns with it. On a line of ours it is someone else's. */
export function lineRemoval(
  text: string,
  line: Span & Pick<Setting, "comment">,
  around: Surroundings,
): Splice {
  if (around.isOriginal || line.comment === undefined) return deletion(line, "part");
  return deletion({ start: skipBlanks(text, line.start), end: line.comment });
}

export function ambiguous(path: string[], line: number): FormatError {
  const advice = "use add for one more, or set it to a list to replace them all";
  return new FormatError(`${path.join(".")} has several values: ${advice}`, line);
}
