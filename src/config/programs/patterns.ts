// The `{name}` placeholders and the `*` in a Program's units, paths and commands.

export type Vars = Readonly<Record<string, string>>;

/** `${name}` is left to a shell. */
const PLACEHOLDER = /(?<!\$)\{([a-z][A-Za-z]*)\}/g;

/** A value ends up in commands and scripts, so it can hold nothing that a shell or an option parser would act on. */
const VALUE = String.raw`\w[\w.-]*?`;

export function placeholdersIn(text: string): string[] {
  return Array.from(text.matchAll(PLACEHOLDER), ([, name]) => name!);
}

/** A placeholder with no value stays as it is. */
export function filled(text: string, vars: Vars): string {
  return text.replace(PLACEHOLDER, (whole, name: string) =>
    Object.hasOwn(vars, name) ? vars[name]! : whole,
  );
}

/** The values with which the pattern gives the text. Of two neighbours, the first takes as little as it can. */
export function valuesMatching(pattern: string, text: string): Vars | undefined {
  const first = pattern.search(/[{*]/);
  if (first < 0) return pattern === text ? {} : undefined;
  if (!text.startsWith(pattern.slice(0, first))) return undefined;
  const seen = new Set<string>();
  const source = pattern.replace(/\{([a-z][A-Za-z]*)\}|[^\w/]/g, (piece, name: string | undefined) => {
    if (name === undefined) return piece === "*" ? "[^/]*" : `\\${piece}`;
    if (seen.has(name)) return `\\k<${name}>`;
    seen.add(name);
    return `(?<${name}>${VALUE})`;
  });
  const match = new RegExp(`^${source}$`).exec(text);
  return match ? { ...match.groups } : undefined;
}

/** A regular expression of a Program's, which is tried on each line. */
export function linePattern(source: string): RegExp {
  return new RegExp(source, "im");
}

/** Each line that the expression matches, and what its first group holds. */
export function capturedBy(source: string | undefined, text: string): { words: string; value: string }[] {
  const matches = source === undefined ? [] : [...text.matchAll(new RegExp(linePattern(source), "gim"))];
  return matches.map(([words, value = ""]) => ({ words: words.replaceAll('"', "").trim(), value }));
}
