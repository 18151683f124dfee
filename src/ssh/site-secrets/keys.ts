// The age keys of a site's operators.
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { identitiesIn } from "#config/load/age.ts";
import { FileReader } from "#config/load/read-file.ts";
import { asUnreadable } from "#config/load/unreadable.ts";
import { InputError } from "#model/diagnostic.ts";
import { badInput, errorCode } from "#os/errors.ts";
import { sync, writeNewFile } from "./files.ts";

function defaultIdentity(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "lightfoot", "identity.txt");
}

/** Those of `--identity`, and the operator's own if it exists. */
export function identityFiles(given: readonly string[] = []): string[] {
  return [...given, ...(fs.existsSync(defaultIdentity()) ? [defaultIdentity()] : [])];
}

export async function publicKeysOf(files: readonly string[]): Promise<string[]> {
  const { identityToRecipient } = await import("age-encryption");
  const keys: string[] = [];
  for (const file of files)
    try {
      for (const identity of await identitiesIn(file, new FileReader()))
        keys.push(await identityToRecipient(identity));
    } catch (error) {
      const { message, hint } = asUnreadable(error);
      throw badInput(`the identity file ${file} ${message}`, hint);
    }
  return [...new Set(keys)].toSorted();
}

/** Makes the operator's own key. A link never replaces a file, so two commands at once end with the same key. */
export async function makeIdentity(notice?: (message: string) => void): Promise<string> {
  const { generateIdentity, identityToRecipient } = await import("age-encryption");
  const [path, identity] = [defaultIdentity(), await generateIdentity()];
  const temporary = `${path}.${randomBytes(6).toString("hex")}`;
  const firstMade = fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeNewFile(temporary, `# public key: ${await identityToRecipient(identity)}\n${identity}\n`, 0o600);
  try {
    fs.linkSync(temporary, path);
    notice?.(
      `Made your age key, ${path}. Back it up: the site's generated secrets cannot be read without it.`,
    );
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  } finally {
    fs.rmSync(temporary);
  }
  const top = dirname(firstMade ?? path);
  for (let folder = path; folder !== top && folder !== dirname(folder);) sync((folder = dirname(folder)));
  return path;
}

/** A file as `age -R` takes it, sorted. */
export function recipientsIn(bytes: Buffer, file: string): string[] {
  const lines = bytes.toString().split("\n");
  const keys = lines.flatMap((line, index) => {
    const key = line.replace(/#.*/, "").trim();
    if (key === "" || /^age1[\da-z]{58,}$/.test(key)) return key || [];
    const hint = "Put there what age-keygen -y prints for the identity, which begins with age1.";
    throw new InputError([{ message: "this is not an age public key", hint, at: { file, line: index + 1 } }]);
  });
  if (keys.length === 0)
    throw badInput(`${file} holds no key`, "Restore it, or delete it to keep the present readers.");
  return [...new Set(keys)].toSorted();
}

/** As text, so that git and editors leave it whole. */
export async function encrypt(text: string, recipients: readonly string[]): Promise<string> {
  const { Encrypter, armor } = await import("age-encryption");
  const encrypter = new Encrypter();
  for (const recipient of recipients)
    try {
      encrypter.addRecipient(recipient);
    } catch {
      throw badInput(`the site's recipient ${recipient} is not a valid age public key`, "Copy it again.");
    }
  return armor.encode(await encrypter.encrypt(text));
}
