import type { Host } from "./host/host.ts";
import { emptyLedger, type Ledger } from "#model/ledger.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import { makePrivateFolder, unusable } from "./store/private-files.ts";
import type { Listener } from "#model/listener.ts";

const KEY_BYTES = 32;

export const DEFAULT_LOCK_WAIT_MS = 60_000;

export function freshLedger(host: Pick<Host, "randomBytes">): Ledger {
  return emptyLedger(Buffer.from(host.randomBytes(KEY_BYTES)).toString("hex"));
}

/** Does the work as the only Lightfoot that is changing this machine. */
export async function withLock<T>(
  host: Host,
  listener: Listener,
  waitMs: number,
  work: () => Promise<T>,
): Promise<T> {
  let unlock: () => void;
  try {
    makePrivateFolder(host.files, STATE_FOLDER);
    unlock = await host.lock(`${STATE_FOLDER}/lock`, waitMs, (holder) =>
      listener.notice(`Waiting for ${holder}, which holds the lock.`),
    );
  } catch (error) {
    throw unusable(host.files, error);
  }
  try {
    host.files.refresh();
    return await work();
  } finally {
    unlock();
  }
}

/** A host whose lock does nothing, for a caller that already holds the real one. */
export function alreadyLocked(host: Host): Host {
  return { ...host, lock: () => Promise.resolve(() => undefined) };
}
