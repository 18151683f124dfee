// kubectl reads YAML 1.1 and sends JSON, so a bare `1.10` reaches a cluster as 1.1, `no` as false and `027` as 23.
import type * as z from "zod";
import { programSchema } from "../programs/schema.ts";
import { partsOfData } from "../kinds/edits.ts";
import { flagOf } from "../kinds/fields.ts";
import { KINDS } from "../kinds/index.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { canonicalJson } from "#model/value.ts";
import { type Draft, isMapping, type Locator, type Mapping, spell } from "./document.ts";
import { checkShape, schemaOf, Reporter } from "./problems.ts";
import { certificateSpecSchema } from "./read-certificate.ts";
import { machineSchema } from "./read-document.ts";
import { poolSchema } from "./read-pool.ts";

const TRUE = /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const PREFIXED_INTEGER = /^([-+]?)0(x[\da-f]+|b[01]+|o?[0-7]+)$/i;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;

const PUBLISHED_FIELDS = ["spec", "data", "stringData", "binaryData"];
/** The kinds whose `spec` has lists of entries. */
const LISTED = new Set(["Module", "Recipe"]);
const QUOTE_IT = "Put it in quotes.";

type Retyped = number | boolean;

/** Undefined where kubectl too takes the bare text for text. */
function kubectlValueOf(text: string): Retyped | undefined {
  if (TRUE.test(text) || FALSE.test(text)) return TRUE.test(text);
  if (NOT_FINITE.test(text)) return Number.NaN;
  const digits = /^[-+\d]/.test(text) ? text.replaceAll("_", "") : text;
  const [, sign, rest] = PREFIXED_INTEGER.exec(digits) ?? [];
  if (rest) return Number(/^\d/.test(rest) ? `0o${rest}` : `0${rest}`) * (sign === "-" ? -1 : 1);
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}

/** Each key and value that would mean something else if kubectl published the document. */
export function changedByKubectl({ value, locate, decrypted, isBare, doubts }: Draft): Diagnostic[] {
  if (!isMapping(value) || !isBare) return [];
  const { report, say } = reporterFor(value, locate, decrypted);
  const doubted = new Set(doubts?.().map(({ pointer }) => spell(pointer)));
  const look = (pointer: Pointer, member: unknown): void => {
    if (report.isFull) return;
    const key = pointer.at(-1);
    const sentKey = typeof key === "string" ? kubectlValueOf(key) : undefined;
    if (sentKey !== undefined && String(sentKey) !== key && isBare(pointer, "key"))
      say(
        pointer,
        `has a key that kubectl would rename, taking it for ${typeOf(sentKey)}`,
        "Put the key in quotes.",
      );
    const sent = typeof member === "string" ? kubectlValueOf(member) : undefined;
    if (sent === undefined || doubted.has(spell(pointer))) return;
    const meant = meaningWith(value, pointer, member);
    if ((meant === undefined || meant !== meaningWith(value, pointer, sent)) && isBare(pointer, "value"))
      say(pointer, `would be changed by kubectl, which takes it for ${typeOf(sent)}`, QUOTE_IT);
  };
  visit((value.metadata as Mapping).labels, ["metadata", "labels"], look);
  for (const field of PUBLISHED_FIELDS) visit(value[field], [field], look);
  return report.errors;
}

/**
 * Each boolean and fraction where only text is taken. Once it is JSON, nothing tells how it was spelled, so
 * the controller refuses it. Integers are let through, since nearly all are written as they print.
 */
export function unspelledIn(document: Mapping, locate: Locator, message: string): Diagnostic[] {
  const { report, say } = reporterFor(document, locate, false);
  visit(document.spec, ["spec"], (pointer, member) => {
    if (!report.isFull && standsForText(document, pointer, member))
      say(pointer, `is ${typeOf(member)} where only text is taken, ${message}`, QUOTE_IT);
  });
  return report.errors;
}

/** A Module's or a Recipe's spec with those values as text, so that a cluster keeps their spelling. */
export function spelledOut(spec: Mapping): Mapping {
  const copy = structuredClone(spec);
  visit(copy, ["spec"], (pointer, member, holder) => {
    if (standsForText({ kind: "Module", spec }, pointer, member)) holder[pointer.at(-1)!] = String(member);
  });
  return copy;
}

/** Whether the field takes the value as text, so that its spelling matters, as with `1.1` and `1.10`. */
function standsForText(document: Mapping, pointer: Pointer, value: unknown): value is Retyped {
  if (typeof value !== "boolean" && (typeof value !== "number" || Number.isSafeInteger(value))) return false;
  const meaning = meaningWith(document, pointer, value);
  if (meaning === undefined || meaning !== meaningWith(document, pointer, String(value))) return false;
  const respelled = typeof value === "number" ? `${value}0` : value ? "yes" : "no";
  return meaning !== (meaningWith(document, pointer, respelled) ?? meaning);
}

