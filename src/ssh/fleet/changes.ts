// Which rollout was the last, as far as the machines can tell. A rollback takes back that one.
import { idOf, storedForm, type Document } from "#config/documents/index.ts";
import type { Change, Offering } from "#fleet/exchange.ts";
import { DAY_MS } from "#model/duration.ts";
import { publicDigest } from "#model/fingerprint.ts";
import { badInput } from "#os/errors.ts";
import type { Peer } from "./peer.ts";

/** Every machine is told this, so no secret goes into it. */
export function digestOfSite(documents: readonly Document[]): string {
  const texts = documents.map((each) => (each.confidential ? idOf(each) : storedForm(each)));
  return publicDigest(texts.toSorted()).slice(0, 16);
}

/** The latest first. */
function changesOf({ sight }: Peer): Change[] {
  return [sight?.awaited ?? [], sight?.earlier.map(({ replacedBy }) => replacedBy) ?? []].flat();
}

function latestOf(changes: readonly Change[]): Change | undefined {
  return changes.toSorted((a, b) => b.at - a.at)[0];
}

/** A new one comes after the last, even if operators' clocks differ. A time that is days ahead is not believed. */
export function nextChange(peers: readonly Peer[], digest: string): Change {
  const now = Date.now();
  const latest = latestOf(peers.flatMap(changesOf).filter(({ at }) => at < now + DAY_MS));
  return { digest, at: Math.max(now, (latest?.at ?? 0) + 1) };
}

/**
 * The machines of the last rollout. After a kill or with `--limit` that is several commands with the same documents. It
 * began after the last change with others, and after the earlier change of any machine that has changed twice.
 */
function lastRolledOutTo(peers: readonly Peer[]): Set<Peer> {
  const digest = latestOf(peers.flatMap(changesOf))?.digest;
  const earlier = peers.flatMap((peer) =>
    changesOf(peer).filter((each, index) => index > 0 || each.digest !== digest),
  );
  const began = latestOf(earlier)?.at ?? 0;
  return new Set(peers.filter((peer) => (changesOf(peer)[0]?.at ?? 0) > began));
}

/** What each machine goes back to. One that the last rollout did not change only drops its offer. */
export function rollbackOfferings(
  peers: readonly Peer[],
  entry: number | undefined,
): (peer: Peer) => Offering {
  if (entry !== undefined) {
    // A revision was in effect from after the entry of the one before it.
    const wanted = peers[0]?.sight?.earlier.findLast((each) => each.entry >= entry);
    const isBefore = wanted === peers[0]?.sight?.earlier.at(-1) && wanted?.entry !== entry;
    const id = isBefore ? undefined : wanted?.id;
    if (id !== undefined) return () => ({ type: "earlier", id });
    const entries =
      peers[0]?.sight?.earlier.flatMap((each) => (each.id === undefined ? [] : each.entry)) ?? [];
    throw badInput(
      `the machine keeps no earlier revision for entry ${entry}`,
      entries.length > 0 ? `It can go back to ${entries.join(", ")}.` : "Apply the earlier documents.",
    );
  }
  const last = lastRolledOutTo(peers);
  const targetOf = (peer: Peer): string | undefined =>
    last.has(peer) && !peer.sight?.awaited ? peer.sight?.earlier[0]?.id : undefined;
  if (![...last].some((peer) => targetOf(peer) !== undefined || peer.sight?.awaited))
    throw badInput("the machines have no earlier revision to go back to", "Apply the earlier documents.");
  return (peer) => {
    const id = targetOf(peer);
    return id === undefined ? { type: "kept" } : { type: "earlier", id };
  };
}
