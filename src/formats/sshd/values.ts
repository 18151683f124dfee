// What sshd's configuration gives a keyword for one user, through every Include and Match.
import { folded } from "./keywords.ts";
import { walkSshd, type List, type Read } from "./shadow.ts";

export interface Login {
  user: string;
  /** Undefined where they are not known. */
  groups: () => readonly string[] | undefined;
}

export interface Given {
  /** Undefined for sshd's default. */
  file?: string;
  words: string[];
}

/** There are several where a Match block depends on what we cannot know, such as the client's address. */
export function sshdValues(
  main: string,
  keyword: string,
  login: Login,
  fallback: string[],
  { read, list }: { read: Read; list: List },
): Given[] {
  const givers: (Given & { criteria: readonly string[] })[] = [];
  walkSshd(main, read, list, {
    enters: (criteria) => matches(criteria, login) !== false,
    directive(file, { path, words }, criteria) {
      if (path.at(-1) === folded(keyword))
        givers.push({ file, criteria, words: words.map(({ text }) => text.replace(/["']/g, "")) });
    },
  });
  const matched = givers.filter(({ criteria }) => criteria.length > 0);
  const sure = matched.findIndex(({ criteria }) => criteria.every((each) => matches(each, login)));
  if (sure !== -1) return matched.slice(0, sure + 1);
  return [...matched, givers.find(({ criteria }) => criteria.length === 0) ?? { words: fallback }];
}

/** Undefined where it cannot be told. */
function matches(criteria: string, { user, groups }: Login): boolean | undefined {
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
