import { timestampOf } from "#model/condition.ts";
import type { CertificateRecord, Credential, Subject } from "#model/generated.ts";
import { sameValue } from "#model/value.ts";
import { canBeExtended, chainUnder, isCutShort, type Order, renewalTime } from "./order.ts";

function subjectChange(was: Subject, wanted: Subject): string | undefined {
  if (was.isCA !== wanted.isCA) return wanted.isCA ? "it becomes a CA" : "it is no longer a CA";
  const isSame =
    was.commonName === wanted.commonName &&
    sameValue(was.dnsNames, wanted.dnsNames) &&
    sameValue(was.ipAddresses, wanted.ipAddresses);
  return isSame ? undefined : "its names changed";
}

function issuerChange(credential: Credential, authority: CertificateRecord | undefined): string | undefined {
  const { issuer } = credential;
  if (issuer?.name !== authority?.name) return "its issuer changed";
  if (issuer === undefined || authority === undefined) return undefined;
  const signer = authority.current;
  if (issuer.serial === signer.serial) return undefined;
  if (issuer.keyId !== signer.key.id) return `its CA ${issuer.name} has a new key`;
  if (issuer.commonName !== signer.subject.commonName) return `its CA ${issuer.name} has a new name`;
  if (credential.notAfter > signer.notAfter) return `it would outlive its CA ${issuer.name}`;
  // Renewing it together with its CA disturbs its readers once instead of twice.
  if (isCutShort(credential) && canBeExtended(credential, signer)) return `its CA ${issuer.name} was renewed`;
  return undefined;
}

function ageing(credential: Credential, { spec, authority, now }: Order): string | undefined {
  if (credential.durationMs !== spec.durationMs) return "its duration changed";
  if (now < renewalTime(credential, spec) || !canBeExtended(credential, authority?.current)) return undefined;
  const end = timestampOf(credential.notAfter);
  return now > credential.notAfter ? `it expired at ${end}` : `it is due for renewal, and expires at ${end}`;
}

/** Why this certificate no longer meets the order, if it does not. */
export const whyReissue = (credential: Credential, order: Order): string | undefined =>
  subjectChange(credential.subject, order.subject) ??
  issuerChange(credential, order.authority) ??
  ageing(credential, order);

/** Whether a certificate is signed by its CA as that is now, and has its present chain and roots. */
export const followsAuthority = (record: CertificateRecord, authority: CertificateRecord): boolean =>
  issuerChange(record.current, authority) === undefined &&
  sameValue(record.current.chain, chainUnder(authority.current)) &&
  sameValue(record.trust, authority.trust);
