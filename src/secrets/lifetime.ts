import type { CertificateSpec, Credential } from "../model/generated.ts";

/** X.509 counts in whole seconds. */
const SECOND_MS = 1000;

/** However large `renewBefore` is, a certificate is used for this share of its life. */
const LEAST_SHARE_USED = 0.1;

type Life = Pick<Credential, "issuedAt" | "notAfter" | "durationMs">;

export const wholeSeconds = (time: number): number => Math.floor(time / SECOND_MS) * SECOND_MS;

export const isCutShort = (life: Life): boolean =>
  life.notAfter - life.issuedAt < wholeSeconds(life.durationMs);

/** Always after the moment of issue. `renewBefore` was chosen for the duration asked, so a shorter life ignores it. */
export function renewalTime(life: Life, { renewBeforeMs }: CertificateSpec): number {
  const length = life.notAfter - life.issuedAt;
  const fits = renewBeforeMs !== undefined && renewBeforeMs < length && !isCutShort(life);
  const used = fits ? length - renewBeforeMs : (length * 2) / 3;
  return life.issuedAt + Math.round(Math.max(used, length * LEAST_SHARE_USED, SECOND_MS));
}

/** A certificate that ends with its CA would gain nothing from a renewal, and waits for the CA's. */
export const canBeExtended = (credential: Credential, signer: Credential | undefined): boolean =>
  signer === undefined || signer.notAfter > credential.notAfter;

export const formatTime = (time: number): string =>
  new Date(wholeSeconds(time)).toISOString().replace(".000", "");
