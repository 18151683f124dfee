// The lock that keeps other operators out of a machine. Its file names whoever took it last.
import { writeFileSync } from "node:fs";
import type { Host } from "#machine/host/host.ts";
import { makePrivateFolder, readPrivate, unusable } from "#machine/store/private-files.ts";
import { textOf } from "#model/bytes.ts";
import { Failure } from "#model/diagnostic.ts";
import { STATE_FOLDER } from "#model/paths.ts";

const PATH = `${STATE_FOLDER}/operator.lock`;

/** The kernel frees it when this process ends, which is only after the change that it has begun. */
export async function lockForOperator(
  host: Host,
  { waitMs, operator }: { waitMs: number; operator: string },
): Promise<(() => void) | undefined> {
  const { files } = host;
  let unlock: (() => void) | undefined;
  try {
    makePrivateFolder(files, STATE_FOLDER);
    unlock = await host.lock(PATH, waitMs, () => undefined);
    // In place, since the lock belongs to this very file.
    if (holderOf(host) !== operator) writeFileSync(files.root + files.place(PATH), operator);
    return unlock;
  } catch (error) {
    unlock?.();
    if (error instanceof Failure && error.reason === "Locked") return undefined;
    throw unusable(files, error);
  }
}

export function holderOf({ files }: Host): string {
  const named = readPrivate(files, PATH);
  return named ? textOf(named) : "";
}
