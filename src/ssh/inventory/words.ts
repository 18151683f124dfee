/** Splits a line as Python's shlex does for Ansible. Undefined if a quote or a backslash is left open. */
export function shellWords(line: string, { hasComments }: { hasComments: boolean }): string[] | undefined {
  const words: string[] = [];
  let word: string | undefined;
  for (const [token, single, double, escaped] of line.matchAll(/'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|./gs)) {
    if (token === "#" && hasComments) break;
    if (/^['"\\]$/.test(token)) return undefined;
    if (/^[ \t\r\n]$/.test(token)) {
      if (word !== undefined) words.push(word);
      word = undefined;
    } else word = (word ?? "") + (single ?? double?.replace(/\\(["\\])/g, "$1") ?? escaped ?? token);
  }
  return word === undefined ? words : [...words, word];
}
