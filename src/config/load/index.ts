import { diagnostic, type Document, type Draft, idOf, placeOf, positionOf } from "../documents/document.ts";
import type { Placed } from "../documents/doubts.ts";
import { MAX_ERRORS } from "../documents/limits.ts";
import { readDocument } from "../documents/read-document.ts";
import { type Diagnostic, InputError } from "../../model/diagnostic.ts";
import { Keyring } from "./age.ts";
import { realPathOf } from "./find-inputs.ts";
import { type ParsedFile, parseFiles, refuseManyDocuments, type Tools } from "./parse-files.ts";
import { FileReader } from "./read-file.ts";
import { inlineSources, locatingSources, sourcesOf } from "./sources.ts";

interface LoadOptions {
  identities: string[];
  /** Is shown each document first. One that it takes, by returning true, is its own to check. */
  divert?: (draft: Draft, errors: Diagnostic[]) => boolean;
}

/** Reads files, folders and `-`. Throws one InputError with all that is wrong in them. */
export async function loadDocuments(paths: string[], options: LoadOptions): Promise<Document[]> {
  const tools = toolsWith(options.identities);
  const files = withoutSources(await parseFiles(paths, tools));
  refuseManyDocuments(files);

  const documents = new Map<string, Document>();
  const errors: Diagnostic[] = [];
  for (const file of files) {
    for (const draft of file.drafts) {
      if (errors.length + file.errors.length >= MAX_ERRORS) break;
      if (options.divert?.(draft, file.errors)) continue;
      const sources = sourcesOf(draft, file.input.folder);
      await inlineSources(sources, tools, file.errors);
      const document = readTyped(locatingSources(draft, sources), file.errors);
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
    throw new InputError([{ message: `there are no documents in ${paths.join(", ")}`, hint }]);
  }
  return [...documents.values()];
}

/** The same files, parsed and not checked, for documents that need not be ours. */
export async function loadDrafts(
  paths: string[],
  identities: string[],
  errors: Diagnostic[],
): Promise<Draft[]> {
  const files = await parseFiles(paths, toolsWith(identities));
  for (const error of files.flatMap((file) => file.errors)) errors.push(error);
  return files.flatMap(({ drafts }) => drafts);
}

/** A slip of typing is the cause of the errors that follow from it, so it is told alone. */
function readTyped(draft: Draft, errors: Diagnostic[]): Document | undefined {
  const doubts = draft.doubts?.() ?? [];
  const told = ({ pointer, message, hint }: Placed): Diagnostic =>
    diagnostic(draft.locate(pointer), `this ${message}`, hint);
  const slips = doubts.filter(({ isError }) => isError).map(told);
  errors.push(...slips);
  const document = slips.length > 0 ? undefined : readDocument(draft, errors);
  return document && doubts.length > 0 ? { ...document, warnings: doubts.map(told) } : document;
}

function toolsWith(identities: string[]): Required<Tools> {
  const reader = new FileReader();
  return { reader, keyring: new Keyring(identities, reader) };
}

/** A folder's `daemon.json` is no document if a module names it as a source. */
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
