// The files that a configuration file or a script leads its reader to. No grammar is known, so this goes by words.
import { posix } from "node:path";
import { parentOf } from "#model/paths.ts";
import { configurationIn, type Clue } from "./clue.ts";
import { isConfiguration, isCredential } from "./conventions.ts";

/** A line that is no comment, and that may name a file. */
const LINE = /^[ \t]*(?![\s#;]|\/\/|--).*(?:\/|\w\.\w).*/gm;
const WORD = /[^\s"'`=,;:<>(){}|&]+/g;
const INCLUDING = /include|import|conf(?:ig)?[-_. ]?(?:dir|file|path)|^\s*(?:source|\.)\s/i;

/** With `onlyLoaded`, a file counts only if it is included, or is a certificate or a key. */
export function mentionsIn(file: string, text: string, { onlyLoaded }: { onlyLoaded: boolean }): Clue[] {
  return (text.match(LINE) ?? []).flatMap((whole) => {
    const line = whole.replace(/\s#.*/, "");
    const keyword = line.search(INCLUDING);
    return [...line.matchAll(WORD)].flatMap(({ 0: word, index }): Clue[] => {
      const isIncluded = keyword >= 0 && keyword < index;
      const isAbsolute = /^\/[^/]/.test(word);
      if (!isAbsolute && !(isIncluded && /^[\w.*].*[./]/.test(word))) return [];
      const path = posix.resolve(parentOf(file), word);
      const isLoaded = isIncluded || isCredential(path);
      if (!isLoaded && (onlyLoaded || !(path.startsWith("/etc/") || isConfiguration(path)))) return [];
      return [clueOf(file, path, isIncluded)];
    });
  });
}

function clueOf(file: string, path: string, isIncluded: boolean): Clue {
  const evidence = `it reads ${file}, which ${isIncluded ? "includes" : "names"} it`;
  if (!path.includes("*")) {
    const within =
      isIncluded || path.endsWith(".d") ? { evidence, accepts: configurationIn(path) } : undefined;
    return { path, evidence, within, strength: "seen", isIncluded };
  }
  const pieces = path.split(/\*+/);
  const folder = parentOf(pieces[0]!);
  return {
    path: folder,
    evidence,
    within: { evidence, accepts: (each) => fits(each, pieces) },
    strength: "seen",
    isIncluded,
  };
}

/** Whether the path is these pieces with anything between them. */
function fits(path: string, pieces: readonly string[]): boolean {
  let end = 0;
  for (const piece of pieces.slice(0, -1)) {
    const start = path.indexOf(piece, end);
    if (start < 0) return false;
    end = start + piece.length;
  }
  return path.slice(end).endsWith(pieces.at(-1)!);
}
