// The revision that a canary had before, which it keeps so that a failed soak can go back.
import { fromStored, storedForm } from "../../../config/documents/index.ts";
import { readKept, sentByPool } from "../../../machine/kept.ts";
import type { Files } from "../../../machine/host/files.ts";
import { REVISION_MARKER, type Expiry } from "../../../model/machine.ts";
import { STATE_FOLDER } from "../../../model/state-folder.ts";
import { readSealed, seal } from "../../../machine/store/envelope.ts";
import { readLedger } from "../../../machine/store/ledger.ts";
import { syncFolders, writePrivate } from "../../../machine/store/private-files.ts";
import { markerIn, type Offer } from "./revision.ts";

/** Its modules have their secrets written out. */
const FOLDER = `${STATE_FOLDER}/secrets`;
const FILE = `${FOLDER}/previous-revision.json`;
const ADVICE = "Remove the file. This machine then cannot go back by itself if its soak fails.";

type Stored = Omit<Offer, "documents"> & { documents: string[] };

/** One that is kept already stays, since what the machine has now is then not proven. */
export async function keepPrevious(files: Files, certificate: Expiry | undefined): Promise<void> {
  const listed = readLedger(files)?.documents;
  if (!listed || files.stat(FILE)) return;
  const sent = sentByPool(files, listed).add(`Secret/${REVISION_MARKER}`);
  const kept = readKept(
    files,
    [...listed].filter(([id]) => sent.has(id)),
  );
  const documents = Array.from(kept.values(), ({ document }) => document);
  const id = markerIn(documents).get("id");
  if (id === undefined) return;
  const stored: Stored = { id, certificate, documents: documents.map(storedForm) };
  await writePrivate(files, new Map([[FILE, seal(JSON.stringify(stored))]]));
}

export function readPrevious(files: Files): Offer | undefined {
  const stored = readSealed(files, FILE, ADVICE) as Stored | undefined;
  return stored && { ...stored, documents: stored.documents.map(fromStored) };
}

export async function forgetPrevious(files: Files): Promise<void> {
  if (!files.stat(FILE)) return;
  files.remove(FILE);
  await syncFolders(files, [FOLDER]);
}
