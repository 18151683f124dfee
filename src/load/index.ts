import { diagnostic, type Document, type Draft, idOf, placeOf, positionOf } from "../documents/document.ts";
import { MAX_DOCUMENTS } from "../documents/limits.ts";
import { parseDrafts } from "../documents/parse.ts";
import { readDocument } from "../documents/read-document.ts";
import { type Diagnostic, InputError } from "../model/diagnostic.ts";
import { isAge, Keyring } from "./age.ts";
import { decodeText } from "./decode.ts";
import { findInputs, type Input, realPathOf } from "./find-inputs.ts";
import { asUnreadable, FileReader, Unreadable } from "./read-file.ts";
import { inlineSources, locatingSources, type Source, sourcesOf } from "./sources.ts";

interface Tools {
  reader: FileReader;
  keyring: Keyring;
}

interface ParsedFile {
  input: Input;
  drafts: { draft: Draft; sources: Source[] }[];
  errors: Diagnostic[];
}

interface LoadOptions {
  identities: string[];
  /** Is shown each document first. One that it takes, by returning true, is its own to check. */
  divert?: (draft: Draft, errors: Diagnostic[]) => boolean;
}

/** Reads files, folders and `-`. Throws one InputError with all that is wrong in them. */
export async function loadDocuments(paths: string[], options: LoadOptions): Promise<Document[]> {
  const reader = new FileReader();
  const tools = { reader, keyring: new Keyring(options.identities, reader) };
  const parsed: ParsedFile[] = [];
  for (const input of findInputs(paths)) parsed.push(await parseFile(input, tools));

  const files = withoutSources(parsed);
  if (files.reduce((count, file) => count + file.drafts.length, 0) > MAX_DOCUMENTS)
    throw new InputError([
      { message: `there are more than ${MAX_DOCUMENTS} documents`, hint: "Use fewer, larger modules." },
    ]);

  const documents = new Map<string, Document>();
  for (const file of files) {
    const drafts = file.drafts.filter(({ draft }) => !options.divert?.(draft, file.errors));
    await readFile({ ...file, drafts }, tools, documents);
  }
  const errors = files.flatMap((file) =>
    file.errors.toSorted((a, b) => (a.at?.line ?? 0) - (b.at?.line ?? 0)),
  );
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
  const reader = new FileReader();
  const tools = { reader, keyring: new Keyring(identities, reader) };
  const parsed: ParsedFile[] = [];
  for (const input of findInputs(paths)) parsed.push(await parseFile(input, tools));
  for (const error of parsed.flatMap((file) => file.errors)) errors.push(error);
  return parsed.flatMap(({ drafts }) => drafts.map(({ draft }) => draft));
}

async function parseFile(input: Input, { reader, keyring }: Tools): Promise<ParsedFile> {
  const { file, type, folder } = input;
  const errors: Diagnostic[] = [];
  try {
    const bytes = await bytesOf(input, reader);
    const decrypted = file.endsWith(".age") || isAge(bytes);
    const text = decodeText(decrypted ? await keyring.decrypt(bytes) : bytes);
    // Going on without what a failed command was to print could release modules.
    if (text.trim() === "" && (type === "pipe" || type === "stdin"))
      throw new Unreadable("is empty", "Check the command that feeds it.");
    const drafts = parseDrafts({ text, file, decrypted }, errors);
    return { input, errors, drafts: drafts.map((draft) => ({ draft, sources: sourcesOf(draft, folder) })) };
  } catch (error) {
    const { message, hint, line } = asUnreadable(error);
    return {
      input,
      drafts: [],
      errors: [diagnostic(line ? { file, line } : { file }, `${file} ${message}`, hint)],
    };
  }
}

export async function bytesOf({ file, type, failure }: Input, reader: FileReader): Promise<Buffer> {
  if (failure) throw failure;
  if (type === "stdin") return reader.standardInput();
  return type === "pipe" ? reader.regularOrPipe(file) : reader.regular(file);
}

/** A folder's `daemon.json` is no document if a module names it as a source. */
function withoutSources(files: ParsedFile[]): ParsedFile[] {
  if (!files.some(({ input }) => input.type === "found")) return files;
  const named = new Set<string>();
  for (const { input, drafts } of files)
    for (const { path } of drafts.flatMap(({ sources }) => sources)) {
      const realPath = realPathOf(path);
      if (realPath !== input.realPath) named.add(realPath);
    }
  return files.filter(({ input }) => input.type !== "found" || !named.has(input.realPath));
}

async function readFile(
  { drafts, errors }: ParsedFile,
  tools: Tools,
  documents: Map<string, Document>,
): Promise<void> {
  for (const { draft, sources } of drafts) {
    await inlineSources(sources, tools, errors);
    const document = readDocument(locatingSources(draft, sources), errors);
    if (!document) continue;
    const first = documents.get(idOf(document));
    if (first) errors.push(declaredTwice(first, document));
    else documents.set(idOf(document), document);
  }
}

function declaredTwice(first: Document, second: Document): Diagnostic {
  const name = ["metadata", "name"];
  const message = `${idOf(first)} is declared twice, at ${placeOf(first, name)} and at ${placeOf(second, name)}`;
  return diagnostic(positionOf(second, name), message, "Rename one, or merge them.");
}
