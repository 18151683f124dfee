import type { Files } from "../host/files.ts";
import type { Ledger } from "#model/ledger.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import { damaged, readSealed, seal } from "./envelope.ts";
import { listPrivate, writePrivate } from "./private-files.ts";

const LEDGER = `${STATE_FOLDER}/ledger.json`;

/** One of them changes whenever a run opens or closes an intent. */
export const STATE_FILES = [LEDGER, `${STATE_FOLDER}/intent.json`];

/** These are written only after the first ledger, so if one exists the ledger must too. */
const LATER_ENTRIES = new Set(["intent.json", "documents", "originals", "history"]);

type StoredLedger = {
  [Field in keyof Ledger]: Ledger[Field] extends ReadonlyMap<string, infer Item>
    ? Record<string, Item>
    : Ledger[Field] extends Set<string>
      ? string[]
      : Ledger[Field];
};

/** Undefined on a machine that we have never changed. */
export function readLedger(files: Files): Ledger | undefined {
  const later = listPrivate(files, STATE_FOLDER).some((name) => LATER_ENTRIES.has(name));
  const stored = readSealed(files, LEDGER) as StoredLedger | undefined;
  if (stored === undefined && later) throw damaged(files, LEDGER, "is missing");
  return (
    stored && {
      ...stored,
      documents: new Map(Object.entries(stored.documents)),
      modules: new Map(Object.entries(stored.modules)),
      heldBack: new Map(Object.entries({ ...stored.heldBack })),
      claims: new Map(Object.entries(stored.claims)) as Ledger["claims"],
      shared: new Map(Object.entries(stored.shared)),
      folders: new Set(stored.folders),
      volumes: new Map(Object.entries(stored.volumes ?? {})),
      consumers: new Map(Object.entries(stored.consumers)) as Ledger["consumers"],
    }
  );
}

export async function writeLedger(files: Files, ledger: Ledger): Promise<void> {
  const stored: StoredLedger = {
    ...ledger,
    documents: Object.fromEntries(ledger.documents),
    modules: Object.fromEntries(ledger.modules),
    heldBack: Object.fromEntries(ledger.heldBack),
    claims: Object.fromEntries(ledger.claims),
    shared: Object.fromEntries(ledger.shared),
    folders: [...ledger.folders],
    volumes: Object.fromEntries(ledger.volumes),
    consumers: Object.fromEntries(ledger.consumers),
  };
  await writePrivate(files, new Map([[LEDGER, seal(JSON.stringify(stored))]]));
}

/** Differs once a run has opened or closed an intent, so a reader with no lock can tell that it must look again. */
export function stateMark(files: Files): string {
  return STATE_FILES.map((path) => files.stat(path)?.changedMs).join();
}
