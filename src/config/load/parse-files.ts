import { badInput } from "../../os/errors.ts";
import { Allowance, MAX_DOCUMENTS } from "../documents/limits.ts";
import { diagnostic, type Draft } from "../documents/document.ts";
import { parseDrafts, type Parser } from "../documents/parse.ts";
import { type Diagnostic, InputError } from "../../model/diagnostic.ts";
import { isAge, type Keyring } from "./age.ts";
import { decodeText, type FileReader } from "./read-file.ts";
import { findInputs, type InputFile } from "./find-inputs.ts";
import { Unreadable, unreadableFile } from "./unreadable.ts";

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
