const MAX_LENGTH = 64;

/** Suggests the known name that a mistyped one most likely means, if any is close. */
export function didYouMean(written: string, known: Iterable<string>): string | undefined {
  if (written.length > MAX_LENGTH) return undefined;
  const word = simplified(written);
  let best: string | undefined;
  let least = Math.max(1, Math.floor(word.length / 3)) + 1;
  for (const name of known) {
    const cost = distance(word, simplified(name));
    if (cost < least) [best, least] = [name, cost];
  }
  return best === undefined ? undefined : `Did you mean ${best}?`;
}

function simplified(name: string): string {
  return name.toLowerCase().replace(/[-_\s]/g, "");
}

/** The edit distance, counting insertions, deletions, replacements and swaps of neighbours. */
function distance(a: string, b: string): number {
  let older: number[] = [];
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const replaced = above[j - 1]! + Number(a[i - 1] !== b[j - 1]);
      row.push(Math.min(above[j]! + 1, row[j - 1]! + 1, replaced, swapped ? older[j - 2]! + 1 : Infinity));
    }
    [older, above] = [above, row];
  }
  return above[b.length]!;
}
