// What a field would mean with another value in it. The schemas decide, so a new field needs no rule of its own.
import type * as z from "zod";
import { partsOfData } from "../kinds/edits.ts";
import { KINDS } from "../kinds/index.ts";
import type { Pointer } from "../kinds/kind.ts";
import { canonicalJson } from "../../model/value.ts";
import type { Mapping } from "./document.ts";
import { isMapping } from "./pointer.ts";
import { checkShape, schemaOf } from "./problems.ts";
import { certificateSpecSchema } from "./read-certificate.ts";
import { machineSchema } from "./read-machine.ts";
import { poolSchema } from "./read-pool.ts";

const SPEC_SCHEMAS: Partial<Record<string, () => z.ZodType>> = {
  Machine: machineSchema,
  Pool: poolSchema,
  Certificate: certificateSpecSchema,
};

/** Equal meanings are equal texts. Undefined if the field would refuse the value, or nothing is known of it. */
export function meaningWith(document: Mapping, pointer: Pointer, value: unknown): string | undefined {
  const [top, ...steps] = pointer;
  const spec = document.spec as Mapping;
  if (top !== "spec") return undefined;
  if (document.kind !== "Module") return inField(SPEC_SCHEMAS[String(document.kind)]?.(), spec, steps, value);
  const [list = "", place = "", ...inner] = steps;
  const kind = Object.hasOwn(KINDS, list) ? KINDS[list as keyof typeof KINDS] : undefined;
  if (kind?.short) {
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

/** One field at a time, since the others may hold templates, which pass no check until they are rendered. */
function inField(
  schema: z.ZodType | undefined,
  holder: Mapping,
  [field = "", ...steps]: Pointer,
  value: unknown,
): string | undefined {
  const fields: Record<string, z.ZodType> = (schema as z.ZodObject | undefined)?.shape ?? {};
  if (!Object.hasOwn(fields, field)) return undefined;
  // Alone first, or each item of a long list would cost a check of the whole list.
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

/** The same, with nothing but the way to it. */
function alone(tree: unknown, [step, ...rest]: Pointer, value: unknown): unknown {
  if (step === undefined) return value;
  const member = alone((tree as Mapping)[step], rest, value);
  return Array.isArray(tree) ? [member] : { [step]: member };
}
