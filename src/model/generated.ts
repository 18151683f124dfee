import { DAY_MS } from "./duration.ts";
import { publicDigest } from "./fingerprint.ts";

export const DEFAULT_PASSWORD_LENGTH = 32;
export const MAX_PASSWORD_LENGTH = 4096;

/** Letters and digits need no quoting in any configuration file or URL. */
export const DEFAULT_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

export const DEFAULT_LEAF_DURATION_MS = 90 * DAY_MS;
export const DEFAULT_CA_DURATION_MS = 3650 * DAY_MS;
export const MIN_DURATION_MS = 3000;
export const MAX_DURATION_MS = 36_525 * DAY_MS;

/** X.509's own bound. Longer host names go in `dnsNames`. */
export const MAX_COMMON_NAME_LENGTH = 64;

export const KEY_ALGORITHMS = ["ecdsa-p256", "rsa-2048", "rsa-3072", "rsa-4096"] as const;

export type KeyAlgorithm = (typeof KEY_ALGORITHMS)[number];

export const DEFAULT_KEY_ALGORITHM: KeyAlgorithm = "ecdsa-p256";

/** What templates can read of a certificate. */
export const CERTIFICATE_KEYS = ["tls.crt", "tls.key", "ca.crt"] as const;

export interface PasswordSpec {
  length: number;
  /** At least two different characters. */
  alphabet?: string;
}

export interface SecretSpec {
  type: "secret";
  name: string;
  module: string;
  /** It was made once, and is no longer stored. */
  lost?: boolean;
  generate: Record<string, PasswordSpec>;
}

export interface CertificateSpec {
  type: "certificate";
  name: string;
  module: string;
  /** It was made once, and is no longer stored. */
  lost?: boolean;
  isCA: boolean;
  /** The name of a CA among the specs. Without it, the certificate signs itself. */
  issuer?: string;
  /** By default, the certificate's name. */
  commonName?: string;
  /** In ASCII (Punycode). The first label may be `*`. */
  dnsNames: string[];
  ipAddresses: string[];
  durationMs: number;
  /** By default, a third of the certificate's life. */
  renewBeforeMs?: number;
  /** For the next key that is made: only a rotation replaces a key. */
  keyAlgorithm?: KeyAlgorithm;
}

export type GeneratedSpec = SecretSpec | CertificateSpec;

export interface SecretRecord {
  type: "secret";
  name: string;
  /** Keeps keys that are no longer declared, so that declaring one again gives the same password. */
  values: Record<string, string>;
  /** Keys that a rotation has still to replace. */
  rotate?: string[];
}

export interface PrivateKey {
  algorithm: KeyAlgorithm;
  /** A digest of the public key. Not secret. */
  id: string;
  /** PKCS #8. */
  pem: string;
}

/** What a certificate says of its holder. The lists are sorted and normalised. */
export interface Subject {
  isCA: boolean;
  commonName: string;
  dnsNames: string[];
  ipAddresses: string[];
}

/** A key and its certificate, with all that the schedule needs to know. Times are milliseconds since 1970. */
export interface Credential {
  key: PrivateKey;
  certificate: string;
  /** The intermediates above it, nearest first. */
  chain: string[];
  subject: Subject;
  /** Absent when it signed itself. */
  issuer?: { name: string; commonName: string; keyId: string; serial: string };
  serial: string;
  issuedAt: number;
  notAfter: number;
  renewAt: number;
  /** As asked for. The issuer's own end may have cut it short. */
  durationMs: number;
}

/** The time in which readers trust two certificates of one root CA. */
export interface Overlap {
  /** A new common name needs an overlap as a new key does, since certificates name their issuer by it. */
  purpose: "rekey" | "rename" | "rename-then-rekey";
  startedAt: number;
  /** The old certificate's dates at the start of the overlap. A reader that was not updated still has this copy. */
  old: { renewAt: number; notAfter: number };
}

export type Rotation =
  | { phase: "requested" }
  /** Readers are learning to trust `next`, which signs nothing yet. */
  | { phase: "trusting"; next: Credential; overlap: Overlap }
  /** The new key signs, and the certificate of the old one is still trusted. */
  | { phase: "reissuing"; previous: string; overlap: Overlap };

/** Key and certificate share one record, so no crash can leave one without the other. */
export interface CertificateRecord {
  type: "certificate";
  name: string;
  current: Credential;
  /** The roots in `ca.crt`. */
  trust: string[];
  rotation?: Rotation;
}

/** What is stored, as plain JSON. Holds secrets. */
export type GeneratedSecret = SecretRecord | CertificateRecord;

/** A machine that is further behind than this asks for an approval. */
const MAX_REMEMBERED = 100;

export interface Lineage {
  /** The digest is unkeyed, so that it stays valid if the controller's key is replaced. */
  digest: string;
  /** The digests of the values that rotations replaced. Absent where an older Lightfoot made the value. */
  replaces?: string[];
}

/** By value: `NAME.KEY` for a password, and `NAME` for a certificate's private key. */
export type Lineages = Record<string, Lineage>;

/** A machine knows its own leaf without the `@MACHINE`. A renewal keeps the key, and so the digest. */
export function digestsOf(record: GeneratedSecret): Record<string, string> {
  const values =
    record.type === "secret"
      ? Object.entries(record.values).map(([key, value]) => [`${record.name}.${key}`, value] as const)
      : [[record.name.replace(/@.*/, ""), record.current.key.id] as const];
  return Object.fromEntries(values.map((entry) => [entry[0], publicDigest(entry).slice(0, 12)]));
}

/** The lineages of a record that replaces one with the lineages `before`. */
export function lineagesAfter(record: GeneratedSecret, before: Lineages = {}): Lineages {
  const lineages = Object.entries(digestsOf(record)).map(([name, digest]): [string, Lineage] => {
    const former = before[name];
    if (former?.digest === digest) return [name, former];
    const replaces = former ? [...(former.replaces ?? []), former.digest] : [];
    return [name, { digest, replaces: replaces.slice(-MAX_REMEMBERED) }];
  });
  return Object.fromEntries(lineages);
}
