import type { Document, Mapping, ModuleDocument } from "../documents/document.ts";
import { storedForm } from "../documents/stored.ts";
import { KINDS } from "../kinds/index.ts";
import { InputError } from "#model/diagnostic.ts";
import { groupBy } from "#model/group-by.ts";
import { FLEET_LABEL } from "#model/machine.ts";
import { lowerAll } from "./index.ts";
import type { Lowered } from "./lower-module.ts";
import type { Resolved } from "./resolve-entry.ts";
import type { GeneratedValues, Scope, TemplateReading } from "./scope.ts";

export interface Flattened {
  /** Each module and Program in its stored form, with no reference to any other document. */
  modules: string[];
  /** The modules whose `when` does not hold. */
  leftOut: string[];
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
  const { lowered, leftOut } = lowerAll(documents, scope, generated);
  const blocked = lowered.flatMap(({ module: { name, blocked: cause } }) =>
    cause ? { message: `Module/${name}: ${cause.message}` } : [],
  );
  if (blocked.length > 0) throw new InputError(blocked);
  const modules = lowered.map((each) => storedForm(plainModule(each, machine)));
  const programs = documents.filter((each) => each.kind === "Program");
  const readings = lowered.flatMap((each) => each.readings);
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
    leftOut,
    readings,
    secrets: [...new Set(values)].filter((value) => value !== "" && isSent(value)),
  };
}

function plainModule(lowered: Lowered, machine: { adopted: boolean }): ModuleDocument {
  const { document, module } = lowered;
  const spec = module.expansion ? expandedSpec(lowered) : renderedSpec(lowered);
  // Needs that come from reading a secret are written out, since the machine no longer sees the templates.
  const settings = { needs: module.needs, onFound: machine.adopted ? "hold" : module.onFound };
  return {
    ...document,
    recipes: undefined,
    labels: { [FLEET_LABEL]: "true" },
    spec: { ...spec, ...settings },
  };
}

function plainEntry({ rendered, origin }: Resolved): Mapping {
  return { ...rendered, template: undefined, sensitive: origin.sensitive || undefined };
}

function expandedSpec({ module, entries, resolved }: Lowered): Mapping {
  const plain = entries.flatMap(({ kind }, index) =>
    KINDS[kind]!.generates ? [] : { kind, entry: plainEntry(resolved[index]!) },
  );
  return { ...listsOf(plain), onDrift: module.onDrift };
}

/** All else stays as it was written, since a revision's ID is a digest of its text. */
function renderedSpec({ document, resolved }: Lowered): Mapping {
  const lists = Object.entries(document.spec).filter(([field]) => !KINDS[field]?.generates);
  const spec: Mapping = Object.fromEntries(
    lists.map(([field, value]) => [field, Array.isArray(value) ? [...value] : value]),
  );
  for (const [index, { kind, pointer, templates }] of document.entries.entries())
    if (templates.length > 0 && kind in spec)
      (spec[kind] as unknown[])[pointer[2] as number] = plainEntry(resolved[index]!);
  return spec;
}

/** A module's lists. Entries that have no more than a bare value are written as one. */
export function listsOf(entries: { kind: string; entry: Mapping }[]): Mapping {
  const lists = Array.from(
    groupBy(entries, ({ kind }) => kind),
    ([kind, own]) => {
      const { bare, short, identity } = KINDS[kind]!;
      const list = own.map(({ entry }) =>
        Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== undefined)),
      );
      const hasFields = (count: number, entry: Mapping): boolean => Object.keys(entry).length === count;
      if (short && list.every((entry) => hasFields(2, entry)))
        return [kind, Object.fromEntries(list.map((entry) => [entry[identity], entry.value]))];
      return [kind, bare ? list.map((entry) => (hasFields(1, entry) ? entry[identity] : entry)) : list];
    },
  );
  return Object.fromEntries(lists) as Mapping;
}
