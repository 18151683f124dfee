import type * as z from "zod";
import { certificates } from "../kinds/certificates.ts";
import { once } from "../kinds/fields.ts";
import type { CertificateSpec } from "../model/generated.ts";
import type { Mapping } from "./document.ts";
import { type Checked, checkEntry, checkShape, schemaOf } from "./problems.ts";

/** A Certificate's `spec` is a module's certificate, whose name is the document's. */
export const certificateSpecSchema = once((): z.ZodType =>
  (schemaOf(certificates) as unknown as z.ZodObject).omit({ name: true, template: true, sensitive: true }),
);

export function checkCertificate(name: string, spec: unknown): Checked<CertificateSpec> {
  const shape = checkShape(certificateSpecSchema(), spec ?? {});
  const checked = shape.problems ? shape : checkEntry(certificates, { ...(spec as Mapping), name });
  if (checked.problems) return checked;
  // Each is blocked on its own, so it stands for its own module.
  return { value: certificates.generates!(checked.value as { name: string }, name) as CertificateSpec };
}
