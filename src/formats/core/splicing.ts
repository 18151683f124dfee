import { startsWith } from "../parts.ts";
import { firstIndex } from "./collections.ts";
import type { Change, Grave, Splice } from "./document.ts";
import { gravesInside, isEndMark } from "./graves.ts";

/** A change and, if the text that it removes is to be kept, the part that it is kept for. */
export interface Proposal extends Change {
  buries?: { id: string; path: string[] } | undefined;
}

/** The proposals that can be applied together. The first is always among them. */
export function compatible(proposals: Proposal[]): Set<Proposal> {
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
      if (collide(last.splice, next.splice, group !== undefined && group === next.proposal.group)) {
        accepted.delete(last.turn < next.turn ? next.proposal : last.proposal);
      }
    }
    if (accepted.has(next.proposal)) last = next;
  }
  return accepted;
}

function collide(first: Splice, second: Splice, areGrouped: boolean): boolean {
  if (first.end !== second.start) return first.end > second.start;
  const insertions = Number(first.start === first.end) + Number(second.start === second.end);
  return insertions === 1 || (insertions === 2 && !areGrouped);
}

/** Applies the splices, moves the graves with the text around them, and digs the new ones. */
export function spliced(
  text: string,
  graves: readonly Grave[],
  proposals: Proposal[],
): { text: string; graves: Grave[] } {
  const ranks = new Map(graves.map((grave, index) => [grave, index + 0.5]));
  const events = [
    ...graves.map((grave, index) => ({ at: grave.at, rank: index + 0.5, grave })),
    ...proposals.flatMap((proposal) =>
      proposal.splices.map((splice) => ({
        at: splice.start,
        rank: splice.revives ? (ranks.get(splice.revives) ?? 0) : rankAmong(graves, splice),
        splice,
        dug: graveFor(text, graves, proposal, splice),
      })),
    ),
  ].toSorted((a, b) => a.at - b.at || a.rank - b.rank);
  const revived = new Set(proposals.flatMap(({ splices }) => splices.map((splice) => splice.revives)));
  const result = { text: "", graves: [] as Grave[] };
  let copied = 0;
  for (const event of events) {
    result.text += text.slice(copied, Math.max(copied, event.at));
    copied = Math.max(copied, "splice" in event ? event.splice.end : event.at);
    const grave = "splice" in event ? event.dug : event.grave;
    if (grave && !revived.has(grave)) result.graves.push({ ...grave, at: result.text.length });
    if ("splice" in event) result.text += event.splice.text;
  }
  result.text += text.slice(copied);
  return result;
}

/** How many graves come before the splice. */
function rankAmong(graves: readonly Grave[], { start, end, past }: Splice): number {
  const first = firstIndex(graves, (grave) => grave.at >= start);
  let rank = firstIndex(graves, (grave) => grave.at > start);
  if (end > start) return rank;
  while (rank > first && !(past && startsWith(graves[rank - 1]?.path ?? [], past))) rank--;
  const next = graves[rank];
  return next?.at === start && isEndMark(next) ? rank + 1 : rank;
}

function graveFor(text: string, graves: readonly Grave[], by: Proposal, splice: Splice): Grave | undefined {
  if (!splice.keep) return undefined;
  const whole = { start: by.splices[0]?.start ?? 0, end: by.splices.at(-1)?.end ?? 0 };
  const inner = splice.keep === "frame" ? gravesInside(graves, whole) : [];
  const owners = [...(by.buries ? [by.buries.id] : []), ...inner.flatMap((grave) => grave.owners)];
  if (owners.length === 0) return undefined;
  const kept = splice.kept ?? { text: text.slice(splice.start, splice.end) };
  return { at: 0, ...kept, owners, path: by.buries?.path ?? inner[0]?.path ?? [] };
}
