// Which rollout was the last, as far as the machines can tell. A rollback takes back that one.
import { idOf, storedForm, type Document } from "#config/documents/index.ts";
import type { Change, Offering } from "#fleet/exchange.ts";
import { publicDigest } from "#model/fingerprint.ts";
import { sameValue } from "#model/value.ts";
import { badInput } from "#os/errors.ts";
import type { Peer } from "./peer.ts";

/** Every machine is told this, so no secret goes into it. */
export function digestOfSite(documents: readonly Document[]): string {
  const texts = documents.map((each) => (each.confidential ? idOf(each) : storedForm(each)));
  return publicDigest(texts.toSorted()).slice(0, 16);
}

function lastChangeOf({ sight }: Peer): Change | undefined {
  return sight?.awaited ?? sight?.earlier[0]?.replacedBy;
}

function latestChange(peers: readonly Peer[]): Change | undefined {
  return peers.flatMap((peer) => lastChangeOf(peer) ?? []).toSorted((a, b) => b.at - a.at)[0];
}

/** A new one comes after the last, whatever the operators' clocks say. */
export function nextChange(peers: readonly Peer[], digest = ""): Change {
  return { digest, at: Math.max(Date.now(), (latestChange(peers)?.at ?? 0) + 1) };
}

/** The same documents again go on with their rollout, as after a kill or a `--limit`. So does a command with none. */
export function continuedChange(peers: readonly Peer[], digest: string | undefined): Change | undefined {
  const latest = latestChange(peers);
  return digest === undefined || latest?.digest === digest ? latest : undefined;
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
  const latest = latestChange(peers);
  const targetOf = ({ sight }: Peer): string | undefined =>
    sameValue(sight?.earlier[0]?.replacedBy, latest) ? sight?.earlier[0]?.id : undefined;
  if (
    !peers.some((peer) => targetOf(peer) !== undefined || (latest && sameValue(peer.sight?.awaited, latest)))
  )
    throw badInput("the machines have no earlier revision to go back to", "Apply the earlier documents.");
  return (peer) => {
    const id = targetOf(peer);
    return id === undefined ? { type: "kept" } : { type: "earlier", id };
  };
}
