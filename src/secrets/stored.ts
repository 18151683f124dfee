import type { CertificateRecord, GeneratedSecret, SecretRecord } from "#model/generated.ts";

export type Stored = ReadonlyMap<string, GeneratedSecret>;

export interface Moment {
  now: number;
  /** Whether every module that reads this secret or certificate has been applied with its stored values. */
  delivered(name: string): boolean;
}

export function storedCertificate(stored: Stored, name: string | undefined): CertificateRecord | undefined {
  const record = name === undefined ? undefined : stored.get(name);
  return record?.type === "certificate" ? record : undefined;
}

export function storedSecret(stored: Stored, name: string): SecretRecord | undefined {
  const record = stored.get(name);
  return record?.type === "secret" ? record : undefined;
}
