import { inMebibytes } from "../../model/bytes.ts";
import { type Diagnostic, InputError } from "../../model/diagnostic.ts";
import { groupBy } from "../../model/group-by.ts";
import { type Document, idOf, type Mapping } from "./document.ts";
import { MAX_DOCUMENT_BYTES } from "./limits.ts";
import { parseDrafts } from "./parse.ts";
import { readDocument } from "./read-document.ts";
import { asYaml } from "./write.ts";

/** Writes documents that we made, and reads them as `apply` would. Throws if it would refuse them. */
export function readBack(made: readonly Mapping[]): { text: string; documents: Document[] } {
  const text = asYaml(made);
  if (Buffer.byteLength(text) > MAX_DOCUMENT_BYTES) {
    const message = `the output would be larger than ${inMebibytes(MAX_DOCUMENT_BYTES)}, the limit for a file of documents`;
    throw new InputError([{ message, hint: "Give fewer or smaller files." }]);
  }
  const errors: Diagnostic[] = [];
  const drafts = parseDrafts({ text, file: "output", decrypted: false }, errors);
  // Nobody has seen this text, so its line numbers would tell nothing.
  const documents = drafts.flatMap(
    (draft) => readDocument({ ...draft, locate: () => ({ file: "output" }) }, errors) ?? [],
  );
  for (const [id, same] of groupBy(documents, idOf))
    if (same.length > 1)
      errors.push({ message: `${id} would be declared twice`, hint: "Rename one of its sources." });
  if (errors.length > 0) throw invalidOutput(errors);
  return { text, documents };
}

export function invalidOutput(errors: Diagnostic[]): InputError {
  return new InputError(
    errors.map(({ message, hint }) => ({ message: `the output would not be valid: ${message}`, hint })),
  );
}
