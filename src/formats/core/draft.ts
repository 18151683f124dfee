import type { Syntax, Part } from "#model/part.ts";
import type { Value } from "#model/value.ts";
import { firstIndex } from "./collections.ts";
import { FormatError, type Note, type Splice, type TextChange, type Tombstone } from "./document.ts";
import type { LinedDocument } from "./lined-document.ts";
import { startsWith } from "./parts.ts";
import { isEndMark, tombstonesInside } from "./tombstones.ts";

/** A part as it was before we first touched it. */
export interface Original {
  /** After loading from the stored memory, an item's or a line's text is blank, since it may be a secret. */
  part: Part;
  /** Missing where the part was absent. */
  value?: Value;
  /** The value as the file spelled it. */
  source?: string;
  /** Whether we have written over that spelling. */
  overwritten?: true;
}

export interface Parser {
  name: Syntax;
  parse(text: string): LinedDocument;
}

/** A file in the middle of an edit, with all that is needed to undo its edits. */
export class FileDraft {
  text: string;
  document: LinedDocument;
  tombstones: Tombstone[] = [];
  notes = new Map<string, Note>();
  /** By `memoryId`. */
  originals = new Map<string, Original>();
  readonly syntax: Parser;

  constructor(text: string, syntax: Parser, document = syntax.parse(text)) {
    this.text = text;
    this.syntax = syntax;
    this.document = document;
  }

  copy(syntax = this.syntax): FileDraft {
    const copy = new FileDraft(this.text, syntax, syntax === this.syntax ? this.document : undefined);
    copy.tombstones = this.tombstones;
    copy.notes = new Map(this.notes);
    copy.originals = new Map(this.originals);
    return copy;
  }

  /** Makes one change for each job that proposes one. Returns those jobs. */
  changeEach<Job>(jobs: Job[], propose: (job: Job) => ProposedChange | undefined): Job[] {
    const done: Job[] = [];
    for (let waiting = jobs; waiting.length > 0;) {
      const proposals = new Map<ProposedChange, Job>();
      for (const job of waiting) {
        const proposal = propose(job);
        if (proposal) proposals.set(proposal, job);
      }
      const accepted = compatible([...proposals.keys()]);
      this.#apply([...accepted]);
      waiting = [];
      for (const [proposal, job] of proposals) (accepted.has(proposal) ? done : waiting).push(job);
    }
    return done;
  }

  /** Asks each job again until it proposes nothing. */
  exhaust<Job>(jobs: Job[], propose: (job: Job) => ProposedChange | undefined): void {
    for (let active = jobs; active.length > 0;) {
      const before = this.text;
      active = this.changeEach(active, propose);
      if (active.length > 0 && this.text === before) throw new FormatError("the edit would have no effect");
    }
  }

  note(note: Note): void {
    const id = JSON.stringify([note.kind, note.path, note.member]);
    if (!this.notes.has(id)) this.notes.set(id, { format: this.syntax.name, ...note });
  }

  #apply(proposals: ProposedChange[]): void {
    if (proposals.every(({ splices }) => splices.length === 0)) return;
    ({ text: this.text, tombstones: this.tombstones } = spliced(this.text, this.tombstones, proposals));
    for (const note of proposals.flatMap((proposal) => proposal.notes ?? [])) this.note(note);
    try {
      this.document = this.syntax.parse(this.text);
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      throw new FormatError(`the file would not parse after the edit: ${error.message}`);
    }
  }
}

/** A change and, if the removed text needs a tombstone, the part that owns it. */
interface ProposedChange extends TextChange {
  owner?: { id: string; path: string[] } | undefined;
}

