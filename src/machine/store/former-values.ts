// The values that sensitive entries had before a change that failed or waits. The machine may still have them, so they
// stay hidden.
import type { Files } from "../host/files.ts";
import { parentOf } from "../../model/paths.ts";
import { STATE_FOLDER } from "../../model/state-folder.ts";
import { sameValue } from "../../model/value.ts";
import { readSealed, seal } from "./envelope.ts";
import { syncFolders, writePrivate } from "./private-files.ts";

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
