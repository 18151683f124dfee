import type { Document } from "../documents/index.ts";
import { InputError, type Diagnostic } from "../model/diagnostic.ts";
import { optionWords, type DocumentOptions } from "./options.ts";

export async function documentsIn(
  paths: string[] | undefined,
  { identity = [] }: DocumentOptions,
): Promise<Document[] | undefined> {
  if (paths === undefined) return undefined;
  const { loadDocuments } = await import("../load/index.ts");
  return loadDocuments(paths, { identities: identity });
}

/** The options that give the same documents again. */
export function documentWords({ file, identity }: DocumentOptions): string[] {
  return optionWords({ "-f": file, "--identity": identity });
}

/** For `--strict`. */
export function refuseWarnings({ warnings }: { warnings: Diagnostic[] }): void {
  if (warnings.length > 0) throw new InputError(warnings);
}
