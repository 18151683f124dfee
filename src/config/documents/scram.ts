import { createHash, createHmac, pbkdf2Sync } from "node:crypto";

const ITERATIONS = 4096;
const SALT_BYTES = 16;

/** What a server stores to check a password by SCRAM, as RFC 5803 spells it. The same salt gives the same result. */
export function scramSha256(password: string, saltText: string): string {
  const salt = createHash("sha256").update(saltText).digest().subarray(0, SALT_BYTES);
  const salted = pbkdf2Sync(password, salt, ITERATIONS, 32, "sha256");
  const keyOf = (party: string): Buffer => createHmac("sha256", salted).update(`${party} Key`).digest();
  const stored = createHash("sha256").update(keyOf("Client")).digest("base64");
  const server = keyOf("Server").toString("base64");
  return `SCRAM-SHA-256$${ITERATIONS}:${salt.toString("base64")}$${stored}:${server}`;
}
