import {
  type CertificateRecord,
  type CertificateSpec,
  type Credential,
  type KeyAlgorithm,
  MAX_COMMON_NAME_LENGTH,
  type PrivateKey,
  type Subject,
} from "#model/generated.ts";

export interface SigningRequest {
  subject: Subject;
  key: PrivateKey;
  /** For a certificate that signs itself, its own name and key. */
  signer: { commonName: string; key: PrivateKey };
  /** A positive number, in hexadecimal. */
  serial: string;
  notBefore: number;
  notAfter: number;
}

export interface Signed {
  /** PEM, ending in a newline. */
  certificate: string;
  /** As granted, which may be earlier than was asked. */
  notAfter: number;
}

export interface Issuer {
  makeKey(algorithm: KeyAlgorithm): Promise<PrivateKey>;
  sign(request: SigningRequest): Promise<Signed>;
}

/** X.509 counts in whole seconds. */
const SECOND_MS = 1000;

/** However large `renewBefore` is, a certificate is used for this share of its life. */
const LEAST_SHARE_USED = 0.1;

type Life = Pick<Credential, "issuedAt" | "notAfter" | "durationMs">;

const wholeSeconds = (time: number): number => Math.floor(time / SECOND_MS) * SECOND_MS;

export const isCutShort = (life: Life): boolean =>
  life.notAfter - life.issuedAt < wholeSeconds(life.durationMs);

/** Always after the moment of issue. `renewBefore` suits the requested duration, so a shorter life ignores it. */
export function renewalTime(life: Life, { renewBeforeMs }: CertificateSpec): number {
  const length = life.notAfter - life.issuedAt;
  const fits = renewBeforeMs !== undefined && renewBeforeMs < length && !isCutShort(life);
  const used = fits ? length - renewBeforeMs : (length * 2) / 3;
  return life.issuedAt + Math.round(Math.max(used, length * LEAST_SHARE_USED, SECOND_MS));
}

/** A certificate that ends with its CA would gain nothing from a renewal, and waits for the CA's. */
export const canBeExtended = (credential: Credential, signer: Credential | undefined): boolean =>
  signer === undefined || signer.notAfter > credential.notAfter;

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

/** One change to a certificate's record: either a ready record, or an order to sign first. */
export type MintStep =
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
