// What a machine keeps for its operators. Revisions hold secret values, so all of it is in the folder of secrets.
import type { Change, EarlierRevision, Memo } from "#fleet/exchange.ts";
import type { Payload } from "#fleet/link.ts";
import type { Files } from "#machine/host/files.ts";
import { damaged, readSealed, seal } from "#machine/store/envelope.ts";
import { listPrivate, writePrivate } from "#machine/store/private-files.ts";
import type { MachineReport } from "#model/machine.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import { sameValue } from "#model/value.ts";

const RECORDS = `${STATE_FOLDER}/secrets/operator.json`;
const REVISIONS = `${STATE_FOLDER}/secrets/revisions`;
const ADVICE =
  "Remove secrets/operator.json there, and apply again. The machine then cannot roll back past now.";

export interface Records extends Pick<MachineReport, "grant" | "soak" | "unwell"> {
  memo: Memo;
  offer?: StoredOffer;
  earlier: EarlierRevision[];
}

export interface StoredOffer {
  id: string;
  /** Absent for a rollback. */
  change?: Change;
  /** The modules that may go without counting as left out. */
  rolledBack?: string[];
}

export function readRecords(files: Files): Records {
  return (readSealed(files, RECORDS, ADVICE) as Records | undefined) ?? { memo: {}, earlier: [] };
}

export function readRevision(files: Files, id: string): Payload {
  const payload = readSealed(files, pathOf(id), ADVICE) as Payload | undefined;
  if (!payload) throw damaged(files, pathOf(id), "is missing", ADVICE);
  return payload;
}

/** Stores those of `revisions` that the records name, and removes the ones that they no longer do. Needs the lock. */
export async function writeRecords(
  files: Files,
  records: Records,
  revisions: readonly Payload[] = [],
): Promise<void> {
  const named = new Set([records.offer, ...records.earlier].flatMap((each) => each?.id ?? []));
  const missing = revisions.filter(({ id }) => named.has(id) && !files.stat(pathOf(id)));
  await writePrivate(files, new Map(missing.map((each) => [pathOf(each.id), seal(JSON.stringify(each))])));
  if (sameValue(records, readRecords(files))) return;
  await writePrivate(files, new Map([[RECORDS, seal(JSON.stringify(records))]]));
  for (const name of listPrivate(files, REVISIONS))
    if (!named.has(name.replace(/\.json$/, ""))) files.remove(`${REVISIONS}/${name}`);
}

function pathOf(id: string): string {
  return `${REVISIONS}/${id}.json`;
}
