import type { Bytes } from "#model/bytes.ts";
import { once } from "#model/once.ts";
import type { Value } from "#model/value.ts";
import { isTable, valueAt } from "../core/collections.ts";
import { plainText } from "../core/declared.ts";
import type { EditContext, Format, KeyOrItem, TextChange } from "../core/document.ts";
import { insertion } from "../core/document.ts";
import { decode } from "../core/encoding.ts";
import type { KeySetting } from "../core/keyed.ts";
import { KeyedDocument, noLists, UNKNOWN, unknownLine, variableParts } from "../core/keyed.ts";
import { refuseUneditable } from "../core/limits.ts";
import { lineNumber } from "../core/lines.ts";
import { literalOf, quoted, statementsOf, type Statement } from "./shell.ts";

interface Assignment extends KeySetting {
  isExported?: boolean;
}

const ASSIGNMENT = /^([A-Za-z_]\w*)=/;
const OPENERS = new Set(["if", "case", "for", "while", "until", "{"]);
const CLOSERS = new Set(["fi", "esac", "done", "}"]);
const BEFORE_COMMAND = new Set([";", "&", "|", "(", ")", "{", "then", "else", "do", "!"]);

/** Variables as a shell or systemd's `EnvironmentFile=` reads them. */
class Env extends KeyedDocument<Assignment> {
  readonly #exportsAll = once(() => {
    const known = this.settings.filter(({ path }) => path[0] !== UNKNOWN);
    return known.length > 0 && known.every(({ isExported }) => isExported);
  });

  meaning(path: string[]): Value | undefined {
    const variables = Object.fromEntries(this.settings.map(({ path, value }) => [path[0], value]));
    const exported = this.settings.filter(({ isExported }) => isExported).flatMap(({ path }) => path);
    // A line that computes something may depend on any earlier line, so those count too, in order.
    const isComputed = ({ path, value }: KeySetting): boolean => path[0] === UNKNOWN || isTable(value);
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

  add(part: KeyOrItem, value: Value, context: EditContext): TextChange {
    if (part.type === "item") return noLists();
    const spelling = context.source ?? this.spell(part.path, value);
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
function settingsOf(text: string): Assignment[] {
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

/**
 * Finds the line on which a script assigns a variable after its last plain assignment. A script that has read the
 * variable, to extend it or to give it a default, builds on that assignment and does not count.
 */
export function envShadows(bytes: Bytes): (variable: string) => number | undefined {
  refuseUneditable(bytes, env.limit);
  const text = decode(bytes).replace(/^\ufeff/, "");
  const [shadows, read] = [new Map<string, number>(), new Set<string>()];
  for (const { path, start, end } of settingsOf(text)) {
    const [name = UNKNOWN] = path;
    shadows.delete(name);
    read.delete(name);
    if (name !== UNKNOWN) continue;
    const script = text.slice(start, end);
    for (const [, variable] of script.matchAll(/\$\{?(\w+)/g)) read.add(variable!);
    for (const variable of assignedBy(script)) if (!read.has(variable)) shadows.set(variable, start);
  }
  return (variable) => (shadows.has(variable) ? lineNumber(text, shadows.get(variable)!) : undefined);
}

/** In `A=1 command`, only the command gets the variable. */
function assignedBy(script: string): string[] {
  const commands: string[][] = [[]];
  for (const { start, end } of [...statementsOf(script)].flatMap(({ tokens }) => tokens)) {
    const word = script.slice(start, end);
    if (BEFORE_COMMAND.has(word)) commands.push([]);
    else commands.at(-1)!.push(word);
  }
  return commands.flatMap((command) => {
    const names = command.flatMap((word) => ASSIGNMENT.exec(word)?.[1] ?? []);
    return names.length === command.length || ["export", "readonly"].includes(command[0]!) ? names : [];
  });
}
