import * as z from "zod";
import { name } from "../kinds/fields.ts";
import { once } from "#model/once.ts";
import type { Envelope, Mapping, ModuleDocument } from "./document.ts";
import { isMapping } from "./document.ts";
import type { Reporter } from "./problems.ts";
import { hasSensitive, listFields, readLists, TemplateReader, withoutEmptyFields } from "./read-lists.ts";
import { GLOBALS } from "./variables.ts";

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

const specSchema = once(() =>
  z.strictObject({ ...settingFields(), when: z.unknown().optional(), ...listFields() }),
);

export function readModule(body: Mapping, envelope: Envelope, report: Reporter): ModuleDocument | undefined {
  const spec = withoutEmptyFields(body.spec, specSchema().shape);
  const settings = report.check(specSchema(), isMapping(body.spec) ? spec : (body.spec ?? {}), ["spec"]);
  const lists = readLists(spec, GLOBALS, report);
  // Whether a module is there at all decides which secrets are made.
  const { secrets: _secrets, ...open } = GLOBALS;
  const controls = new TemplateReader(report, ["spec"], open).controls({ when: spec.when });
  if (!settings) return undefined;
  const { needs, onFound, onDrift } = settings;
  const confidential = envelope.confidential || hasSensitive(lists);
  return { ...envelope, ...lists, ...controls, kind: "Module", confidential, spec, needs, onFound, onDrift };
}
