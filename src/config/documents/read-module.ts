import * as z from "zod";
import { name, flagOf } from "../kinds/fields.ts";
import { KINDS } from "../kinds/index.ts";
import type { Kind, Pointer } from "../kinds/kind.ts";
import { once } from "#model/once.ts";
import type { Entry, Envelope, Mapping, ModuleDocument, TemplateField } from "./document.ts";
import { isMapping, onOnePath } from "./document.ts";
import { compile, hasMarkup } from "./liquid.ts";
import { checkEntry, type Reporter, schemaOf } from "./problems.ts";

export const settingFields = once(() => ({
  needs: z
    .array(name())
    .default([])
    .describe(
      "Modules to apply first. An unknown name blocks this module, and a cycle is an error. Using another module's generated secret, CA or registry adds that module.",
    ),
  onFound: z
    .enum(["hold", "take"])
    .default("hold")
    .describe("What to do about something that was there first and differs. The default is `hold`."),
  onDrift: z
    .enum(["report", "revert"])
    .default("report")
    .describe("What to do when someone changes what the module owns. The default is `report`."),
}));

const specSchema = once(() => {
  const list = z.array(z.unknown()).optional();
  return z.strictObject({
    ...settingFields(),
    ...Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, list])),
    sysctl: z.record(z.string(), z.unknown()).optional(),
  });
});

export function readModule(body: Mapping, envelope: Envelope, report: Reporter): ModuleDocument | undefined {
  const spec: Mapping = {};
  for (const [field, value] of Object.entries(isMapping(body.spec) ? body.spec : {})) {
    // A list whose items are all commented out reads as null.
    if (value !== null || !Object.hasOwn(specSchema().shape, field)) spec[field] = value;
  }
  const settings = report.check(specSchema(), isMapping(body.spec) ? spec : (body.spec ?? {}), ["spec"]);

  const entries: Entry[] = [];
  for (const [field, kind] of Object.entries(KINDS)) {
    const list = spec[field];
    for (const [place, value] of kind.short?.entries(list) ?? (Array.isArray(list) ? list.entries() : []))
      if (!report.isFull) entries.push(readEntry(kind, value, ["spec", field, place], report));
  }
  if (!settings) return undefined;
  const { needs, onFound, onDrift } = settings;
  const confidential = envelope.confidential || entries.some((entry) => entry.sensitive);
  return { ...envelope, kind: "Module", confidential, spec, needs, onFound, onDrift, entries };
}

/** Checks all that can be checked of an entry before its templates have values. */
function readEntry(
  kind: Kind,
  value: unknown,
  pointer: ["spec", string, string | number],
  report: Reporter,
): Entry {
  const written = isMapping(value) ? value : {};
  const marked = flagOf(written.template) ? markedFields(written, kind) : [];
  const sensitive = flagOf(written.sensitive) === true;
  const entry: Entry = {
    kind: pointer[1],
    pointer,
    identity: String(written[kind.identity]),
    written,
    sensitive,
    templates: [],
  };

  for (const { field, text } of marked) {
    const parts = compile(text);
    if (Array.isArray(parts)) entry.templates.push({ field, text, parts });
    else {
      const message = `is not a valid template: ${parts.refusal.message}, on its line ${parts.line}`;
      report.problem(pointer, { field, message, hint: parts.refusal.hint }, { line: parts.line, sensitive });
    }
  }

  const checked = checkEntry(kind, value);
  if (!checked.problems && marked.length === 0) entry.checked = checked.value;
  for (const problem of checked.problems ?? [])
    if (!marked.some(({ field }) => !problem.unknown && onOnePath(field, problem.field)))
      report.problem(pointer, kind.short ? { ...problem, field: [] } : problem, {
        sensitive,
        value: written[problem.field[0] ?? ""],
      });
  return entry;
}

type Marked = Pick<TemplateField, "field" | "text">;

/** The texts that hold `{{` or `{%`, among those that may be templates. */
export function markedFields(written: Mapping, kind: Kind): Marked[] {
  const found: Marked[] = [];
  for (const key in written)
    if (key !== kind.identity && key !== "template" && key !== "sensitive")
      collect(written[key], [key], found);
  return found;
}

function collect(value: unknown, field: Pointer, found: Marked[]): void {
  if (typeof value === "string" && hasMarkup(value)) found.push({ field, text: value });
  else if (Array.isArray(value)) value.forEach((item, index) => collect(item, [...field, index], found));
  else if (isMapping(value)) for (const key in value) collect(value[key], [...field, key], found);
}

/**
 * A module's whole `spec`, for the JSON Schema and the reference. Documents are checked entry by entry instead, since
 * an entry may be a template.
 */
export function describedModuleSpec(): z.ZodType {
  const lists = Object.entries(KINDS).map(([field, kind]) => [
    field,
    (kind.short?.schema() ?? z.array(schemaOf(kind))).describe(kind.description).optional(),
  ]);
  return z.strictObject({ ...settingFields(), ...Object.fromEntries(lists) });
}
