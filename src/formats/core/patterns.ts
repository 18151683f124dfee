import { loadLibrary } from "#model/library.ts";
import { FormatError } from "./document.ts";

const MAX_LENGTH = 1000;
const MAX_REMEMBERED = 1000;

type Matcher = (line: string) => boolean;

const matchers = new Map<string, Matcher>();

/** Tests lines against a user's pattern, in RE2's syntax, so that the time grows only with the length of the line. */
export function matcherOf(pattern: string): Matcher {
  if (matchers.size >= MAX_REMEMBERED) matchers.clear();
  const matcher = matchers.get(pattern) ?? compiled(pattern);
  matchers.set(pattern, matcher);
  return matcher;
}

function compiled(pattern: string): Matcher {
  if (pattern.length > MAX_LENGTH) throw new FormatError(`a pattern has more than ${MAX_LENGTH} characters`);
  const { RE2JS, RE2JSException } = loadLibrary("re2js");
  try {
    const expression = RE2JS.compile(pattern);
    // Blanks at the end of a line cannot be seen, so `$` also matches before them.
    return (line) => expression.test(line) || (line !== line.trimEnd() && expression.test(line.trimEnd()));
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    // The library's message ends with a piece of the pattern, which may hold a secret.
    const problem =
      /^error parsing regexp: ([a-zA-Z ]+)/.exec(error.message)?.[1]?.trim() ?? "it does not parse";
    throw new FormatError(
      `a pattern is not in RE2's syntax, which has no lookaround or backreferences: ${problem}`,
    );
  }
}
