import type { Files } from "../host/files.ts";
import type { Ledger } from "#model/ledger.ts";
import { parentOf } from "#model/paths.ts";
import { storedDocuments } from "./documents.ts";
import { pruneHistory, readHistory } from "./history.ts";
import { intentFiles } from "./intent.ts";
import { unusedOriginals } from "./originals.ts";
import { StoreError, syncFolders } from "./private-files.ts";

/** Removes what the ledger no longer refers to. The intent's files go last, so after a crash this runs again. */
export async function tidyStore(files: Files, ledger: Ledger): Promise<void> {
  pruneHistory(files);
  for (const paths of [
    [...unusedOriginals(files, ledger), ...unusedDocuments(files, ledger)],
    intentFiles(files),
  ]) {
    for (const path of paths) files.remove(path);
    if (paths.length > 0) await syncFolders(files, paths.map(parentOf));
  }
}

function unusedDocuments(files: Files, ledger: Ledger): string[] {
  const unused = storedDocuments(files);
  for (const fingerprint of ledger.documents.values()) unused.delete(fingerprint);
  try {
    for (const { documents } of unused.size > 0 ? readHistory(files, ledger.sequence) : []) {
      for (const fingerprint of Object.values(documents)) unused.delete(fingerprint);
    }
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    // A damaged entry may refer to any of the plain ones, but a replaced secret must still go.
    return [...unused.values()].filter((path) => path.includes("/secrets/"));
  }
  return [...unused.values()];
}
