import { lineNumber, linesOf, type Line } from "../core/lines.ts";
import { FormatError } from "../editing.ts";
import { UNKNOWN, unknownLine, type Setting } from "../keyed/settings.ts";
import { wordsIn, type Word } from "../keyed/words.ts";
import { folded, takesRestOfLine } from "./keywords.ts";

/** A global one has the path [keyword]. One in a Match block has ["match", criteria, keyword]. */
export interface Directive extends Setting {
  value: string;
  words: Word[];
  /** Between the keyword and its value. */
  separator: string;
}

export const MATCH = "match";

const KEYWORD = /^[ \t]*([A-Za-z]\w*)([ \t]*=[ \t]*|[ \t]+)(?=[^\s#])/;
const ARGUMENT = /#.*|(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\\.|[^ \t"'])+|["'].*/gs;

export function parseSshd(text: string): Directive[] {
  const directives: Directive[] = [];
  let scope: string[] = [];
  for (const line of linesOf(text)) {
    if (/^\s*(#|$)/.test(line.content)) continue;
    const directive = directiveOn(text, line);
    if (directive.path[0] === MATCH) scope = [MATCH, plainArguments(MATCH, directive.value)];
    directives.push({ ...directive, path: [...scope, ...directive.path] });
  }
  return directives;
}

function directiveOn(text: string, line: Line): Directive {
  const [head, keyword, separator = " "] = KEYWORD.exec(line.content) ?? [];
  if (head === undefined || keyword === undefined) {
    return { ...unknownLine(line, line.content), value: line.content.trim(), words: [], separator };
  }
  const rest = { start: line.start + head.length, end: line.start + line.content.trimEnd().length };
  const all = wordsIn(text, rest, takesRestOfLine(keyword) ? /.+/gs : ARGUMENT);
  const comment = all.find((word) => word.text.startsWith("#"))?.start;
  const words = comment === undefined ? all : all.slice(0, -1);
  if (!takesRestOfLine(keyword) && isUnclosed(words.at(-1)?.text ?? "")) {
    throw new FormatError("a quote is not closed", lineNumber(text, line.start));
  }
  const source = { start: rest.start, end: words.at(-1)?.end ?? rest.start };
  const value = text.slice(source.start, source.end);
  return {
    start: line.start,
    end: line.end,
    path: [folded(keyword)],
    value,
    source,
    comment,
    words,
    separator,
  };
}

function isUnclosed(word: string): boolean {
  return /["']/.test(word.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\\./gs, ""));
}

/** The arguments without the spacing and the quotes that make no difference. */
export function plainArguments(keyword: string, value: string): string {
  if (keyword === UNKNOWN || takesRestOfLine(keyword)) return value;
  return Array.from(value.matchAll(ARGUMENT), ([word]) => word.replace(/^(["'])([^\s"'\\#]+)\1$/, "$2")).join(
    " ",
  );
}
