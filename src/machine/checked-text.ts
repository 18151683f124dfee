import type { Mapping } from "../config/documents/document.ts";
import { invalidOutput, readBack } from "../config/documents/write.ts";
import { InputError } from "../model/diagnostic.ts";
import { groupBy } from "../model/group-by.ts";
import { canonicalJson } from "../model/value.ts";
import { validate } from "./validate.ts";

/** The text of documents that we made. Throws unless they are valid, and free of conflicts. */
export function checkedText(made: readonly Mapping[], hostname: string): string {
  const { text, documents } = readBack(made);
  const modules = documents.filter(({ kind }) => kind === "Module");
  try {
    // Modules with other labels may be meant for other machines, and so are free to differ.
    for (const alike of groupBy(modules, ({ labels }) => canonicalJson(labels)).values())
      validate(alike, hostname);
  } catch (error) {
    throw error instanceof InputError ? invalidOutput(error.diagnostics) : error;
  }
  return text;
}
