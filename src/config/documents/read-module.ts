import * as z from "zod";
import { name } from "../kinds/fields.ts";
import { KINDS } from "../kinds/index.ts";
import { once } from "../../model/once.ts";
import type { Entry, Envelope, Mapping, ModuleDocument } from "./document.ts";
import { isMapping } from "./pointer.ts";
import { readEntry } from "./read-entry.ts";
import type { Reporter } from "./reporter.ts";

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
