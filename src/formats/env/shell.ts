import { FormatError, type Span } from "../core/document.ts";
import { lineFrom, lineNumber, nextLine, skipBlanks } from "../core/lines.ts";

/** One line of shell, or several where a quote, a bracket or a backslash carries it on. */
export interface Statement extends Span {
  /** Words, with their quotes, and operators. */
  tokens: Span[];
  comment?: number;
  /** The text of its here-documents, which `end` includes. */
  documents: string;
}

const OPERATOR = /<<-?|[;&|<>()]/y;
const CLOSERS: Record<string, string> = { "(": ")", "{": "}" };

export function* statementsOf(text: string): Generator<Statement> {
  for (let start = 0; start < text.length;) {
    // systemd takes a line that starts with a semicolon for a comment. To a shell it is an error.
    const isComment = /^;(?!;)/.test(text.slice(skipBlanks(text, start), skipBlanks(text, start) + 2));
    const statement = isComment ? undefined : statementFrom(text, start);
    if (statement && statement.tokens.length > 0) yield statement;
    start = statement?.end ?? nextLine(text, start);
  }
}

function statementFrom(text: string, start: number): Statement {
  const tokens: Span[] = [];
  let at = skipSpace(text, start);
  while (at < text.length && text[at] !== "#" && !isLineEnd(text, at)) {
    OPERATOR.lastIndex = at;
    const end = OPERATOR.test(text) ? OPERATOR.lastIndex : wordEnd(text, at);
    tokens.push({ start: at, end });
    at = skipSpace(text, end);
  }
  const lineEnd = nextLine(text, at);
  const end = afterDocuments(text, tokens, lineEnd);
  return {
    start,
    end,
    tokens,
    comment: text[at] === "#" ? at : undefined,
    documents: text.slice(lineEnd, end),
  };
}

function afterDocuments(text: string, tokens: Span[], from: number): number {
  let at = from;
  for (const [index, { start }] of tokens.entries()) {
    const next = tokens[index + 1];
    if (!text.startsWith("<<", start) || !next || text[next.start] === "<") continue;
    const delimiter = text.slice(next.start, next.end).replace(/["'\\]/g, "");
    for (let isClosed = false; !isClosed;) {
      if (at >= text.length) throw new FormatError("a here-document is not closed", lineNumber(text, start));
      const line = lineFrom(text, at);
      isClosed = line.content.replace(/^\t+/, "") === delimiter;
      at = line.end;
    }
  }
  return at;
}

function wordEnd(text: string, start: number): number {
  let at = start;
  while (at < text.length && !isLineEnd(text, at)) {
    const isArray = text[at] === "(" && text[at - 1] === "=";
    if (!isArray && " \t;&|<>()".includes(text[at] ?? "")) break;
    at = isArray ? closed(text, at, ")") : pieceEnd(text, at);
  }
  return at;
}

/** Steps over one character, or over the whole quote or substitution that it opens. */
function pieceEnd(text: string, at: number, { isQuoted = false } = {}): number {
  const char = text[at];
  if (char === "\\") return Math.min(text.length, at + (text.startsWith("\r\n", at + 1) ? 3 : 2));
  const closer = char === "$" ? CLOSERS[text[at + 1] ?? ""] : undefined;
  if (closer) return closed(text, at + 1, closer);
  return char === "`" || (!isQuoted && (char === '"' || char === "'")) ? closed(text, at, char) : at + 1;
}

function closed(text: string, open: number, closer: string): number {
  for (let at = open + 1; at < text.length;) {
    if (text[at] === closer) return at + 1;
    if (closer === "'") at++;
    else if (closer === ")" && text[at] === "(") at = closed(text, at, ")");
    else if (closer === ")" && text[at] === "#" && /\s/.test(text[at - 1] ?? "")) at = nextLine(text, at);
    else at = pieceEnd(text, at, { isQuoted: closer === '"' || closer === "`" });
  }
  throw new FormatError("a quote or a bracket is not closed", lineNumber(text, open));
}

function skipSpace(text: string, from: number): number {
  let at = skipBlanks(text, from);
  while (text[at] === "\\" && isLineEnd(text, at + 1)) at = skipBlanks(text, nextLine(text, at));
  return at;
}

function isLineEnd(text: string, at: number): boolean {
  return text[at] === "\n" || text.startsWith("\r\n", at);
}

const PIECE = /'([^']*)'|"((?:[^"\\$`]|\\[^]|\$(?=["\s]))*)"|\\([^])|([^'"\\$`( \t]|\$$)/gy;

/** The value of a shell word. Undefined where it depends on more than the word, as `$HOME` and `~` do. */
export function literalOf(word: string): string | undefined {
  const source = word.replaceAll("\r\n", "\n");
  let [value, length] = ["", 0];
  for (const { 0: piece, 1: single, 2: double, 3: escaped, 4: plain, index } of source.matchAll(PIECE)) {
    if (plain === "~" && (index === 0 || source[index - 1] === ":")) return undefined;
    value += single ?? plain ?? unescaped(double) ?? (escaped === "\n" ? "" : escaped);
    length += piece.length;
  }
  return length === source.length ? value : undefined;
}

function unescaped(quoted: string | undefined): string | undefined {
  return quoted?.replace(/\\([$`"\\\n])/g, (_, char: string) => (char === "\n" ? "" : char));
}

/** Quotes the text so that sh and systemd both read it back, in the preferred quotes if they can hold it. */
export function quoted(text: string, preferred: string | undefined): string {
  const needsEscapes = /["$`\\]/.test(text);
  // Older versions of systemd take a backslash for an escape even between single quotes.
  if ((preferred === "'" || needsEscapes) && !/['\\]/.test(text)) return `'${text}'`;
  if (preferred !== '"' && /^[\w@%+=:,./-]+$/.test(text)) return text;
  return `"${text.replace(/["$`\\]/g, "\\$&")}"`;
}
