import { fromStored, idOf, storedForm, type Document } from "#config/documents/index.ts";
import { bytesOfText, textOf, type Bytes, type Contents } from "#model/bytes.ts";
import { InputError } from "#model/diagnostic.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import { FLEET_LABEL, REVISION_MARKER } from "#model/machine.ts";
import type { Stored } from "#secrets/index.ts";
import type { Files } from "./host/files.ts";
import { documentFile, readKeptDocument, storedDocuments } from "./store/documents.ts";
import { StoreError } from "./store/private-files.ts";
import { readGenerated } from "./store/secrets.ts";

/** A document, and the fingerprint under which the machine keeps it. */
export interface KeptDocument {
  document: Document;
  fingerprint: string;
  /** Its stored form, if that has been computed. */
  json?: Bytes;
}

/** By `Kind/name`. */
export type Documents = ReadonlyMap<string, KeptDocument>;

/** Fingerprints the documents for keeping. A single machine has no use for a Pool, other than for its vars. */
export function keep(documents: readonly Document[], fingerprint: Fingerprinter): Map<string, KeptDocument> {
  return new Map(
    documents
      .filter((document) => document.kind !== "Pool" || document.settings.vars)
      .map((document) => {
        const json = bytesOfText(storedForm(document));
        return [idOf(document), { document, json, fingerprint: fingerprint.bytes(json) }];
      }),
  );
}

/** Reads the documents that the machine keeps. Those in `loaded` are not read again. */
export function readKept(
  files: Files,
  listed: Iterable<[string, string]>,
  loaded: Documents = new Map(),
): Map<string, KeptDocument> {
  const documents = new Map<string, KeptDocument>();
  for (const [id, fingerprint] of listed) {
    const known = loaded.get(id);
    documents.set(
      id,
      known?.fingerprint === fingerprint
        ? known
        : { document: fromStored(readKeptDocument(files, id, fingerprint)), fingerprint },
    );
  }
  return documents;
}

/** Leaves out those that are damaged or refused, since the command at hand may be about to replace them. */
export function readableKept(files: Files, listed: Iterable<[string, string]>): Documents {
  const read = (entry: [string, string]): [string, KeptDocument][] => {
    try {
      return [...readKept(files, [entry])];
    } catch (error) {
      if (error instanceof StoreError || error instanceof InputError) return [];
      throw error;
    }
  };
  return new Map([...listed].flatMap(read));
}

/** The files to write so that all the documents are stored. */
export function unstoredFiles(files: Files, documents: Documents): [string, Contents][] {
  const stored = storedDocuments(files);
  return [...documents.values()]
    .filter(({ fingerprint }) => !stored.has(fingerprint))
    .map(({ document, fingerprint, json = bytesOfText(storedForm(document)) }) =>
      documentFile(fingerprint, json, document),
    );
}

export function valuesIn(documents: readonly Document[], stored: Stored): string[] {
  const given = documents.flatMap((document) =>
    document.kind === "Secret" ? [...document.data.values()].map(textOf) : [],
  );
  const generated = [...stored.values()].flatMap((record) =>
    record.type === "secret" ? Object.values(record.values) : record.current.key.pem,
  );
  return [...given, ...generated];
}

/** Every secret value that the machine has, old and new, to keep them out of what programs print. */
export function secretValues(files: Files, listed: Iterable<[string, string]>): string[] {
  try {
    const secrets = [...listed]
      .filter(([id]) => id.startsWith("Secret/"))
      .flatMap((entry) => [...readKept(files, [entry]).values()]);
    return valuesIn(
      secrets.map(({ document }) => document),
      readGenerated(files),
    );
  } catch (error) {
    // A damaged file must not stop an undo. The next plan reports it.
    if (error instanceof StoreError) return [];
    throw error;
  }
}

/**
 * The IDs of the documents that a pool sent. They have their secrets written out, so the history holds none of them,
 * and only the pool rolls them back.
 */
export function sentByPool(files: Files, listed: ReadonlyMap<string, string>): Set<string> {
  const marker = `ConfigMap/${REVISION_MARKER}`;
  if (!listed.has(marker)) return new Set();
  const sent = [...readKept(files, listed)].filter(([, { document }]) => document.labels[FLEET_LABEL]);
  return new Set([marker, ...sent.map(([id]) => id)]);
}
