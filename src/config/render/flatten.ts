import type { Document, Mapping, ModuleDocument } from "../documents/document.ts";
import { storedForm } from "../documents/stored.ts";
import { KINDS } from "../kinds/index.ts";
import { InputError } from "#model/diagnostic.ts";
import { FLEET_LABEL } from "#model/machine.ts";
import { lowerAll } from "./index.ts";
import type { Lowered } from "./lower-module.ts";
import type { GeneratedValues, Scope, TemplateReading } from "./scope.ts";

export interface Flattened {
  /** Each module and Program in its stored form, with no reference to any other document. */
  modules: string[];
  readings: TemplateReading[];
  /** The secret values that appear verbatim in the modules. One that was only hashed or compared is not sent. */
  secrets: string[];
}

/**
 * The modules with their templates filled in, so that a machine is sent only the values that it uses. Throws an
 * InputError where one cannot be rendered.
 */
export function flatten(
  documents: Document[],
  scope: Scope,
  generated: GeneratedValues,
  machine: { adopted: boolean },
): Flattened {
  const { lowered } = lowerAll(documents, scope, generated);
  const blocked = lowered.flatMap(({ module: { name, blocked: cause } }) =>
    cause ? { message: `Module/${name}: ${cause.message}` } : [],
  );
  if (blocked.length > 0) throw new InputError(blocked);
  const byName = new Map(documents.filter((each) => each.kind === "Module").map((each) => [each.name, each]));
  const modules = lowered.map((each) =>
    storedForm(plainModule(byName.get(each.module.name)!, each, machine)),
  );
  const programs = documents.filter((each) => each.kind === "Program");
  const readings = lowered.flatMap(({ resolved }) => resolved.flatMap((each) => each.readings));
  const values = readings.flatMap(({ pointer, value }) =>
    scope.isSecret(pointer) && typeof value === "string" ? value.trim() : [],
  );
  const isSent = (value: string): boolean =>
    modules.some((text) => text.includes(JSON.stringify(value).slice(1, -1)));
  return {
    modules: [
      ...modules,
      ...programs.map((each) => storedForm({ ...each, labels: { [FLEET_LABEL]: "true" } })),
    ],
    readings,
    secrets: [...new Set(values)].filter((value) => value !== "" && isSent(value)),
  };
}

function plainModule(
  document: ModuleDocument,
  { module, resolved }: Lowered,
  machine: { adopted: boolean },
): ModuleDocument {
  const lists = Object.entries(document.spec).filter(([field]) => !KINDS[field]?.generates);
  const spec: Mapping = Object.fromEntries(
    lists.map(([field, value]) => [field, Array.isArray(value) ? [...value] : value]),
  );
  for (const [index, { kind, pointer, templates }] of document.entries.entries()) {
    if (templates.length === 0 || !(kind in spec)) continue;
    const { rendered, origin } = resolved[index]!;
    const entry = { ...rendered, template: undefined, sensitive: origin.sensitive || undefined };
    (spec[kind] as unknown[])[pointer[2] as number] = entry;
  }
  // Needs that come from reading a secret are written out, since the machine no longer sees the templates.
  const settings = { needs: module.needs, onFound: machine.adopted ? "hold" : module.onFound };
  return { ...document, labels: { [FLEET_LABEL]: "true" }, spec: { ...spec, ...settings } };
}