/** The proposals that can be applied together. The first is always among them. */
function compatible(proposals: ProposedChange[]): Set<ProposedChange> {
  const locks = new Set<string | undefined>();
  const unlocked = proposals.filter(
    ({ lock }) => lock === undefined || (!locks.has(lock) && locks.add(lock)),
  );
  const accepted = new Set(unlocked);
  const placed = unlocked
    .flatMap((proposal, turn) => proposal.splices.map((splice) => ({ splice, proposal, turn })))
    .toSorted((a, b) => a.splice.start - b.splice.start || a.splice.end - b.splice.end);
  let last: (typeof placed)[number] | undefined;
  for (const next of placed) {
    if (!accepted.has(next.proposal)) continue;
    if (last && last.proposal !== next.proposal && accepted.has(last.proposal)) {
      const { group } = last.proposal;
      const areGrouped = group !== undefined && group === next.proposal.group;
      if (collide(last.splice, next.splice, { areGrouped })) {
        accepted.delete(last.turn < next.turn ? next.proposal : last.proposal);
      }
    }
    if (accepted.has(next.proposal)) last = next;
  }
  return accepted;
}

function collide(first: Splice, second: Splice, { areGrouped }: { areGrouped: boolean }): boolean {
  if (first.end !== second.start) return first.end > second.start;
  const insertions = Number(first.start === first.end) + Number(second.start === second.end);
  return insertions === 1 || (insertions === 2 && !areGrouped);
}

/** Applies the splices, moves the tombstones along with the text around them, and adds the new ones. */
export function spliced(
  text: string,
  tombstones: readonly Tombstone[],
  proposals: ProposedChange[],
): { text: string; tombstones: Tombstone[] } {
  const ranks = new Map(tombstones.map((tombstone, index) => [tombstone, index + 0.5]));
  const events = [
    ...tombstones.map((tombstone, index) => ({ at: tombstone.at, rank: index + 0.5, tombstone })),
    ...proposals.flatMap((proposal) =>
      proposal.splices.map((splice) => ({
        at: splice.start,
        rank: splice.restores ? (ranks.get(splice.restores) ?? 0) : rankAmong(tombstones, splice),
        splice,
        created: tombstoneFor(text, tombstones, proposal, splice),
      })),
    ),
  ].toSorted((a, b) => a.at - b.at || a.rank - b.rank);
  const reinserted = new Set(proposals.flatMap(({ splices }) => splices.map((splice) => splice.restores)));
  const result = { text: "", tombstones: [] as Tombstone[] };
  let copied = 0;
  for (const event of events) {
    result.text += text.slice(copied, Math.max(copied, event.at));
    copied = Math.max(copied, "splice" in event ? event.splice.end : event.at);
    const tombstone = "splice" in event ? event.created : event.tombstone;
    if (tombstone && !reinserted.has(tombstone))
      result.tombstones.push({ ...tombstone, at: result.text.length });
    if ("splice" in event) result.text += event.splice.text;
  }
  result.text += text.slice(copied);
  return result;
}

/** How many tombstones come before the splice. */
function rankAmong(tombstones: readonly Tombstone[], { start, end, past }: Splice): number {
  const first = firstIndex(tombstones, (tombstone) => tombstone.at >= start);
  let rank = firstIndex(tombstones, (tombstone) => tombstone.at > start);
  if (end > start) return rank;
  while (rank > first && !(past && startsWith(tombstones[rank - 1]?.path ?? [], past))) rank--;
  const next = tombstones[rank];
  return next?.at === start && isEndMark(next) ? rank + 1 : rank;
}

function tombstoneFor(
  text: string,
  tombstones: readonly Tombstone[],
  by: ProposedChange,
  splice: Splice,
): Tombstone | undefined {
  if (!splice.keep) return undefined;
  const whole = { start: by.splices[0]?.start ?? 0, end: by.splices.at(-1)?.end ?? 0 };
  const inner = splice.keep === "frame" ? tombstonesInside(tombstones, whole) : [];
  const owners = [...(by.owner ? [by.owner.id] : []), ...inner.flatMap((tombstone) => tombstone.owners)];
  if (owners.length === 0) return undefined;
  const saved = splice.saved ?? { text: text.slice(splice.start, splice.end) };
  return { at: 0, ...saved, owners, path: by.owner?.path ?? inner[0]?.path ?? [] };
}
