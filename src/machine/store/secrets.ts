import type { GeneratedSecret } from "#model/generated.ts";
import { parentOf, STATE_FOLDER } from "#model/paths.ts";
import { sameValue } from "#model/value.ts";
import type { Files } from "../host/files.ts";
import { readSealed, seal } from "./envelope.ts";
import { listPrivate, syncFolders, writePrivate } from "./private-files.ts";

const GENERATED = `${STATE_FOLDER}/secrets/generated`;
const ADVICE = "Restore it from a backup. Or remove it, and make a new secret with lightfoot secret rotate.";

const pathOf = (name: string): string => `${GENERATED}/${name}.json`;

export function readGenerated(files: Files): Map<string, GeneratedSecret> {
  const records = listPrivate(files, GENERATED).flatMap(
    (file) => (readSealed(files, `${GENERATED}/${file}`, ADVICE) as GeneratedSecret | undefined) ?? [],
  );
  return new Map(records.map((record) => [record.name, record]));
}

/** One file a secret, so a key and its certificate are stored together or not at all. */
export async function writeGenerated(files: Files, record: GeneratedSecret): Promise<void> {
  await writePrivate(files, new Map([[pathOf(record.name), seal(JSON.stringify(record))]]));
}

/** A run that was killed may have stored a key without syncing it, and none may be used until it is durable. */
export async function syncGenerated(files: Files): Promise<void> {
  await syncFolders(files, [GENERATED]);
}

export async function deleteGenerated(files: Files, name: string): Promise<void> {
  files.remove(pathOf(name));
  await syncGenerated(files);
}

// The values that sensitive entries had before a change that failed or waits. The machine may still have them, so they
// stay hidden.

const PATH = `${STATE_FOLDER}/secrets/former-values.json`;

/** By module. */
type FormerValues = Record<string, string[]>;

export function readFormerValues(files: Files): FormerValues {
  return (readSealed(files, PATH, "Remove it.") as FormerValues | undefined) ?? {};
}

export async function writeFormerValues(files: Files, values: FormerValues): Promise<void> {
  if (sameValue(values, readFormerValues(files))) return;
  if (Object.keys(values).length > 0)
    return writePrivate(files, new Map([[PATH, seal(JSON.stringify(values))]]));
  files.remove(PATH);
  await syncFolders(files, [parentOf(PATH)]);
}
