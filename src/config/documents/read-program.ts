import { checkProgram, programSchema } from "../programs/schema.ts";
import type { Envelope, Mapping, ProgramDocument } from "./document.ts";
import { isMapping } from "./document.ts";
import type { Reporter } from "./problems.ts";

export function readProgram(
  body: Mapping,
  envelope: Envelope,
  report: Reporter,
): ProgramDocument | undefined {
  // A list whose items are all commented out reads as null.
  const spec = isMapping(body.spec)
    ? Object.fromEntries(Object.entries(body.spec).filter(([, value]) => value !== null))
    : (body.spec ?? {});
  const settings = report.check(programSchema(), spec, ["spec"]);
  if (settings === undefined) return undefined;
  checkProgram(settings, (field, message, hint) => report.problem(["spec"], { field, message, hint }));
  return { ...envelope, kind: "Program", spec: { ...settings }, settings };
}
