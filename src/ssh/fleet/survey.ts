// Looks at the machines, and for a change takes their locks, so that only one operator hands out a fleet's budget.
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "#model/diagnostic.ts";
import { listed } from "#model/wording.ts";
import { backoffMs } from "#os/daemon/waiting.ts";
import { MAX_OPEN, type Watcher } from "./connections.ts";
import type { Peer } from "./peer.ts";

/** A session that has just ended frees its lock a moment later. */
const BRIEF_WAIT_MS = 500;
/** With more than one, a lock is still held while one of them reboots. */
const KEEPERS = 3;

/** The machines whose locks we hold to the end, however large the fleet. Every operator picks the same ones. */
export function keepersAmong(peers: readonly Peer[]): Peer[] {
  return peers.filter(({ sight, trouble }) => sight && !trouble).slice(0, KEEPERS);
}

export async function forEach(
  peers: readonly Peer[],
  what: string,
  watcher: Watcher,
  work: (peer: Peer) => Promise<unknown>,
): Promise<void> {
  let done = 0;
  watcher.tally(done, peers.length, what);
  await Promise.all(peers.map((peer) => work(peer).then(() => watcher.tally(++done, peers.length, what))));
}

export function lookAt(peers: readonly Peer[], watcher: Watcher): Promise<void> {
  return forEach(peers, "reached", watcher, (peer) => peer.attempt("looking", () => peer.look({})));
}

/**
 * Takes the first machine's lock, and then all the others. If one is busy it gives them all back, and waits for that one,
 * so two operators never wait for each other. Resolves to whether it had to, since they may then have changed things.
 */
export async function lockAll(peers: readonly Peer[], waitMs: number, watcher: Watcher): Promise<boolean> {
  const deadline = performance.now() + waitMs;
  const isFree = async (peer: Peer, patienceMs: number): Promise<boolean> => {
    const look = { waitMs: patienceMs, withHealth: !peer.isChosen };
    return (await peer.attempt("looking", () => peer.look(look))) ?? true;
  };
  // Logging in takes longest, and needs no lock.
  for (const peer of peers.slice(0, MAX_OPEN)) void peer.attempt("connecting", () => Promise.resolve());
  for (const peer of peers.slice(0, KEEPERS)) peer.connection.isPinned = true;

  for (let awaited: Peer | undefined, tries = 0; ; tries++) {
    const busy: Peer[] = [];
    const taken = new Set<Peer>();
    for (const peer of awaited ? [awaited] : peers) {
      taken.add(peer);
      if (!(await isFree(peer, awaited ? Math.max(deadline - performance.now(), 0) : BRIEF_WAIT_MS)))
        busy.push(peer);
      if (!peer.trouble) break;
    }
    const rest = busy.length > 0 ? [] : peers.filter((peer) => !taken.has(peer));
    await forEach(
      rest,
      "reached",
      watcher,
      async (peer) => (await isFree(peer, BRIEF_WAIT_MS)) || busy.push(peer),
    );
    if (busy.length === 0) return tries > 0;

    const holders = [...new Set(busy.map(({ holder }) => holder || "unknown"))];
    const what = `${listed(busy.map(({ name }) => name))} ${busy.length > 1 ? "are" : "is"} busy with another operator's command, or with a change that an earlier one began (${listed(holders)})`;
    if (performance.now() >= deadline)
      throw new Failure("Locked", `${what}; try again when that has finished, or with a longer --lock-wait`);
    if (tries === 0) watcher.event(undefined, `Waiting, since ${what}.`);
    await Promise.all(peers.filter(({ connection }) => connection.isLocked).map(unlock));
    if (tries > 0) await sleep(backoffMs(tries, 200, 2000));
    [awaited] = busy;
  }
}

function unlock(peer: Peer): Promise<unknown> {
  peer.connection.isLocked = false;
  return peer.attempt("waiting", () => peer.connection.ask("unlock", {}));
}
