import type { Value } from "../../model/value.ts";
import { groupBy } from "../../model/group-by.ts";
import { once } from "../../model/once.ts";
import { oneOrAll, type Table } from "../core/collections.ts";
import { plainText, unwritable } from "../core/declared.ts";
import {
  insertion,
  type Change,
  type Landmark,
  type LineRules,
  type Member,
  type Surroundings,
} from "../core/document.ts";
import { aboveComments, indentAt } from "../core/lines.ts";
import { Settings, UNKNOWN } from "../keyed/settings.ts";
import { removeWord } from "../keyed/words.ts";
import { accumulates, folded, listsWords, takesRestOfLine, usualSpelling } from "./keywords.ts";
import { MATCH, plainArguments, type Directive } from "./parse.ts";

/** Only global keys are edited: a Match block is someone's deliberate exception. */
export class Sshd extends Settings<Directive> {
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

  /** Keywords in lower case. The order of Match blocks counts, and so does a key's side of an Include. */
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

  add(part: Member, value: Value, around: Surroundings): Change {
    const last = this.all(part.path).at(-1) ?? this.#global.at(-1);
    const separator = last && !/ {2}/.test(last.separator) ? last.separator : " ";
    const head = (last ? indentAt(this.text, last.start) : "") + part.path.join("") + separator;
    const lines = this.spellings(part, value, around).map((spelling = "") => head + spelling + this.eol);
    return { splices: [insertion(last?.end ?? this.#globalEnd, lines.join(""), [])], group: "global" };
  }

  override remove(part: Member, around: Surroundings): Change {
    const [line] = part.type === "item" ? this.holders(part) : [];
    const word =
      part.type === "item" &&
      listsWords(part.path.join("")) &&
      line?.words.find(({ text }) => text === part.item);
    return line && word ? removeWord(this.text, line, word, around) : super.remove(part, around);
  }

  protected spell(path: string[], value: Value): string {
    return argumentText(path, value);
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

  protected override holders(part: Extract<Member, { type: "item" }>): Directive[] {
    const keyword = folded(part.path.join(""));
    if (!listsWords(keyword)) return super.holders(part);
    return (this.#byWord().get(`${keyword} ${part.item as string}`) ?? []).map(({ directive }) => directive);
  }
}

export function argumentText(path: string[], value: Value): string {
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
