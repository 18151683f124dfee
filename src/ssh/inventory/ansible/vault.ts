// ansible-vault's formats 1.1 and 1.2, and where its passwords come from.
import { isUtf8 } from "node:buffer";
import { spawnSync } from "node:child_process";
import { createDecipheriv, createHmac, pbkdf2Sync } from "node:crypto";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { decodeText, FileReader } from "#config/load/read-file.ts";
import { asUnreadable, Unreadable } from "#config/load/unreadable.ts";
import { MIB } from "#model/bytes.ts";
import { badInput, errorCode } from "#os/errors.ts";

export const VAULT_MARK = "$ANSIBLE_VAULT;";
const ITERATIONS = 10_000;

export interface PasswordSource {
  path: string;
  /** The vault ID that a client program is asked for. */
  label?: string;
  /** False if it must not be run, should it be a program. */
  mayRun: boolean;
}

export class Vault {
  readonly #sources: readonly PasswordSource[];
  #passwords: Buffer[] | undefined;
  /** `ansible-inventory --list` repeats a group's value for each host, and deriving a key is slow on purpose. */
  readonly #decrypted = new Map<string, string | Unreadable>();

  constructor(sources: readonly PasswordSource[]) {
    this.#sources = sources;
  }

  /** Call it before `decrypt`. A program may prompt, so none is run until something encrypted is met. */
  async readPasswords(): Promise<void> {
    if (this.#passwords) return;
    this.#passwords = [];
    for (const source of this.#sources) this.#passwords.push(...(await passwordsFrom(source)));
  }

  decrypt(text: string): string | Unreadable {
    if (!this.#decrypted.has(text)) this.#decrypted.set(text, this.#decrypt(text));
    return this.#decrypted.get(text)!;
  }

  #decrypt(text: string): string | Unreadable {
    const [, version, body] = /^\s*\$ANSIBLE_VAULT;([\d.]+);AES256(?:;\S*)?\s([\s\da-f]*)$/i.exec(text) ?? [];
    const fields = Buffer.from(body?.replace(/\s/g, "") ?? "", "hex")
      .toString()
      .split("\n");
    const [salt, signature, ciphertext] = fields.map((field) => Buffer.from(field, "hex"));
    if (!salt || !signature || !ciphertext || (version !== "1.1" && version !== "1.2"))
      return new Unreadable(
        "is damaged, or is not in ansible-vault's format 1.1 or 1.2",
        "Encrypt it again.",
      );
    if (!this.#passwords?.length)
      return new Unreadable(
        "is encrypted with ansible-vault",
        "Give its password with --vault-password-file FILE.",
      );
    for (const password of this.#passwords) {
      const keys = pbkdf2Sync(password, salt, ITERATIONS, 80, "sha256");
      if (!createHmac("sha256", keys.subarray(32, 64)).update(ciphertext).digest().equals(signature))
        continue;
      const padded = createDecipheriv("aes-256-ctr", keys.subarray(0, 32), keys.subarray(64)).update(
        ciphertext,
      );
      const plain = padded.subarray(0, padded.length - (padded.at(-1) ?? 0));
      return isUtf8(plain) ? plain.toString() : new Unreadable("is not UTF-8 text once it is decrypted");
    }
    return new Unreadable(
      "cannot be decrypted with the vault password that was given",
      "Check --vault-password-file.",
    );
  }
}

/** Some file systems show every file as executable, and a shell that was handed a password would print it. */
export function isProgram(path: string, bytes: Buffer): boolean {
  return (
    (bytes.toString("latin1", 0, 2) === "#!" ||
      (bytes.subarray(0, 16).includes(0) && !hasUtf16Mark(bytes))) &&
    (statSync(path).mode & 0o111) !== 0
  );
}

function hasUtf16Mark(bytes: Buffer): boolean {
  return ["fffe", "feff"].includes(bytes.toString("hex", 0, 2));
}

async function passwordsFrom({ path, label = "default", mayRun }: PasswordSource): Promise<Buffer[]> {
  try {
    const bytes = await new FileReader().regularOrPipe(path, 128 * MIB);
    const runs = isProgram(path, bytes);
    if (runs && !mayRun)
      throw new Unreadable(
        "is a program, and this command runs none that only ansible.cfg names",
        "Name it with --vault-password-file.",
      );
    const given = runs ? outputOf(path, label) : bytes;
    const edges = runs ? /^[\r\n]+|[\r\n]+$/g : /^[ \t-\r]+|[ \t-\r]+$/g;
    const password = Buffer.from(given.toString("latin1").replace(edges, ""), "latin1");
    if (password.length === 0) throw new Unreadable("gives an empty password");
    // An editor may have added a byte-order mark, which Ansible would take for a part of the password.
    const isMarked = hasUtf16Mark(given) || given.toString("hex", 0, 3) === "efbbbf";
    return isMarked ? [password, Buffer.from(decodeText(given).trim())] : [password];
  } catch (error) {
    const { message, hint } = asUnreadable(error);
    throw badInput(`the vault password file ${path} ${message}`, hint);
  }
}

function outputOf(path: string, label: string): Buffer {
  const isClient = /-client(\.[^./]*)?$/.test(path);
  const { stdout, status, error } = spawnSync(resolve(path), isClient ? ["--vault-id", label] : [], {
    stdio: ["inherit", "pipe", "inherit"],
  });
  if (status === 0) return stdout;
  throw new Unreadable(
    `is a program, and it failed (${errorCode(error) ?? `exit code ${status}`})`,
    "Run it by hand to see why.",
  );
}
