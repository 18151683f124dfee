const HIDDEN = "[hidden]";

/** Shorter text turns up everywhere, and hiding it would give it away. */
const SHORTEST_SECRET = 4;

/** A secret of several lines is hidden line by line, since a program may quote just one. */
export function withoutSecrets(text: string, secrets: readonly string[]): string {
  const pieces = new Set(secrets.flatMap((secret) => secret.split("\n")).map((piece) => piece.trim()));
  return [...pieces]
    .filter((piece) => piece.length >= SHORTEST_SECRET && text.includes(piece))
    .toSorted((a, b) => b.length - a.length)
    .reduce((rest, piece) => rest.replaceAll(piece, HIDDEN), text);
}
