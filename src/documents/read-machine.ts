import * as z from "zod";
import { flag, once } from "../kinds/fields.ts";
import type { Envelope, MachineDocument, Mapping } from "./document.ts";
import type { Reporter } from "./reporter.ts";

const specSchema = once(() =>
  z.strictObject({
    address: z.string().min(1).optional(),
    vars: z.record(z.string(), z.unknown()).nullish(),
    adopted: flag().default(false),
  }),
);

export function readMachine(
  body: Mapping,
  envelope: Envelope,
  report: Reporter,
): MachineDocument | undefined {
  const spec = report.check(specSchema(), body.spec ?? {}, ["spec"]);
  return spec && { ...envelope, kind: "Machine", spec: { ...spec, vars: spec.vars ?? {} } };
}
