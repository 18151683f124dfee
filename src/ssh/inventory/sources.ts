// Tells what each `-i` is: Machine documents, or one of the things that Ansible takes.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Document, MachineDocument } from "#config/documents/document.ts";
import { parseDrafts } from "#config/documents/parse.ts";
import { readDocument } from "#config/documents/read-document.ts";
import { isAge } from "#config/load/age.ts";
import { loadDocuments } from "#config/load/index.ts";
import { ofKind } from "#config/render/scope.ts";
import { InputError, type Diagnostic } from "#model/diagnostic.ts";
import { badInput } from "#os/errors.ts";
import { configAt, readConfig } from "./ansible/config.ts";
import { isFolder } from "./ansible/files.ts";
import { AnsibleInventory } from "./ansible/index.ts";
import type { LoginDefaults } from "./login.ts";

export interface SourceOptions {
  host?: string[];
  inventory?: string[];
  vaultPasswordFile?: string[];
  identity?: string[];
}

export interface Sources {
  paths: string[];
  documents: MachineDocument[];
  ansible: { hosts: MachineDocument[]; groups: string[]; defaults: LoginDefaults };
}

/** With neither `-i` nor `-H`, it reads the inventory that ansible.cfg names. */
export async function readSources(
  options: SourceOptions,
  trust: { runsCommands: boolean },
): Promise<Sources> {
  const { inventory: given = [], vaultPasswordFile = [], identity: identities = [] } = options;
  if (given.length === 0 && options.host)
    return { paths: [], documents: [], ansible: { hosts: [], groups: [], defaults: {} } };
  const named = given.find(configAt);
  const config = readConfig(named && configAt(named), trust);
  const isConfig = (path: string): boolean =>
    path === named && (config.inventory.length > 0 || !isFolder(path));
  const paths =
    given.length > 0 ? given.flatMap((path) => (isConfig(path) ? config.inventory : path)) : config.inventory;
  if (paths.length === 0)
    throw named
      ? badInput(`${named} names no inventory`, "Give the inventory itself with -i.")
      : badInput(
          "--limit needs -H or -i",
          "Without them, or an inventory in ansible.cfg, this command works on this machine alone.",
        );

  const passwords = vaultPasswordFile.map((path) => ({ path, mayRun: true }));
  const ansible = new AnsibleInventory(config, passwords.length > 0 ? passwords : config.passwords);
  const { files } = ansible;
  const [ours, piped]: [string[], Document[]] = [[], []];
  for (const path of paths) {
    if (path.includes(",") && !existsSync(path)) ansible.addList(path);
    else if (isFolder(path)) {
      const found = files.inventoriesIn(path).map((file) => ({ file, bytes: files.found(file) }));
      if (found.some(({ bytes }) => isOurs(bytes))) ours.push(path);
      else for (const { file, bytes } of found) await ansible.addFile(file, bytes, path);
    } else {
      const { file, bytes, isRegular } = await files.given(path);
      if (!isOurs(bytes)) await ansible.addFile(file, bytes, isRegular ? dirname(path) : undefined);
      else if (isRegular) ours.push(path);
      else piped.push(...documentsIn(file, (await files.textOf(file, bytes)).text));
    }
  }
  return {
    paths,
    documents: ofKind([...(await loadDocuments(ours, { identities })), ...piped], "Machine"),
    ansible: { hosts: await ansible.machines(), groups: ansible.groupNames, defaults: config.login },
  };
}

function isOurs(bytes: Buffer): boolean {
  // Dropping the zeros makes UTF-16 readable enough.
  return (
    isAge(bytes) ||
    /apiVersion["']?\s*:\s*["']?lightfoot\.dev\//i.test(bytes.toString("latin1").replaceAll("\0", ""))
  );
}

/** The loader cannot read a pipe that has been read. */
function documentsIn(file: string, text: string): Document[] {
  const errors: Diagnostic[] = [];
  const documents = parseDrafts({ text, file, decrypted: false }, errors).flatMap(
    (draft) => readDocument(draft, errors) ?? [],
  );
  if (errors.length > 0) throw new InputError(errors);
  return documents;
}
