import type { Bytes } from "#model/bytes.ts";
import { expandGlob } from "#model/glob.ts";
import { FormatError } from "../core/document.ts";
import { decode } from "../core/encoding.ts";
import { refuseUneditable } from "../core/limits.ts";
import { accumulates, folded, MATCH, parseSshd, type Directive } from "./parse.ts";

type ReadFile = (path: string) => Bytes | undefined;
type ListFolder = (folder: string) => string[];

/** sshd's own limit. */
const MAX_INCLUDE_DEPTH = 16;
const MAX_INCLUDES = 10_000;

/**
 * The file whose value of a global keyword sshd takes instead of the one in `ours`, if there is one. That is
 * the first value from `main` on, through every Include, unless a `Match all` block has one.
 */
export function sshdShadow(
  main: string,
  keyword: string,
  read: ReadFile,
  list: ListFolder,
  ours = main,
): string | undefined {
  if (accumulates(keyword)) return undefined;
  const settings: { file: string; overrides: boolean }[] = [];
  const visited = new Set<string>();
  walkSshd(main, read, list, {
    enters: (criteria) => criteria.toLowerCase() === "all",
    directive(file, { path }, criteria) {
      if (path.at(-1) === folded(keyword)) settings.push({ file, overrides: criteria.length > 0 });
    },
    end(file, criteria) {
      visited.add(file);
      // Where our value is yet to be written, it will be the last of the file's global lines.
      if (file === ours) settings.push({ file, overrides: criteria.length > 0 });
    },
  });
  const override = settings.find(({ overrides }) => overrides)?.file;
  const winner = override ?? settings[0]?.file;
  if (!visited.has(ours)) return undefined;
  if (winner !== ours) return winner;
  return settings.some(({ file, overrides }) => file === ours && !overrides) && override
    ? `the Match all block of ${ours}`
    : undefined;
}

/** `criteria` are those of each Match block that the place is in, here or in a file that includes this one. */
interface Visitor {
  enters(criteria: string): boolean;
  directive(file: string, directive: Directive, criteria: readonly string[]): void;
  end?(file: string, criteria: readonly string[]): void;
}

/** Visits the directives in the order in which sshd reads them. */
function walkSshd(main: string, read: ReadFile, list: ListFolder, visitor: Visitor): void {
  const folder = main.slice(0, main.lastIndexOf("/"));
  let visits = 0;
  const visit = (file: string, depth: number, outer: readonly string[]): void => {
    if (depth > MAX_INCLUDE_DEPTH)
      throw new FormatError(`${file} includes itself, or Includes nest too deeply`);
    if (++visits > MAX_INCLUDES) throw new FormatError(`${main} includes more than ${MAX_INCLUDES} files`);
    for (const directive of directivesOf(file, read)) {
      const { path, words } = directive;
      const own = path[0] === MATCH ? [path[1] ?? ""] : [];
      if (!own.every((each) => visitor.enters(each))) continue;
      const criteria = [...outer, ...own];
      visitor.directive(file, directive, criteria);
      if (path.at(-1) !== "include") continue;
      const patterns = words
        .map(({ text }) => text.replace(/["']/g, ""))
        .map((each) => (each.startsWith("/") ? each : `${folder}/${each}`));
      for (const included of patterns.flatMap((pattern) => expandGlob(pattern, list)))
        visit(included, depth + 1, criteria);
    }
    visitor.end?.(file, outer);
  };
  visit(main, 0, []);
}

function directivesOf(file: string, read: ReadFile): Directive[] {
  const bytes = read(file);
  try {
    if (bytes === undefined) return [];
    refuseUneditable(bytes);
    return parseSshd(decode(bytes).replace(/^\ufeff/, ""));
  } catch (error) {
    throw error instanceof FormatError
      ? new FormatError(`sshd also reads ${file}${error.line ? `:${error.line}` : ""}: ${error.message}`)
      : error;
  }
}

// The user for whom a keyword is looked up.

interface SshdLogin {
  user: string;
  /** Undefined where they are not known. */
  groups: () => readonly string[] | undefined;
}

export interface Given {
  /** Undefined for sshd's default. */
  file?: string;
  words: string[];
}

/**
 * The values that a keyword may have for one user, through every Include and Match. There are several if a Match block
 * depends on something unknown, such as the client's address.
 */
export function sshdValues(
  main: string,
  keyword: string,
  login: SshdLogin,
  fallback: string[],
  { read, list }: { read: ReadFile; list: ListFolder },
): Given[] {
  const settings: (Given & { criteria: readonly string[] })[] = [];
  walkSshd(main, read, list, {
    enters: (criteria) => matches(criteria, login) !== false,
    directive(file, { path, words }, criteria) {
      if (path.at(-1) === folded(keyword))
        settings.push({ file, criteria, words: words.map(({ text }) => text.replace(/["']/g, "")) });
    },
  });
  const matched = settings.filter(({ criteria }) => criteria.length > 0);
  const sure = matched.findIndex(({ criteria }) => criteria.every((each) => matches(each, login)));
  if (sure !== -1) return matched.slice(0, sure + 1);
  return [...matched, settings.find(({ criteria }) => criteria.length === 0) ?? { words: fallback }];
}

/** Undefined where it cannot be told. */
function matches(criteria: string, { user, groups }: SshdLogin): boolean | undefined {
  if (criteria.toLowerCase() === "all") return true;
  const answers = Array.from(criteria.matchAll(/([^\s=]+)[\s=]+(\S+)/g), ([, name = "", patterns = ""]) => {
    const criterion = name.toLowerCase();
    const names = criterion === "user" ? [user] : criterion === "group" ? groups() : undefined;
    return names && isListed(names, patterns.split(","));
  });
  if (answers.includes(false)) return false;
  return answers.length === 0 || answers.includes(undefined) ? undefined : true;
}

function isListed(names: readonly string[], patterns: readonly string[]): boolean {
  const hits = patterns.filter((pattern) => {
    const source = pattern
      .replace(/^!/, "")
      .replace(/\*+|\W/g, (token) => (token.startsWith("*") ? ".*" : token === "?" ? "." : `\\${token}`));
    return names.some((name) => new RegExp(`^${source}$`).test(name));
  });
  return hits.length > 0 && !hits.some((pattern) => pattern.startsWith("!"));
}
