import { canonicalJson } from "../../model/value.ts";
import { memoized, pathKey } from "../core/collections.ts";
import { label } from "../core/digests.ts";
import { NO_CHANGE, replacement, type Change, type Grave, type Note, type Span } from "../core/document.ts";
import { gravesAlong } from "../core/graves.ts";
import type { Entry, Node } from "./nodes.ts";

/** What tells an entry from its neighbours: its key or, for an item, its value. */
export function identityOf({ keys, node }: Entry): string {
  return keys.length > 0 ? pathKey(keys) : canonicalJson(node.value);
}

/** The opening bracket, each entry, and the closing bracket. An item may be a secret, so these are labels. */
const namesOf = memoized(({ entries }: Node) => {
  const seen = new Map<number, number>();
  const names = entries.map((entry) => {
    const name = label(identityOf(entry));
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return `${name}.${seen.get(name)}`;
  });
  const all = ["open", ...names, "close"];
  return { all, positions: new Map(all.map((name, index) => [name, index])) };
});

/** The text before the entry at the index, or before the closing bracket. */
export function gapBefore({ entries, start, end }: Node, index: number): Span {
  return { start: entries[index - 1]?.end ?? start + 1, end: entries[index]?.start ?? end - 1 };
}

/** Records the blanks and the comma between two neighbours that an edit is about to part. */
export function gapNote(text: string, node: Node, path: string[], index: number): Note {
  const { start, end } = gapBefore(node, index);
  const member = namesOf(node)
    .all.slice(index, index + 2)
    .join(" ");
  return { kind: "gap", path, member, text: text.slice(start, end) };
}

/** Puts them back once the two are neighbours again, unless someone has since changed more than that. */
export function mendGap(text: string, node: Node, note: Note, graves: readonly Grave[]): Change | undefined {
  const [left, right] = (note.member ?? "").split(" ").map((name) => namesOf(node).positions.get(name));
  if (left === undefined || right === undefined)
    return gravesAlong(graves, node).length > 0 ? undefined : NO_CHANGE;
  if (right !== left + 1) return undefined;
  const gap = gapBefore(node, left);
  const now = text.slice(gap.start, gap.end);
  if (now === note.text || gravesAlong(graves, gap).length > 0) return NO_CHANGE;
  const isEmptyAgain = node.entries.length === 0 && (now + note.text).trim() === "";
  const loose = /\n[ \t]*,/.test(note.text) ? /[ \t,]/g : /(\n[ \t]*)|[ \t,]/g;
  const outline = (gapText: string): string =>
    gapText.replace(loose, (found) => (found[0] === "\n" ? found : ""));
  return isEmptyAgain || outline(now) === outline(note.text) ? replacement(gap, note.text) : NO_CHANGE;
}
