// An entry of `secrets` with `from` becomes a Secret document where the documents are read. From then on it is like any
// other Secret, and nothing that reads kept or published documents has a command to run.
import type { Argv } from "#model/claim.ts";
import { type Bytes, bytesOfText, textOf } from "#model/bytes.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { publicDigest } from "#model/fingerprint.ts";
import { objectInJson } from "#model/value.ts";
import { flagOf, Refusal } from "../kinds/fields.ts";
import { fromSchema } from "../kinds/secrets.ts";
import { type DataDocument, diagnostic, type Document, idOf, isMapping, type Mapping } from "./document.ts";
import { hasMarkup } from "./liquid.ts";

/** Marks a Secret that a command gave. It gives way if its name is later declared with `generate`. */
export const FROM_COMMAND = "lightfoot.dev/from-command";

/** The key of an output that is not a JSON object. */
const ONLY_KEY = "value";

export interface SecretCommand {
  name: string;
  command: Argv;
  timeoutMs: number;
  /** That of its document. */
  folder: string;
  module: Document;
  /** Its place in `spec.secrets`. */
  index: number;
}

/** The entries of a document's `secrets` that have `from`, as they were written, by their place. */
export function entriesWithCommand(document: Document): [number, Mapping][] {
  const list = "spec" in document && (document.spec as Mapping).secrets;
  return [...(Array.isArray(list) ? (list as Mapping[]) : []).entries()].filter(
    ([, entry]) => isMapping(entry) && entry.from !== undefined,
  );
}

/** A command runs before any machine is known, so nothing about it may depend on one. */
export function secretCommandsOf(module: Document, folder: string, errors: Diagnostic[]): SecretCommand[] {
  return entriesWithCommand(module).flatMap(([index, entry]) => {
    const isTemplate = flagOf(entry.template) && hasMarkup(JSON.stringify(entry.from));
    if (module.kind !== "Module" || "when" in entry || "forEach" in entry || isTemplate) {
      const message = "cannot be in a Recipe, be a template, or have when or forEach";
      const hint =
        "Its command runs before any machine is known. Declare it plainly in a Module, and read it anywhere.";
      errors.push(problemWith({ module, index }, message, hint));
      return [];
    }
    const from = fromSchema().safeParse(entry.from).data;
    return from
      ? { name: String(entry.name), command: from.command, timeoutMs: from.timeout, folder, module, index }
      : [];
  });
}

export function problemWith(
  { module, index }: Pick<SecretCommand, "module" | "index">,
  message: string,
  hint?: string,
): Diagnostic {
  const at = module.locate(["spec", "secrets", index, "from"]);
  return diagnostic(at, `${idOf(module)}: spec.secrets[${index}].from ${message}`, hint);
}

/** Without `data`, the command was not run, and every key reads as a placeholder that changes with the command. */
export function secretOf(
  { name, module, index, command }: SecretCommand,
  data?: Map<string, Bytes>,
): DataDocument {
  return {
    kind: "Secret",
    name,
    labels: { [FROM_COMMAND]: "true" },
    confidential: true,
    decrypted: false,
    locate: () => module.locate(["spec", "secrets", index, "name"]),
    data: data ?? new Map(),
    ...(!data && { standIn: publicDigest(command).slice(0, 16) }),
  };
}

const TEXT_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;

/** The keys and values in what a command printed. A refusal quotes none of it. */
export function valuesInOutput(output: Bytes): Map<string, Bytes> | Refusal {
  const text = textOf(output).replace(/^\uFEFF/, "");
  if (text.trim() === "") return new Refusal("printed nothing");
  if (!isMapping(objectInJson(text))) {
    // One line loses its line break, as in a shell. A key in PEM needs its last one.
    const value = /^[^\n]*\n$/.test(output) ? (output.replace(/\r?\n$/, "") as Bytes) : output;
    return new Map([[ONLY_KEY, value]]);
  }
  // Numbers are read as text, since a PIN of twenty digits would be rounded.
  const quoted = text.replace(TEXT_OR_NUMBER, (whole, number?: string) => (number ? `"${number}"` : whole));
  const values = new Map<string, Bytes>();
  const pending = Object.entries(JSON.parse(quoted) as Mapping);
  for (const [key, value] of pending) {
    if (!/^[\w.-]{1,253}$/.test(key) || values.has(key))
      return new Refusal(
        "printed a key twice, or one that is not up to 253 letters, digits, '-', '_' and '.'",
        "Pass its output through jq, to pick the keys that you need.",
      );
    if (typeof value === "string" || typeof value === "boolean") values.set(key, bytesOfText(String(value)));
    else for (const [inner, member] of Object.entries(value ?? {})) pending.push([`${key}.${inner}`, member]);
  }
  return new Map([...values].toSorted(([a], [b]) => (a < b ? -1 : 1)));
}