function typeOf(value: Retyped): string {
  return typeof value === "boolean" ? "a boolean" : "a number";
}

function visit(
  tree: unknown,
  base: Pointer,
  look: (pointer: Pointer, member: unknown, holder: Mapping) => void,
): void {
  const members = Array.isArray(tree) ? tree.entries() : isMapping(tree) ? Object.entries(tree) : [];
  for (const [step, member] of members) {
    look([...base, step], member, tree as Mapping);
    visit(member, [...base, step], look);
  }
}

/** As in any error, the keys of a Secret or of a sensitive entry are not named. */
function reporterFor(
  document: Mapping,
  locate: Locator,
  decrypted: boolean,
): { report: Reporter; say: (pointer: Pointer, message: string, hint: string) => void } {
  const { kind, metadata, spec } = document as { kind: string; metadata: { name: string }; spec: Mapping };
  const report = new Reporter(`${kind}/${metadata.name}`, locate, decrypted || kind === "Secret");
  const say = (pointer: Pointer, message: string, hint: string): void => {
    const [top, list = "", place = ""] = pointer;
    const entry = LISTED.has(kind) && top === "spec" ? (spec[list] as Mapping)[place] : undefined;
    const base = isMapping(entry) ? pointer.slice(0, 3) : [];
    const sensitive = isMapping(entry) && flagOf(entry.sensitive);
    report.problem(base, { field: pointer.slice(base.length), message, hint }, { sensitive });
  };
  return { report, say };
}

const SPEC_SCHEMAS: Partial<Record<string, () => z.ZodType>> = {
  Machine: machineSchema,
  Pool: poolSchema,
  Program: programSchema,
  Certificate: certificateSpecSchema,
};

/**
 * What the field's schema makes of the value, as JSON, so that two values can be compared with no rule for each field.
 * Undefined if the field is unknown, or refuses the value.
 */
function meaningWith(document: Mapping, pointer: Pointer, value: unknown): string | undefined {
  const [top, ...steps] = pointer;
  const spec = document.spec as Mapping;
  if (top !== "spec") return undefined;
  if (!LISTED.has(String(document.kind)))
    return inField(SPEC_SCHEMAS[String(document.kind)]?.(), spec, steps, value);
  const [list = "", place = "", ...inner] = steps;
  const kind = Object.hasOwn(KINDS, list) ? KINDS[list as keyof typeof KINDS] : undefined;
  if (kind?.short && typeof place === "string") {
    const [[, entry] = []] = kind.short.entries(alone(spec[list], [place, ...inner], value));
    return meaningOf(schemaOf(kind), entry);
  }
  const entry = (spec[list] as Mapping | undefined)?.[place];
  if (!kind || !isMapping(entry)) return undefined;
  if (list !== "edits" || (inner[0] !== "set" && inner[0] !== "add"))
    return inField(schemaOf(kind), entry, inner, value);
  const parts = partsOfData(entry, alone(entry, inner, value) as Mapping);
  return parts && canonicalJson(parts);
}

/** Checks only one field, since the others may hold templates, which fail until they are rendered. */
function inField(
  schema: z.ZodType | undefined,
  holder: Mapping,
  [field = "", ...steps]: Pointer,
  value: unknown,
): string | undefined {
  const fields: Record<string, z.ZodType> = (schema as z.ZodObject | undefined)?.shape ?? {};
  if (!Object.hasOwn(fields, field)) return undefined;
  // The value is tried alone first, so that each item of a long list does not check the whole list again.
  return (
    meaningOf(fields[field]!, alone(holder[field], steps, value)) ??
    meaningOf(fields[field]!, replaced(holder[field], steps, value))
  );
}

function meaningOf(schema: z.ZodType, value: unknown): string | undefined {
  const checked = checkShape(schema, value);
  return checked.problems ? undefined : canonicalJson(checked.value);
}

/** A copy with the value at the pointer. */
function replaced(tree: unknown, [step, ...rest]: Pointer, value: unknown): unknown {
  if (step === undefined) return value;
  const member = replaced((tree as Mapping)[step], rest, value);
  return Array.isArray(tree) ? tree.with(Number(step), member) : { ...(tree as Mapping), [step]: member };
}

/** A copy that holds only the value at the pointer, and its parents. */
function alone(tree: unknown, [step, ...rest]: Pointer, value: unknown): unknown {
  if (step === undefined) return value;
  const member = alone((tree as Mapping)[step], rest, value);
  return Array.isArray(tree) ? [member] : { [step]: member };
}
