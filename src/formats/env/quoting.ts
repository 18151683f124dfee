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

/** A word that sh and systemd both read as the text, in the preferred quotes where they will do. */
export function quoted(text: string, preferred: string | undefined): string {
  const needsEscapes = /["$`\\]/.test(text);
  // Older versions of systemd take a backslash for an escape even between single quotes.
  if ((preferred === "'" || needsEscapes) && !/['\\]/.test(text)) return `'${text}'`;
  if (preferred !== '"' && /^[\w@%+=:,./-]+$/.test(text)) return text;
  return `"${text.replace(/["$`\\]/g, "\\$&")}"`;
}
