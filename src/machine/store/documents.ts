import type { Files } from "../host/files.ts";
import type { Bytes, Contents } from "#model/bytes.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import { damaged, readSealedText, sealBytes } from "./envelope.ts";
import { listPrivate, syncFolders } from "./private-files.ts";

const PLAIN = `${STATE_FOLDER}/documents`;
const CONFIDENTIAL = `${STATE_FOLDER}/secrets/documents`;

/** A document's file is named by its fingerprint, so it is written before anything refers to it and never changes. */
export function documentFile(
  fingerprint: string,
  json: Bytes,
  { confidential }: { confidential: boolean },
): [string, Contents] {
  return [`${confidential ? CONFIDENTIAL : PLAIN}/${fingerprint}.json`, sealBytes(json)];
}

export function readKeptDocument(files: Files, id: string, fingerprint: string): string {
  const advice = `Restore the file from a backup, or remove it and apply ${id} again from your own copy.`;
  const [plain, confidential] = [`${PLAIN}/${fingerprint}.json`, `${CONFIDENTIAL}/${fingerprint}.json`];
  const json = readSealedText(files, plain, advice) ?? readSealedText(files, confidential, advice);
  if (json === undefined) throw damaged(files, plain, `(the kept ${id}) is missing`, advice);
  return json;
}

/** By fingerprint: the path of each stored document. */
export function storedDocuments(files: Files): Map<string, string> {
  const entries = [PLAIN, CONFIDENTIAL].flatMap((folder) =>
    listPrivate(files, folder).map((name) => [name.replace(/\.json$/, ""), `${folder}/${name}`] as const),
  );
  return new Map(entries);
}

/** A run that was killed may have stored a document, or the first ledger, without syncing it. */
export async function syncDocuments(files: Files): Promise<void> {
  await syncFolders(files, [PLAIN, CONFIDENTIAL]);
}
