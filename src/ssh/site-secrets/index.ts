// The passwords, CAs and certificates that were generated for a site, in one age file beside its documents.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { Keyring } from "#config/load/age.ts";
import { findInputs, realPathOf } from "#config/load/inputs.ts";
import { FileReader } from "#config/load/read-file.ts";
import { asUnreadable, Unreadable } from "#config/load/unreadable.ts";
import { SaveRefused, type GeneratedStore } from "#fleet/revisions/fleet-secrets.ts";
import { distinctBy } from "#model/distinct.ts";
import { lineagesAfter, type GeneratedSecret, type Lineages } from "#model/generated.ts";
import { objectInJson, sameValue } from "#model/value.ts";
import { badInput, errorCode } from "#os/errors.ts";
import { replaceFile, whileLocked } from "./files.ts";
import { encrypt, identityFiles, makeIdentity, publicKeysOf, recipientsIn } from "./keys.ts";

/** The loader of documents passes over both names. */
const SECRETS = "lightfoot-secrets.age";
const RECIPIENTS = "lightfoot-recipients.txt";
const VERSION = 1;

export interface SiteOptions {
  /** The paths of `-f`. */
  file: string[];
  identity?: string[];
  /** Tells the operator of a file that was made. */
  notice?: (message: string) => void;
}

type Held = Map<string, { record: GeneratedSecret; lineages: Lineages }>;

interface Contents {
  /** The public keys that it was encrypted to, which age itself does not record. */
  recipients: string[];
  held: Held;
}

/** The two files as they were read. */
interface Snapshot {
  secrets: Buffer | undefined;
  recipients: Buffer | undefined;
}

/**
 * Runs `work` with the store, and resolves once all that it saved is on disk. `work` must send no value anywhere: if
 * another command has written the file meanwhile, what it made is dropped, and it runs again with that command's values.
 */
export async function withSiteSecrets<T>(
  options: SiteOptions & { mayWrite: boolean },
  work: (store: GeneratedStore) => Promise<T>,
): Promise<T> {
  const folder = folderOf(options.file);
  const path = join(folder, SECRETS);
  let loss: string | undefined;
  const describeLoss: GeneratedStore["describeLoss"] = ({ name }) =>
    (loss = `machines have the generated secret ${name}, and ${path} lacks it. Get the latest file, or declare the secret under another name to start again`);
  for (;;) {
    const before = snapshotOf(folder);
    loss = undefined;
    const contents = await open(before.secrets, folder, options);
    if (typeof contents === "string") return work({ held: new Map(), damage: contents, describeLoss });
    const held = new Map(contents.held);
    let hasChanged = false;
    const save = async (record: GeneratedSecret): Promise<void> => {
      held.set(record.name, { record, lineages: lineagesAfter(record, held.get(record.name)?.lineages) });
      hasChanged = true;
    };
    const result = await work({
      held: contents.held,
      describeLoss,
      save: options.mayWrite ? save : undefined,
    });
    if (!options.mayWrite || held.size === 0 || (loss && !hasChanged)) return result;
    // The file is behind the machines. Whatever were added to it would conflict with the right one.
    if (loss)
      return work({ held: contents.held, describeLoss, save: () => Promise.reject(new SaveRefused(loss)) });
    const listed = before.recipients && recipientsIn(before.recipients, join(folder, RECIPIENTS));
    const recipients = listed ?? contents.recipients;
    if (!hasChanged && sameValue(recipients, contents.recipients)) return result;
    if (await store({ recipients, held }, folder, before, options)) return result;
  }
}

/** The folder that already has the file, so that the order of `-f` does not matter. */
function folderOf(paths: string[]): string {
  const isFolder = (path: string): boolean =>
    fs.statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
  const all = paths.map((path) => (isFolder(path) ? path : findInputs([path])[0]!.folder));
  const folders = distinctBy(all, realPathOf).filter((folder) => fs.existsSync(join(folder, SECRETS)));
  if (folders.length > 1)
    throw badInput(
      `${folders[0]} and ${folders[1]} each have a ${SECRETS}`,
      "A command works on one site. Apply them one at a time.",
    );
  return folders[0] ?? all[0]!;
}

