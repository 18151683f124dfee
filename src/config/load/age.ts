import { statSync } from "node:fs";
import type { Decrypter } from "age-encryption";
import { decodeText, type FileReader } from "./read-file.ts";
import { asUnreadable, Unreadable } from "./unreadable.ts";

const BINARY_START = "age-encryption.org/v1";
const ARMOR_START = "-----BEGIN AGE ENCRYPTED FILE-----";
const HEADER_END = "\n--- ";
/** Every recipient in the header has to be tried, so its size is limited. This fits over 2,000. */
const MAX_HEADER_BYTES = 256 * 1024;
const MAX_IDENTITY_BYTES = 1024 * 1024;

export function isAge(bytes: Buffer): boolean {
  const start = bytes.toString("utf8", 0, 128).trimStart();
  return start.startsWith(BINARY_START) || start.startsWith(ARMOR_START);
}

/** Decrypts age files. Neither the library nor the identity files are read until the first one. */
export class Keyring {
  readonly #paths: string[];
  readonly #reader: FileReader;
  #decrypter: Promise<Decrypter> | undefined;

  constructor(paths: string[], reader: FileReader) {
    this.#paths = paths;
    this.#reader = reader;
  }

  async decrypt(bytes: Buffer): Promise<Buffer> {
    if (!isAge(bytes))
      throw new Unreadable("is not an age file", "Encrypt it with age, or drop .age from its name.");
    if (this.#paths.length === 0)
      throw new Unreadable("is encrypted with age", "Give the key with --identity FILE.");
    const { armor } = await import("age-encryption");
    const decrypter = await (this.#decrypter ??= this.#readIdentities());
    try {
      const isArmored = bytes.toString("latin1", 0, BINARY_START.length) !== BINARY_START;
      const binary = isArmored ? Buffer.from(armor.decode(decodeText(bytes))) : bytes;
      if (!binary.subarray(0, MAX_HEADER_BYTES).includes(HEADER_END)) throw new RangeError();
      return Buffer.from(await decrypter.decrypt(binary));
    } catch (error) {
      if (error instanceof Error && error.message.includes("no identity matched"))
        throw new Unreadable(
          `is not encrypted to any key in ${this.#paths.join(", ")}`,
          "Encrypt it to the recipient that age-keygen -y prints for the identity. Passphrases are not supported.",
        );
      throw new Unreadable("is damaged, and cannot be decrypted", "Encrypt it again from the original.");
    }
  }

  async #readIdentities(): Promise<Decrypter> {
    const decrypter = new (await import("age-encryption")).Decrypter();
    for (const path of this.#paths) {
      try {
        for (const key of await identitiesIn(path, this.#reader)) decrypter.addIdentity(key);
      } catch (error) {
        const { message, hint } = asUnreadable(error);
        throw new Unreadable(`cannot be decrypted: the identity file ${path} ${message}`, hint);
      }
    }
    return decrypter;
  }
}

/** A pipe can be read only once, and one command may need its keys again. */
const piped = new Map<string, Buffer>();

/** The secret keys in an identity file. */
export async function identitiesIn(path: string, reader: FileReader): Promise<string[]> {
  const bytes = piped.get(path) ?? (await reader.regularOrPipe(path, MAX_IDENTITY_BYTES));
  if (path === "/dev/stdin" || statSync(path).isFIFO()) piped.set(path, bytes);
  const decrypter = new (await import("age-encryption")).Decrypter();
  const hint = "Use a file that age-keygen made. SSH keys and plugins are not supported.";
  if (isAge(bytes)) throw new Unreadable("is itself encrypted", "Pass it as --identity <(age -d FILE).");
  const lines = decodeText(bytes).split("\n");
  const keys = lines.map((line) => line.trim()).filter((line) => line !== "" && !line.startsWith("#"));
  if (keys.length === 0) throw new Unreadable("holds no key", hint);
  try {
    for (const key of keys) decrypter.addIdentity(key);
  } catch {
    // The library's message can quote the key.
    throw new Unreadable("has a line that is not an age key", hint);
  }
  return keys;
}
