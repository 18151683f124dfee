export function hasWildcard(pattern: string): boolean {
  return /[*?[]/.test(pattern);
}

/** As glob(3) does: in sorted order, and hidden files only by name. A name with no wildcard need not exist. */
export function expandGlob(pattern: string, list: (folder: string) => string[]): string[] {
  let paths = [""];
  for (const segment of pattern.split("/").filter((each) => each !== "" && each !== ".")) {
    paths = paths.flatMap((path) => {
      if (segment === "..") return path.slice(0, Math.max(0, path.lastIndexOf("/")));
      const names = hasWildcard(segment)
        ? list(path || "/")
            .filter(matcherOf(segment))
            .toSorted()
        : [segment];
      return names.map((name) => `${path}/${name}`);
    });
  }
  return paths;
}

function matcherOf(segment: string): (name: string) => boolean {
  const source = segment.replace(/\*+|\[(!?)([\w.-]+)\]|[^\w]/g, (token, not?: string, set?: string) => {
    if (set !== undefined) return `[${not ? "^" : ""}${set}]`;
    return token.startsWith("*") ? ".*" : token === "?" ? "." : `\\${token}`;
  });
  try {
    const pattern = new RegExp(`^${source}$`, "s");
    return (name) => pattern.test(name) && (!name.startsWith(".") || segment.startsWith("."));
  } catch {
    // A range that runs backwards matches nothing.
    return () => false;
  }
}

export function matchesGlob(path: string, pattern: string): boolean {
  if (!hasWildcard(pattern)) return path === pattern;
  const [names, segments] = [path.split("/"), pattern.split("/")];
  return (
    names.length === segments.length &&
    segments.every((segment, index) => matcherOf(segment)(names[index] ?? ""))
  );
}
