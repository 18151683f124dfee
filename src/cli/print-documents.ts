import { hostname } from "node:os";
import type { Document, Mapping } from "../documents/document.ts";
import { inMebibytes } from "../documents/limits.ts";
import { parseDrafts } from "../documents/parse.ts";
import { readDocument } from "../documents/read-document.ts";
import { asYaml } from "../documents/write.ts";
import { validate } from "../engine/validate.ts";
import { MAX_FILE_BYTES } from "../model/bytes.ts";
import { type Diagnostic, InputError } from "../model/diagnostic.ts";
import { groupBy } from "../model/group-by.ts";
import { diagnosticLines } from "../report/diagnostics.ts";
import { print, styleFor } from "./terminal.ts";

/** Prints documents that we made, once they have been read back as `apply` would read them. */
export function printDocuments(documents: Mapping[], warnings: Diagnostic[]): void {
  const text = asYaml(documents);
  if (Buffer.byteLength(text) > MAX_FILE_BYTES) {
    const message = `the output would be larger than ${inMebibytes(MAX_FILE_BYTES)}, the limit for a file of documents`;
    throw new InputError([{ message, hint: "Give fewer or smaller files." }]);
  }
  const errors = errorsIn(text);
  if (errors.length > 0)
    throw new InputError(
      errors.map(({ message, hint }) => ({ message: `the output would not be valid: ${message}`, hint })),
    );
  const lines = warnings.flatMap((warning) => diagnosticLines(warning, "warning", styleFor(process.stderr)));
  if (lines.length > 0) process.stderr.write(`${lines.join("\n")}\n`);
  print(text);
}

function errorsIn(text: string): Diagnostic[] {
  const errors: Diagnostic[] = [];
  const drafts = parseDrafts({ text, file: "output", decrypted: false }, errors);
  const documents = drafts.flatMap((draft) => readDocument(draft, errors) ?? []);
  for (const [id, same] of groupBy(documents, ({ kind, name }) => `${kind}/${name}`))
    if (same.length > 1)
      errors.push({ message: `${id} would be declared twice`, hint: "Rename one of its sources." });
  if (errors.length > 0) return errors;
  // Modules with other labels may be meant for other machines, and so are free to differ.
  const modules = documents.filter(({ kind }) => kind === "Module");
  return [...groupBy(modules, ({ labels }) => JSON.stringify(labels)).values()].flatMap(conflictsIn);
}

function conflictsIn(modules: Document[]): Diagnostic[] {
  try {
    validate(modules, hostname());
    return [];
  } catch (error) {
    if (error instanceof InputError) return error.diagnostics;
    throw error;
  }
}