function snapshotOf(folder: string): Snapshot {
  const read = (name: string): Buffer | undefined => {
    const path = join(folder, name);
    try {
      // A link that leads nowhere must not pass for a site that has no secrets yet.
      return fs.lstatSync(path, { throwIfNoEntry: false }) && new FileReader().regular(path);
    } catch (error) {
      throw badInput(`${path} ${asUnreadable(error).message}`);
    }
  };
  return { secrets: read(SECRETS), recipients: read(RECIPIENTS) };
}

/** Gives a text if the file cannot be used. */
async function open(
  bytes: Buffer | undefined,
  folder: string,
  options: SiteOptions,
): Promise<Contents | string> {
  if (!bytes) return { recipients: [], held: new Map() };
  const path = join(folder, SECRETS);
  const identities = identityFiles(options.identity);
  const askToJoin = `have someone who can read it add your public key to ${join(folder, RECIPIENTS)} and apply`;
  if (identities.length === 0)
    return `${path} is encrypted with age. Give its key with --identity FILE. Or make your own with age-keygen, and ${askToJoin}`;
  const own = await publicKeysOf(identities);
  let stored;
  try {
    stored = objectInJson((await new Keyring(identities, new FileReader()).decrypt(bytes)).toString());
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    if (error.message.startsWith("is not encrypted to"))
      return `${path} ${error.message}. Give another with --identity, or ${askToJoin}. Yours is ${own[0]}`;
  }
  const { version, recipients, secrets } = (stored ?? {}) as Record<string, unknown>;
  if (typeof version === "number" && version > VERSION)
    return `${path} is from a newer Lightfoot. Upgrade this one`;
  const entries = (Array.isArray(secrets) ? secrets : [null]) as (ReturnType<Held["get"]> | null)[];
  if (version !== VERSION || !Array.isArray(recipients) || !entries.every((each) => each?.record?.name))
    return `${path} is damaged. Restore it from git or a backup. After a merge, take one side of it whole`;
  return {
    recipients: recipients as string[],
    held: new Map(entries.map((each) => [each!.record.name, each!])),
  };
}

/** False if either file is no longer as it was read. */
async function store(
  contents: Contents,
  folder: string,
  before: Snapshot,
  options: SiteOptions,
): Promise<boolean> {
  const [path, listPath] = [join(folder, SECRETS), join(folder, RECIPIENTS)];
  try {
    const given = identityFiles(options.identity);
    const own = await publicKeysOf(given.length > 0 ? given : [await makeIdentity(options.notice)]);
    const recipients = contents.recipients.length > 0 ? contents.recipients : own;
    if (!own.some((key) => recipients.includes(key)))
      throw badInput(
        `${listPath} lacks your key, so you could not read ${SECRETS} again`,
        `Add this line to it: ${own[0]}`,
      );
    const secrets = [...contents.held.keys()].toSorted().map((name) => contents.held.get(name));
    const text = await encrypt(
      `${JSON.stringify({ version: VERSION, recipients, secrets }, null, 1)}\n`,
      recipients,
    );
    const target = realPathOf(path);
    const isStored = await whileLocked(dirname(target), () => {
      const now = snapshotOf(folder);
      if (!isSame(now.secrets, before.secrets) || !isSame(now.recipients, before.recipients)) return false;
      if (!now.recipients)
        replaceFile(
          listPath,
          `# Who can read ${SECRETS}. Add a line, and apply.\n${recipients.join("\n")}\n`,
        );
      replaceFile(target, text);
      return true;
    });
    if (isStored) options.notice?.(`Wrote the site's generated secrets to ${path}, encrypted. Commit it.`);
    return isStored;
  } catch (error) {
    if (errorCode(error) === undefined) throw error;
    throw badInput(
      `the site's generated secrets cannot be stored in ${path}: ${(error as Error).message}`,
      "No new value was sent to any machine.",
    );
  }
}

function isSame(a: Buffer | undefined, b: Buffer | undefined): boolean {
  return a && b ? a.equals(b) : a === b;
}
