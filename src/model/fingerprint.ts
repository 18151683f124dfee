import { createHash, createHmac, createSecretKey } from "node:crypto";
import type { Bytes } from "./bytes.ts";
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
  const of = (data: string, encoding: "latin1" | "utf8"): string =>
    createHmac("sha256", key).update(data, encoding).digest("hex").slice(0, 32);
  return {
    bytes: (bytes) => of(bytes, "latin1"),
    text: (text) => of(text, "utf8"),
    value: (value) => of(canonicalJson(value), "utf8"),
  };
}

/** For what holds no secret, and must be the same on a machine that has no key yet. */
export function publicDigest(value: unknown): string {
  return createHash("sha256").update(canonicalJson(value)).digest("hex");
}
