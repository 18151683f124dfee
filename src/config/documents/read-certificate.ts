import * as z from "zod";
import { certificates } from "../kinds/certificates.ts";
import { name as nameField } from "../kinds/fields.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type { CertificateSpec } from "#model/generated.ts";
import { once } from "#model/once.ts";
import { type Draft, isMapping, type Mapping } from "./document.ts";
import { type Checked, checkEntry, checkShape, schemaOf, Reporter } from "./problems.ts";
import { OUR_VERSION } from "./read-document.ts";

/** A Certificate's `spec` is a module's certificate, whose name is the document's. */
export const certificateSpecSchema = once((): z.ZodType =>
  (schemaOf(certificates) as unknown as z.ZodObject).omit({ name: true, template: true, sensitive: true }),
);

export function checkCertificate(name: string, spec: unknown): Checked<CertificateSpec> {
  const shape = checkShape(certificateSpecSchema(), spec ?? {});
  const checked = shape.problems ? shape : checkEntry(certificates, { ...(spec as Mapping), name });
  if (checked.problems) return checked;
  // A Certificate belongs to no module, so its own name takes the place of the module's.
  return { value: certificates.generates!(checked.value as { name: string }, name) as CertificateSpec };
}

const envelopeSchema = once(() =>
  z.strictObject({
    apiVersion: z.literal(OUR_VERSION),
    kind: z.string(),
    metadata: z.object({ name: nameField() }),
    spec: z.unknown().optional(),
    status: z.unknown().optional(),
  }),
);

/** Whether the document is a Certificate. If it is, adds what is wrong with it. */
export function checkIfCertificate({ value, locate, decrypted }: Draft, errors: Diagnostic[]): boolean {
  if (!isMapping(value) || value.kind !== "Certificate") return false;
  const name = nameField().safeParse(isMapping(value.metadata) ? value.metadata.name : undefined).data;
  const report = new Reporter(name ? `Certificate/${name}` : "Certificate", locate, decrypted);
  report.check(envelopeSchema(), value, []);
  for (const problem of checkCertificate(name ?? "unnamed", value.spec).problems ?? [])
    report.problem(["spec"], problem);
  errors.push(...report.errors);
  return true;
}
