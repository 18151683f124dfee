import type { Part } from "#model/part.ts";
import { canonicalJson, sameValue, type Value } from "#model/value.ts";
import { pathKey, prefixes } from "./collections.ts";
import { FormatError, type KeyOrItem } from "./document.ts";
import { spliced, type FileDraft } from "./draft.ts";
import { linesOf } from "./lines.ts";
import { memoryId } from "./parts.ts";

export function subjectOf(part: Part): string {
  if (part.type === "line") return "a line";
  if (part.type === "match") return "the lines that match a pattern";
  if (part.type === "block") return `the block ${part.name}`;
  return part.type === "key" ? part.path.join(".") : `an item of ${part.path.join(".")}`;
}

/** Two parts that cover the same text could not be restored independently. */
export function refuseOverlaps(parts: Part[]): void {
  const members = parts.filter((part) => "path" in part);
  const types = new Map(members.map(({ type, path }) => [pathKey(path), type]));
  for (const part of members) {
    const outer = prefixes(part.path).find((path) => {
      const type = types.get(pathKey(path));
      return type !== undefined && (path.length < part.path.length || type !== part.type);
    });
    if (outer) throw new FormatError(`${outer.join(".")} cannot be owned both whole and in parts`);
  }
}

/** Refuses an edit of these parts that changed what the file says about anything else. */
export function refuseSideEffects(before: FileDraft, after: FileDraft, parts: Part[]): void {
  if (before.text === after.text) return;
  const members = parts.filter((part) => "path" in part);
  const isSafe =
    members.length > 0 ? haveSameFacts(before, after, members) : keepsFacts(before, after, parts);
  if (!isSafe) {
    const subject = parts.length === 1 && parts[0] ? subjectOf(parts[0]) : "these keys";
    throw new FormatError(`editing ${subject} would change something else in the file`);
  }
}

/** Two owners of the same text, say of a key and of its line, would undo each other's work for ever. */
export function refuseDoubleOwnership(before: FileDraft, after: FileDraft, parts: Part[]): void {
  const edited = new Set(parts.map(memoryId));
  const others = new Map([...after.originals].filter(([id]) => !edited.has(id)));
  const owned = [...others.values()].map(({ part }) => part);
  const changed = owned.find(
    (part) =>
      (part.type === "key" || part.type === "block") &&
      !sameValue(before.document.read(part), after.document.read(part)),
  );
  const lost = owned.some(({ type }) => type === "line") ? lostLines(before.text, after.text) : [];
  const affected = changed ?? lost.find((line) => others.has(memoryId(line)));
  if (affected)
    throw new FormatError(`the edit would change ${subjectOf(affected)}, which is owned by itself`);
}

function lostLines(before: string, after: string): Part[] {
  const contents = (text: string): string[] => Array.from(linesOf(text), ({ content }) => content.trimEnd());
  const remaining = new Set(contents(after));
  return contents(before)
    .filter((line) => !remaining.has(line))
    .map((line) => ({ type: "line", line }));
}

function haveSameFacts(before: FileDraft, after: FileDraft, except: KeyOrItem[]): boolean {
  const [old, now] = [before.document.inner.facts(except), after.document.inner.facts(except)];
  return old.length === now.length && old.every((fact, index) => fact === now[index]);
}

/** New lines may add keys, but must not change what others' keys mean, as a section header could. */
function keepsFacts(before: FileDraft, after: FileDraft, parts: Part[]): boolean {
  if (!after.document.inner.lineRules) return true;
  const removals = parts
    .filter((part) => after.document.read(part) !== undefined)
    .map((part) => after.document.remove(part, { tombstones: [] }));
  const others = after.syntax.parse(spliced(after.text, [], removals).text).inner.facts([]);
  return [before, after].every(({ document }) => isSubsequence(others, document.inner.facts([])));
}

function isSubsequence(some: string[], all: string[]): boolean {
  return all.reduce((found, fact) => (fact === some[found] ? found + 1 : found), 0) === some.length;
}

/** Tells which of a file's facts belong to the parts that are being edited. */
export class Exceptions {
  readonly #keys = new Set<string>();
  readonly #items = new Set<string>();
  readonly #containers = new Set<string>();

  constructor(parts: KeyOrItem[]) {
    for (const part of parts) {
      if (part.type === "key") this.#keys.add(pathKey(part.path));
      else this.#items.add(canonicalJson([part.path, part.item]));
      for (const path of prefixes(part.path)) this.#containers.add(pathKey(path));
    }
  }

  hasKey(path: string[]): boolean {
    return this.#keys.size > 0 && prefixes(path).some((prefix) => this.#keys.has(pathKey(prefix)));
  }

  hasItem(path: string[], item: Value): boolean {
    return this.#items.size > 0 && this.#items.has(canonicalJson([path, item]));
  }

  /** Whether an edited part is in the container, which may then be created or removed with it. */
  hasPartIn(path: string[]): boolean {
    return this.#containers.has(pathKey(path));
  }
}
