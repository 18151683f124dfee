// The edits that a dialect's reader would refuse, or would read in another way than they were declared.
import type { Value } from "#model/value.ts";
import { listOf } from "../core/collections.ts";
import { FormatError, type KeyOrItem } from "../core/document.ts";
import { UNKNOWN } from "../core/keyed.ts";
import { lineNumber } from "../core/lines.ts";
import { askForDialect } from "../core/spelling.ts";
import type { IniDialect } from "./dialects.ts";
import type { IniFile } from "./parse.ts";

export function refuseUnreadable(dialect: IniDialect, part: KeyOrItem, value: Value): void {
  const { path } = part;
  const name = path.join(".");
  const problems: Record<IniDialect["lacks"][number], string | false> = {
    lists:
      (part.type === "item" || listOf(value).length > 1) &&
      `takes only one line of ${name}: set it to one text`,
    flags: value === null && `takes no key without a value, as ${name} is`,
    "top keys": path.length === 1 && `takes no key outside a section, as ${name} is`,
    groups: path.length > 2 && `has no tables inside a section, as ${name} needs`,
  };
  const problem = dialect.lacks.map((feature) => problems[feature]).find(Boolean);
  if (problem) throw new FormatError(`the file's reader ${problem}`);
  const isOdd = (pattern: RegExp | undefined, text = ""): boolean => pattern?.test(text) === false;
  if (isOdd(dialect.names, path.at(-1)) || (path.length > 1 && isOdd(dialect.sections, path[0])))
    throw new FormatError(`the file's reader takes no such name as ${name}`);
}

const loosely = (name: string): string => name.toLowerCase().replace(/[\s_-]+/g, "");

/** For a file whose reader is not known: refuses a put that would be right for some readers and wrong for others. */
export function refuseDoubtful(text: string, file: IniFile, part: KeyOrItem, value: Value): void {
  const name = part.path.join(".");
  const ask = (why: string, at?: number): never => {
    const message = askForDialect(why, "php, mysql, python or plain");
    throw new FormatError(message, at === undefined ? undefined : lineNumber(text, at));
  };
  const [scopePath, key = ""] = [part.path.slice(0, -1).join("\n"), part.path.at(-1)];
  const scopes = file.scopes.filter(
    ({ path }) => loosely(path.join(".")) === loosely(part.path.slice(0, -1).join(".")),
  );
  const twin = scopes.find(({ path }) => path.join("\n") !== scopePath);
  if (twin) ask(`some readers take this section for that of ${name}`, twin.header.start);
  const own = scopes
    .flatMap(({ settings }) => settings)
    .filter(({ path, value: found, start }) => {
      const last = path.at(-1) ?? UNKNOWN;
      // `key: value` and `key value` are settings to some readers.
      const written = last === UNKNOWN ? (found as string).split(/[:\s]/, 1) : last.split(":", 1);
      if (last !== key && [last, ...written].some((each) => loosely(each) === loosely(key)))
        ask(`some readers take this line for ${name}`, start);
      return last === key;
    });
  const [only, ...others] = own;
  if (others.length > 0) return;
  const isSecond =
    part.type === "item" ? only !== undefined && only.value !== part.item : listOf(value).length > 1;
  if (isSecond) ask(`some readers refuse a second line of ${name}, and some heed only one`);
  if (typeof only?.value !== "string" || only.value === value) return;
  const bare = only.value
    .replace(/[#;].*/s, "")
    .trimEnd()
    .replace(/^(["'])(.*)\1$/s, "$2");
  if (bare === value)
    ask(`${name} has this value already if its reader knows quotes and comments`, only.start);
}
