import * as z from "zod";
import { flag } from "../kinds/fields.ts";
import { once } from "../../model/once.ts";
import type { Envelope, MachineDocument, Mapping } from "./document.ts";
import type { Reporter } from "./problems.ts";

export const machineSchema = once(() =>
  z.strictObject({
    address: z.string().min(1).optional().describe("Templates read it as `machine.address`."),
    vars: z
      .record(z.string(), z.unknown())
      .nullish()
      .describe("Any values. Templates read them as `machine.vars`."),
    adopted: flag()
      .default(false)
      .describe("Hold whatever is found on this machine, even for a module with `onFound: take`."),
  }),
);

export function readMachine(
  body: Mapping,
  envelope: Envelope,
  report: Reporter,
): MachineDocument | undefined {
  const spec = report.check(machineSchema(), body.spec ?? {}, ["spec"]);
  return (
    spec && {
      ...envelope,
      kind: "Machine",
      given: Object.keys(body.spec ?? {}),
      spec: { ...spec, vars: spec.vars ?? {} },
    }
  );
}
