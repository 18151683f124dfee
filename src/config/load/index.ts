import { badInput } from "../../os/errors.ts";
import { diagnostic, type Document, type Draft, idOf, placeOf, positionOf } from "../documents/document.ts";
import type { PlacedDoubt } from "../documents/scalars.ts";
import { MAX_ERRORS } from "../documents/limits.ts";
import type { Parser } from "../documents/parse.ts";
import { readDocument } from "../documents/read-document.ts";
import { type Diagnostic, InputError } from "../../model/diagnostic.ts";
import { Keyring } from "./age.ts";
import { realPathOf } from "./find-inputs.ts";
import { type ParsedFile, parseFiles, refuseManyDocuments } from "./parse-files.ts";
import { FileReader } from "./read-file.ts";
import { inlineSources, locatingSources, sourcesOf } from "./sources.ts";

interface LoadOptions {
  identities: string[];
  parser?: Parser;
  /** Sees each document first. If it returns true, it has checked the document itself, and the loader skips it. */
  divert?: (draft: Draft, errors: Diagnostic[]) => boolean;
}

/** Reads files, folders and `-`. Throws one InputError with every error in them. */
export async function loadDocuments(paths: string[], options: LoadOptions): Promise<Document[]> {
  const readers = readersWith(options.identities);
  const files = withoutSources(await parseFiles(paths, { ...readers, parser: options.parser }));
  refuseManyDocuments(files);

  const documents = new Map<string, Document>();
  const errors: Diagnostic[] = [];
  for (const file of files) {
    for (const draft of file.drafts) {
      if (errors.length + file.errors.length >= MAX_ERRORS) break;
      if (options.divert?.(draft, file.errors)) continue;
      const sources = sourcesOf(draft, file.input.folder);
      await inlineSources(sources, readers, file.errors);
      const document = checkDraft(locatingSources(draft, sources), file.errors);
      if (document && sources.length === 0) options.parser?.checked(draft, document);
      const first = document && documents.get(idOf(document));
      if (first) file.errors.push(declaredTwice(first, document));
      else if (document) documents.set(idOf(document), document);
    }
    for (const error of file.errors.toSorted((a, b) => (a.at?.line ?? 0) - (b.at?.line ?? 0)))
      errors.push(error);
  }
  if (errors.length > 0) throw new InputError(errors);
  if (files.every(({ drafts }) => drafts.length === 0) && paths.length > 0) {
    const hint = "In a folder, documents are in files named .yaml, .yml or .json, or one of those and .age.";
    throw badInput(`there are no documents in ${paths.join(", ")}`, hint);
  }
  return [...documents.values()];
}

/** Parses the files without checking them, for documents that may be of other tools' kinds. */
export async function loadDrafts(
  paths: string[],
  identities: string[],
  errors: Diagnostic[],
): Promise<Draft[]> {
  const files = await parseFiles(paths, readersWith(identities));
  for (const error of files.flatMap((file) => file.errors)) errors.push(error);
  return files.flatMap(({ drafts }) => drafts);
}

/** A typing mistake causes further errors, so a document that has one is not checked further. */
function checkDraft(draft: Draft, errors: Diagnostic[]): Document | undefined {
  const doubts = draft.doubts?.() ?? [];
  const describe = ({ pointer, message, hint }: PlacedDoubt): Diagnostic =>
    diagnostic(draft.locate(pointer), `this ${message}`, hint);
  const mistakes = doubts.filter(({ isError }) => isError).map(describe);
  errors.push(...mistakes);
  const document = mistakes.length > 0 ? undefined : readDocument(draft, errors);
  return document && doubts.length > 0 ? { ...document, warnings: doubts.map(describe) } : document;
}

function readersWith(identities: string[]): { reader: FileReader; keyring: Keyring } {
  const reader = new FileReader();
  return { reader, keyring: new Keyring(identities, reader) };
}

/** Leaves out a folder's files, such as `daemon.json`, that a module names as a source. */
function withoutSources(files: ParsedFile[]): ParsedFile[] {
  if (!files.some(({ input }) => input.type === "found")) return files;
  const named = new Set<string>();
  for (const { input, drafts } of files)
    for (const { path } of drafts.flatMap((draft) => sourcesOf(draft, input.folder))) {
      const realPath = realPathOf(path);
      if (realPath !== input.realPath) named.add(realPath);
    }
  return files.filter(({ input }) => input.type !== "found" || !named.has(input.realPath));
}

function declaredTwice(first: Document, second: Document): Diagnostic {
  const name = ["metadata", "name"];
  const message = `${idOf(first)} is declared twice, at ${placeOf(first, name)} and at ${placeOf(second, name)}`;
  return diagnostic(positionOf(second, name), message, "Rename one, or merge them.");
}
