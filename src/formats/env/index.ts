import { once } from "../../model/once.ts";
import type { Value } from "../../model/value.ts";
import { isTable, valueAt } from "../core/collections.ts";
import { plainText } from "../core/declared.ts";
import { insertion, type Change, type Format, type Member, type Surroundings } from "../core/document.ts";
import { Settings, UNKNOWN, unknownLine, type Setting } from "../keyed/settings.ts";
import { noLists, variableParts } from "../keyed/variables.ts";
import { literalOf, quoted } from "./quoting.ts";
import { statementsOf, type Statement } from "./statements.ts";

interface Assignment extends Setting {
  isExported?: boolean;
}

export const ASSIGNMENT = /^([A-Za-z_]\w*)=/;
const OPENERS = new Set(["if", "case", "for", "while", "until", "{"]);
const CLOSERS = new Set(["fi", "esac", "done", "}"]);
export const BEFORE_COMMAND = new Set([";", "&", "|", "(", ")", "{", "then", "else", "do", "!"]);

/** Variables as a shell or systemd's `EnvironmentFile=` reads them. */
class Env extends Settings<Assignment> {
  readonly #exportsAll = once(() => {
    const known = this.settings.filter(({ path }) => path[0] !== UNKNOWN);
    return known.length > 0 && known.every(({ isExported }) => isExported);
  });

  meaning(path: string[]): Value | undefined {
    const variables = Object.fromEntries(this.settings.map(({ path, value }) => [path[0], value]));
    const exported = this.settings.filter(({ isExported }) => isExported).flatMap(({ path }) => path);
    // Where a line computes something, what came before it counts, and in order.
    const isComputed = ({ path, value }: Setting): boolean => path[0] === UNKNOWN || isTable(value);
    const program = this.settings
      .slice(0, this.settings.findLastIndex(isComputed) + 1)
      .map(({ path, value }) => [...path, value]);
    const [name] = path;
    if (name !== undefined) {
      const value = valueAt(variables, path);
      const isMentioned = this.all([UNKNOWN]).some((line) => (line.value as string).includes(name));
      return isTable(value) || isMentioned ? { value: value ?? null, program } : value;
    }
    if (exported.length + program.length === 0) return variables;
    return { ...variables, [UNKNOWN]: { exported: [...new Set(exported)].toSorted(), program } };
  }

  add(part: Member, value: Value, around: Surroundings): Change {
    if (part.type === "item") return noLists();
    const spelling = around.source ?? this.spell(part.path, value);
    const line = `${this.#exportsAll() ? "export " : ""}${part.path.join("")}=${spelling}${this.eol}`;
    return { splices: [insertion(this.text.length, line, [])], group: "end" };
  }

  protected spell(path: string[], value: Value, old?: Assignment): string {
    const computed = valueAt(value, ["$shell"]);
    if (typeof computed === "string") return computed;
    return quoted(plainText(path, value), old && this.text[old.source.start]);
  }

  protected override effective(path: string[]): Assignment[] {
    return this.all(path).slice(-1);
  }
}

/** An assignment inside `if` or a function may never run, so it is no key. */
export function settingsOf(text: string): Assignment[] {
  const settings: Assignment[] = [];
  let [depth, isChained] = [0, false];
  for (const statement of statementsOf(text)) {
    const words = statement.tokens.map(({ start, end }) => text.slice(start, end));
    const assignment = depth === 0 && !isChained ? assignmentIn(text, statement, words) : undefined;
    const content = `${words.join(" ")}\n${statement.documents}`.replaceAll("\r\n", "\n");
    settings.push(assignment ?? unknownLine(statement, content));
    const commands = words.filter((_, index) => index === 0 || BEFORE_COMMAND.has(words[index - 1] ?? ""));
    for (const word of commands)
      depth = Math.max(0, depth + Number(OPENERS.has(word)) - Number(CLOSERS.has(word)));
    isChained = words.at(-1) === "|" || words.slice(-2).join("") === "&&";
  }
  return settings;
}

function assignmentIn(text: string, statement: Statement, words: string[]): Assignment | undefined {
  const isExported = words[0] === "export";
  const [first = "", ...rest] = words.slice(Number(isExported));
  const [prefix, name] = ASSIGNMENT.exec(first) ?? [];
  if (prefix === undefined || name === undefined) return undefined;
  if (rest.some((word) => isExported || ASSIGNMENT.test(word) || /^[;&|<>()]/.test(word))) return undefined;
  const { start, end, comment, tokens } = statement;
  const source = {
    start: (tokens[Number(isExported)]?.start ?? 0) + prefix.length,
    end: tokens.at(-1)?.end ?? 0,
  };
  const spelling = text.slice(source.start, source.end);
  const value = literalOf(spelling) ?? { $shell: spelling.replaceAll("\r\n", "\n") };
  return { start, end, comment, path: [name], value, source, isExported };
}

export const env: Format = {
  ...variableParts(/^[A-Za-z_]\w*$/, "has only letters, digits and _ and does not start with a digit"),
  parse: (text, eol) => new Env(text, eol, settingsOf(text)),
};
