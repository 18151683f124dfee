import type { Document } from "../../config/documents/index.ts";
import { requireModule } from "../../config/documents/document.ts";
import type { Parser } from "../../config/documents/parse.ts";
import { InputError, type Diagnostic } from "../../model/diagnostic.ts";
import { optionWords, type DocumentOptions } from "./options.ts";

export async function documentsIn(
  paths: string[] | undefined,
  { identity = [], prune }: DocumentOptions & { prune?: boolean },
  parser?: Parser,
): Promise<Document[] | undefined> {
  if (paths === undefined) return undefined;
  const { loadDocuments } = await import("../../config/load/index.ts");
  const documents = await loadDocuments(paths, { identities: identity, parser });
  if (prune) requireModule(documents);
  return documents;
}

/** The options that give the same documents again. */
export function documentWords({ file, identity }: DocumentOptions): string[] {
  return optionWords({ "-f": file, "--identity": identity });
}

/** For `--strict`. */
export function refuseWarnings({ warnings }: { warnings: Diagnostic[] }): void {
  if (warnings.length > 0) throw new InputError(warnings);
}
