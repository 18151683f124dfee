import type { Files } from "../host/files.ts";
import type { GeneratedSecret } from "../../model/generated.ts";
import { STATE_FOLDER } from "../../model/state-folder.ts";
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
