import * as z from "zod";
import type { EnvFile } from "#model/container.ts";
import { converted, flag, managedPath, Refusal, word } from "../fields.ts";

/** Matches one piece of a word (quoted, escaped or plain text), or the whitespace between words. */
const PIECE = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\]+)|(\s+)/gsy;

/** Splits as a shell would, and as Compose does, but expands nothing. */
function splitWords(text: string): string[] | Refusal {
  const words: string[] = [];
  let isInWord = false;
  let consumed = 0;
  for (const [piece, single, double, escaped, plain, gap] of text.matchAll(PIECE)) {
    consumed += piece.length;
    if (escaped === "\n") continue;
    if (plain !== undefined && /[;&|<>]/.test(plain)) {
      const hint =
        "Nothing is passed to a shell. Write [sh, -c, '...'] to use the image's, or quote the sign.";
      return new Refusal("holds one of ; & | < >, which only a shell understands", hint);
    }
    const letters = single ?? double?.replace(/\\([$`"\\])|\\\n/g, "$1") ?? escaped ?? plain ?? "";
    if (gap === undefined) words.push((isInWord ? words.pop() : "") + letters);
    isInWord = gap === undefined;
  }
  if (consumed === text.length) return words;
  return new Refusal(
    "has an unclosed quote or ends in a backslash",
    "Close it, or write a list of arguments.",
  );
}

export function commandLine(): z.ZodType<string[]> {
  return converted(z.union([z.string(), z.array(word())]), (line) => {
    if (typeof line !== "string") return line;
    return line.includes("\0") ? new Refusal("must not hold a NUL character") : splitWords(line);
  });
}

type Pair = [name: string, value: string | null];

function pairOf(item: string): Pair {
  const equals = item.indexOf("=");
  return equals < 0 ? [item, null] : [item.slice(0, equals), item.slice(equals + 1)];
}

/** A map, or a list of `NAME=value`. Where a name is repeated, the last wins. */
function pairs(): z.ZodType<Pair[]> {
  return converted(z.union([z.record(z.string(), word().nullable()), z.array(word())]), (written) => {
    const all = Array.isArray(written) ? written.map(pairOf) : Object.entries(written);
    if (all.every(([name]) => /^[^\s=\p{Cc}]+$/u.test(name))) return all;
    return new Refusal("has a name that is empty, or holds a space, '=' or a control character");
  });
}

export function environment(): z.ZodType<Record<string, string>> {
  return converted(pairs(), (all) => {
    if (all.every((pair): pair is [string, string] => pair[1] !== null)) return Object.fromEntries(all);
    const hint = `A name alone takes no value from where Lightfoot runs. Give a value, or "" for an empty one.`;
    return new Refusal("has a variable with no value", hint);
  });
}

export function labels(): z.ZodType<Record<string, string>> {
  return converted(pairs(), (all) =>
    all.some(([name]) => name.startsWith("dev.lightfoot."))
      ? new Refusal("must not start with dev.lightfoot., which marks the containers that Lightfoot makes")
      : Object.fromEntries(all.map(([name, value]) => [name, value ?? ""])),
  );
}

export function envFiles(): z.ZodType<EnvFile[]> {
  const long = z.strictObject({
    path: managedPath().describe("The file."),
    required: flag().optional().describe("Whether a missing file is an error. The default is `true`."),
    format: z.literal("raw").optional().describe("Values are always read as they stand, quotes and all."),
  });
  return converted(z.union([managedPath(), z.array(z.union([managedPath(), long]))]), (written) =>
    [written]
      .flat()
      .map((file) =>
        typeof file === "string"
          ? { path: file, required: true }
          : { path: file.path, required: file.required ?? true },
      ),
  );
}
