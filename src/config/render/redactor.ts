import { leavesOf, Redactor } from "#model/redaction.ts";
import { type Document, type Entry, isMapping, type Mapping } from "../documents/document.ts";
import { KINDS } from "../kinds/index.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { Lowered } from "./lower-module.ts";
import type { Resolved } from "./resolve-entry.ts";
import type { Scope } from "./scope.ts";

/** Longer text is a file's contents, which no message quotes, and remembering it would waste the agent's memory. */
const LONGEST_TEXT = 64 * 1024;

/**
 * Builds the redactor for all that sensitive entries hold. It names no kind or field, so new ones are covered too. An
 * entry's name and its literal keys are never secret.
 */
export function redactorOf(documents: Document[], lowered: Lowered[], scope: Scope): Redactor {
  const isSensitive = lowered.some(({ resolved }) => resolved.some(({ origin }) => origin.sensitive));
  // Listing the public text takes a pass over every entry, so it is skipped when nothing is secret.
  if (!isSensitive && !documents.some(({ kind }) => kind === "Secret")) return new Redactor();
  const values = new Map<string, unknown[]>();
  const open: unknown[] = documents.map((document) => [document.name, openDataOf(document)]);
  for (const { document, module, resolved, entries } of lowered) {
    open.push([...(document.recipes?.keys() ?? [])]);
    const hidden: unknown[] = [];
    for (const [index, entry] of entries.entries()) {
      const own = resolved[index]!;
      open.push(entry.identity, keysOf(entry.written), own.isAllSecret ? [] : entry.written);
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

/** A kind may normalise a value, such as a path, so the schema's output is hidden as well as the rendered text. */
function hiddenIn(entry: Entry, resolved: Resolved, scope: Scope): unknown[] {
  const { rendered, value, readings, isAllSecret, secretFields } = resolved;
  const identity = KINDS[entry.kind]!.identity;
  const fields = isAllSecret ? Object.keys(rendered).map((name) => [name]) : secretFields;
  // A template that failed is left as it was written. Its variables and filters are what the message has to name.
  const unrendered = new Set(resolved.blocked ? entry.templates.map(({ text }) => text) : []);
  const textsAt = (data: unknown, field: Pointer): string[] =>
    leavesOf(valueAt(data, field)).map((text) => (unrendered.has(text) ? withoutNames(text) : text));
  return [
    readings.flatMap((reading) =>
      scope.isSecret(reading.pointer) && reading.pointer.at(-1) !== "*" ? [reading.value] : [],
    ),
    fields.flatMap((field) =>
      field[0] === identity ? [] : [textsAt(rendered, field), textsAt(value, field.slice(0, 1))],
    ),
    // A filter may have transformed a secret inside a longer text, so each long word is hidden. The template's literal
    // words stay public.
    secretFields.flatMap((field) => textsAt(rendered, field)).map((text) => text.match(/\w{8,}/g)),
    // If a template gives a whole mapping, its keys may be secret too.
    secretFields.map((field) => keysOf(valueAt(rendered, field))),
  ];
}

const NAMES = /("[^"]*"|'[^']*')|\b(?:secrets|configs|machines?|params|vars|item)(?:\.[\w-]+)+|\|\s*\w+/g;

/** Quoted text stays, as does all outside the braces, since a sensitive entry may write a secret out. */
function withoutNames(template: string): string {
  return template.replace(/\{[{%](?:(?!\{[{%]).)*?[%}]\}/gs, (markup) => markup.replace(NAMES, " $1"));
}

function openDataOf(document: Document): unknown {
  if (document.confidential) return [];
  if (document.kind === "Pool") return document.settings.vars;
  if (document.kind === "Machine") {
    const hidden = new Set(document.secretVars?.map(([name]) => name));
    const vars = Object.entries(document.spec.vars).flatMap(([name, value]) =>
      hidden.has(name) ? [] : [value],
    );
    return [document.labels, { ...document.spec, vars }];
  }
  return document.kind === "ConfigMap" ? [...document.data.values()] : [];
}

function valueAt(data: unknown, field: Pointer): unknown {
  return field.reduce((outer, step) => (outer as Mapping | undefined)?.[step], data);
}

function keysOf(data: unknown): string[] {
  if (Array.isArray(data)) return data.flatMap(keysOf);
  return isMapping(data) ? Object.entries(data).flatMap(([key, value]) => [key, ...keysOf(value)]) : [];
}
