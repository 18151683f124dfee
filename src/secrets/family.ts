import type { CertificateSpec, GeneratedSpec } from "#model/generated.ts";

/** The declarations, by name. */
export type Family = ReadonlyMap<string, GeneratedSpec>;

export const familyOf = (specs: GeneratedSpec[]): Family => new Map(specs.map((spec) => [spec.name, spec]));

/** The CAs above a certificate, nearest first. Stops at an issuer that is not a CA, and at a cycle. */
export function ancestorsOf(spec: GeneratedSpec, family: Family): CertificateSpec[] {
  const ancestors: CertificateSpec[] = [];
  let issuer = issuerOf(spec, family);
  while (issuer !== undefined && !ancestors.includes(issuer)) {
    ancestors.push(issuer);
    issuer = issuerOf(issuer, family);
  }
  return ancestors;
}

export function issuerOf(spec: GeneratedSpec, family: Family): CertificateSpec | undefined {
  const issuer =
    spec.type === "certificate" && spec.issuer !== undefined ? family.get(spec.issuer) : undefined;
  return issuer?.type === "certificate" && issuer.isCA ? issuer : undefined;
}

export function descendantsOf(name: string, family: Family): CertificateSpec[] {
  return [...family.values()]
    .filter((spec) => spec.type === "certificate")
    .filter((spec) => ancestorsOf(spec, family).some((ancestor) => ancestor.name === name));
}
