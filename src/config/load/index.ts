import { badInput } from "#os/errors.ts";
import { diagnostic, type Document, type Draft, idOf, placeOf, positionOf } from "../documents/document.ts";
import { Allowance, MAX_DOCUMENTS, MAX_ERRORS } from "../documents/limits.ts";
import { parseDrafts, type Parser } from "../documents/parse.ts";
import type { PlacedDoubt } from "../documents/scalars.ts";
import { readDocument } from "../documents/read-document.ts";
import { type Diagnostic, InputError } from "#model/diagnostic.ts";
import { isAge, Keyring } from "./age.ts";
import { findInputs, type InputFile, realPathOf } from "./inputs.ts";
import { decodeText, FileReader } from "./read-file.ts";
import { inlineSources, locatingSources, sourcesOf } from "./sources.ts";
import { isInTree, treesOf, withTrees } from "./trees.ts";
import { Unreadable, unreadableFile } from "./unreadable.ts";
import { type SecretCommand, secretCommandsOf, secretOf } from "../documents/command-secrets.ts";
import type { RunSecretCommand } from "./secret-commands.ts";

interface LoadOptions {
  identities: string[];
  parser?: Parser;
  /** Without it no command is run, and a secret from one has only placeholders. */
  runSecretCommand?: RunSecretCommand;
  /** Sees each document first. If it returns true, it has checked the document itself, and the loader skips it. */
  divert?: (draft: Draft, errors: Diagnostic[]) => boolean;
}

/** Reads files, folders and `-`. Throws one InputError with every error in them. */
export async function loadDocuments(paths: string[], options: LoadOptions): Promise<Document[]> {
  const readers = readersWith(options.identities);
  const files = withoutSources(await parseFiles(paths, { ...readers, parser: options.parser }));
  refuseManyDocuments(files);

  const documents = new Map<string, Document>();
  const commands: SecretCommand[] = [];
  const errors: Diagnostic[] = [];
  for (const file of files) {
    for (const draft of file.drafts) {
      if (errors.length + file.errors.length >= MAX_ERRORS) break;
      if (options.divert?.(draft, file.errors)) continue;
      const sources = sourcesOf(draft, file.input.folder);
      await inlineSources(sources, readers, file.errors);
      const located = locatingSources(draft, sources);
      const whole = await withTrees(located, file.input, readers, file.errors);
      const document = checkDraft(whole, file.errors);
      if (document && sources.length === 0 && whole === located) options.parser?.checked(draft, document);
      const own = document ? secretCommandsOf(document, file.input.folder, file.errors) : [];
      commands.push(...own);
      for (const each of document ? [document, ...own.map((command) => secretOf(command))] : []) {
        const first = documents.get(idOf(each));
        if (first) file.errors.push(declaredTwice(first, each));
        else documents.set(idOf(each), each);
      }
    }
    for (const error of file.errors.toSorted((a, b) => (a.at?.line ?? 0) - (b.at?.line ?? 0)))
      errors.push(error);
  }
  if (errors.length > 0) throw new InputError(errors);
  if (files.every(({ drafts }) => drafts.length === 0) && paths.length > 0) {
    const hint = "In a folder, documents are in files named .yaml, .yml or .json, or one of those and .age.";
    throw badInput(`there are no documents in ${paths.join(", ")}`, hint);
  }
  // One at a time, since each may ask for a PIN.
  for (const command of commands) {
    const secret = secretOf(command, await options.runSecretCommand?.(command));
    documents.set(idOf(secret), secret);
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
  const trees = files.flatMap(({ input, drafts }) =>
    drafts.flatMap((draft) => treesOf(draft, input)).filter((tree) => !isInTree(input, tree)),
  );
  const isSource = (input: InputFile): boolean =>
    named.has(input.realPath) || trees.some((tree) => isInTree(input, tree));
  return files.filter(({ input }) => input.type !== "found" || !isSource(input));
}

function declaredTwice(first: Document, second: Document): Diagnostic {
  const name = ["metadata", "name"];
  const message = `${idOf(first)} is declared twice, at ${placeOf(first, name)} and at ${placeOf(second, name)}`;
  return diagnostic(positionOf(second, name), message, "Rename one, or merge them.");
}

export interface ParsedFile {
  input: InputFile;
  drafts: Draft[];
  errors: Diagnostic[];
}

export interface Readers {
  reader: FileReader;
  /** Absent for other tools' files, which are read as those tools would read them. */
  keyring?: Keyring;
  parser?: Parser;
}

/** Reads files, folders and `-`. Each file keeps its own errors, but passing a limit of the whole run throws at once. */
export async function parseFiles(paths: string[], readers: Readers): Promise<ParsedFile[]> {
  const allowance = new Allowance();
  const files: ParsedFile[] = [];
  for (const input of findInputs(paths)) {
    files.push(await parseFile(input, readers, allowance));
    const { excess } = allowance;
    if (excess) {
      const message = `the documents up to here hold ${excess}, with their aliases expanded`;
      throw new InputError([diagnostic({ file: input.file }, message, "Give fewer, or use fewer aliases.")]);
    }
  }
  return files;
}

export function refuseManyDocuments(files: { drafts: unknown[] }[]): void {
  if (files.reduce((count, { drafts }) => count + drafts.length, 0) <= MAX_DOCUMENTS) return;
  const message = `there are more than ${MAX_DOCUMENTS} documents`;
  throw badInput(message, "Use fewer, larger modules.");
}

async function parseFile(
  input: InputFile,
  { reader, keyring, parser }: Readers,
  allowance: Allowance,
): Promise<ParsedFile> {
  const { file, type } = input;
  const errors: Diagnostic[] = [];
  try {
    const bytes = await reader.documents(input);
    const decrypted = keyring !== undefined && (file.endsWith(".age") || isAge(bytes));
    const text = decodeText(decrypted ? await keyring.decrypt(bytes) : bytes);
    // A failed command prints nothing, and going on without its documents could release modules.
    if ((type === "pipe" || type === "stdin") && text.trim() === "")
      throw new Unreadable("is empty", "Check the command that feeds it.");
    // Files that were joined with `---` each bring their mark, and YAML would take it for part of a key.
    const unmarked = text.replace(/^(---[ \t]*\r?\n)\uFEFF/gm, "$1");
    const source = { text: unmarked, file, decrypted, foreign: keyring === undefined };
    const drafts = parser?.parse(source, errors, allowance) ?? parseDrafts(source, errors, allowance);
    return { input, errors, drafts };
  } catch (error) {
    return { input, drafts: [], errors: [unreadableFile(file, error)] };
  }
}
