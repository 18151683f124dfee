import {
  type CertificateRecord,
  type CertificateSpec,
  type Credential,
  MAX_COMMON_NAME_LENGTH,
  type PrivateKey,
  type Subject,
} from "../model/generated.ts";
import type { Signed, SigningRequest } from "./issuer.ts";
import { renewalTime, wholeSeconds } from "./lifetime.ts";

/** So that a peer whose clock is a little behind accepts a new certificate. */
export const BACKDATE_MS = 5 * 60 * 1000;

/** A certificate to be signed. */
export interface Order {
  spec: CertificateSpec;
  subject: Subject;
  /** Absent when a new key is to be made. */
  key?: PrivateKey;
  /** Absent when it is to sign itself. */
  authority?: CertificateRecord;
  now: number;
}

/** One change to a certificate's record, with or without a signature. */
export type Step =
  | { because: string; record: CertificateRecord }
  | { because: string; order: Order; place(credential: Credential): CertificateRecord };

const sortedOnce = (names: string[]): string[] => [...new Set(names)].toSorted();

/** One spelling for each IPv6 address, and none with a dotted tail, which the X.509 library misreads. */
const canonicalAddress = (address: string): string =>
  address.includes(":") ? new URL(`http://[${address}]`).hostname.slice(1, -1) : address;

export function subjectOf(spec: CertificateSpec): Subject {
  return {
    isCA: spec.isCA,
    commonName: spec.commonName ?? spec.name.slice(0, MAX_COMMON_NAME_LENGTH),
    dnsNames: sortedOnce(spec.dnsNames.map((name) => name.toLowerCase())),
    ipAddresses: sortedOnce(spec.ipAddresses.map(canonicalAddress)),
  };
}

/** The intermediates that go with a certificate of this CA. A root is left out: peers have it already. */
export const chainUnder = (signer: Credential | undefined): string[] =>
  signer?.issuer === undefined ? [] : [signer.certificate, ...signer.chain];

export function requestFor(order: Order, key: PrivateKey, serial: string): SigningRequest {
  const signer = order.authority?.current;
  const issuedAt = wholeSeconds(order.now);
  return {
    subject: order.subject,
    key,
    signer: { commonName: (signer ?? order).subject.commonName, key: signer?.key ?? key },
    serial,
    notBefore: issuedAt - BACKDATE_MS,
    notAfter: Math.min(issuedAt + wholeSeconds(order.spec.durationMs), signer?.notAfter ?? Infinity),
  };
}

export function credentialFrom(order: Order, request: SigningRequest, signed: Signed): Credential {
  const { spec, authority } = order;
  const life = {
    issuedAt: wholeSeconds(order.now),
    notAfter: Math.min(signed.notAfter, request.notAfter),
    durationMs: spec.durationMs,
  };
  return {
    key: request.key,
    certificate: signed.certificate,
    chain: chainUnder(authority?.current),
    subject: order.subject,
    ...(authority && {
      issuer: {
        name: authority.name,
        commonName: authority.current.subject.commonName,
        keyId: authority.current.key.id,
        serial: authority.current.serial,
      },
    }),
    serial: request.serial,
    ...life,
    renewAt: renewalTime(life, spec),
  };
}
