import { createHash, createHmac, createSecretKey, type Hash, type Hmac } from "node:crypto";
import { bytesOfText, piecesOf, type Bytes } from "./bytes.ts";
import { canonicalJson } from "./value.ts";

/**
 * Keyed with a secret of the machine's, so that no fingerprint lets anyone guess a password. The formula
 * is part of the ledger's format: to change it is to change the ledger's version.
 */
export interface Fingerprinter {
  bytes(bytes: Bytes): string;
  text(text: string): string;
  value(value: unknown): string;
}

export function fingerprinter(hexKey: string): Fingerprinter {
  const key = createSecretKey(hexKey, "hex");
  const of = (bytes: Bytes): string => digestOf(createHmac("sha256", key), bytes).slice(0, 32);
  return {
    bytes: of,
    text: (text) => of(bytesOfText(text)),
    value: (value) => of(bytesOfText(canonicalJson(value))),
  };
}

export function checksumOf(bytes: Bytes): string {
  return digestOf(createHash("sha256"), bytes);
}

/** An unkeyed digest, for values that hold no secret. It also works on a machine that has no key yet. */
export function publicDigest(value: unknown): string {
  return checksumOf(bytesOfText(canonicalJson(value)));
}

function digestOf(hash: Hash | Hmac, bytes: Bytes): string {
  for (const piece of piecesOf(bytes)) hash.update(piece, "latin1");
  return hash.digest("hex");
}
