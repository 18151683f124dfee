import type { Document, Entry, Mapping } from "../documents/document.ts";
import { isMapping } from "../documents/pointer.ts";
import { KINDS } from "../kinds/index.ts";
import type { Pointer } from "../kinds/kind.ts";
import { leavesOf, Redactor } from "../../model/redaction.ts";
import type { Lowered } from "./lower-module.ts";
import type { Resolved } from "./resolve-entry.ts";
import type { Scope } from "./scope.ts";

/** Longer text is a file's contents, which no message names. To keep it would cost the agent its memory. */
const LONGEST_TEXT = 64 * 1024;

/**
 * Hides whatever a sensitive entry holds. It knows no kind and no field, so a new one is covered as it is. The name of
 * an entry and the keys that it spells out are never secret.
 */
export function redactorOf(documents: Document[], lowered: Lowered[], scope: Scope): Redactor {
  const isSensitive = lowered.some(({ resolved }) => resolved.some(({ origin }) => origin.sensitive));
  // To list what is open takes a pass over every entry, which is wasted where nothing is secret.
  if (!isSensitive && !documents.some(({ kind }) => kind === "Secret")) return new Redactor();
  const values = new Map<string, unknown[]>();
  const open: unknown[] = documents.map((document) => [document.name, openDataOf(document)]);
  for (const { module, resolved, entries } of lowered) {
    const hidden: unknown[] = [];
    for (const [index, entry] of entries.entries()) {
      const own = resolved[index]!;
      open.push(entry.identity, keysOf(entry.written), own.isMarked ? [] : entry.written);
      if (own.origin.sensitive) hidden.push(hiddenIn(entry, own, scope));
      else if (entry.templates.length > 0) open.push(own.rendered);
    }
    if (hidden.length > 0) values.set(module.name, hidden);
  }
  const textsOf = (data: unknown): string[] => leavesOf(data).filter(({ length }) => length <= LONGEST_TEXT);
  return new Redactor(
    { secrets: [], values: [], open: textsOf(open) },
    ...Array.from(values, ([module, own]) => ({ module, secrets: [], values: textsOf(own), open: [] })),
  );
}

/** A kind may spell a value in another way, such as a path with no `..`, so what its schema gave counts too. */
function hiddenIn(entry: Entry, resolved: Resolved, scope: Scope): unknown[] {
  const { rendered, value, readings, isMarked, secretFields } = resolved;
  const identity = KINDS[entry.kind]!.identity;
  const fields = isMarked ? Object.keys(rendered).map((name) => [name]) : secretFields;
  return [
    readings.flatMap((reading) =>
      scope.isSecret(reading.pointer) && reading.pointer.at(-1) !== "*" ? [reading.value] : [],
    ),
    fields.flatMap((field) =>
      field[0] === identity ? [] : [valueAt(rendered, field), valueAt(value, field.slice(0, 1))],
    ),
    // A filter may have changed a secret that stands in a longer text. The template's own words are open.
    secretFields.flatMap((field) => leavesOf(valueAt(rendered, field))).map((text) => text.match(/\w{8,}/g)),
    // A template that gives a whole mapping chooses its keys too.
    secretFields.map((field) => keysOf(valueAt(rendered, field))),
  ];
}

function openDataOf(document: Document): unknown {
  if (document.confidential) return [];
  if (document.kind === "Machine") return [document.labels, document.spec];
  return document.kind === "ConfigMap" ? [...document.data.values()] : [];
}

function valueAt(data: unknown, field: Pointer): unknown {
  return field.reduce((outer, step) => (outer as Mapping | undefined)?.[step], data);
}

function keysOf(data: unknown): string[] {
  if (Array.isArray(data)) return data.flatMap(keysOf);
  return isMapping(data) ? Object.entries(data).flatMap(([key, value]) => [key, ...keysOf(value)]) : [];
}
