/** A command line for a unit, in which every argument stays exactly the text that it is. */
export function execStartOf(argv: readonly string[]): string {
  return argv.map(quoted).join(" ");
}

function quoted(word: string): string {
  if (/^[\w./=:@,+-]+$/.test(word)) return word;
  const escaped = word
    .replaceAll(/["\\]/g, "\\$&")
    .replaceAll(/[%$]/g, "$&$&")
    .replaceAll(/\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `"${escaped}"`;
}
