// The few settings of ansible.cfg that say which hosts there are and how to log in to them.
import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { decodeText, FileReader } from "#config/load/read-file.ts";
import { unreadableFile } from "#config/load/unreadable.ts";
import { InputError } from "#model/diagnostic.ts";
import type { LoginDefaults } from "../login.ts";
import type { PasswordSource } from "./vault.ts";

const NAME = "ansible.cfg";

export interface AnsibleConfig {
  inventory: string[];
  login: LoginDefaults;
  passwords: PasswordSource[];
  merges: boolean;
}

const isFile = (path: string): boolean => fs.existsSync(path) && fs.statSync(path).isFile();

/** The ansible.cfg that a path of `-i` is, or has in it. */
export function configAt(path: string): string | undefined {
  return [...(path.endsWith(NAME) ? [path] : []), join(path, NAME)].find(isFile);
}

/** Ansible's order. Like it, this passes over a working folder in which anyone could have put one. */
function usualConfig(): string | undefined {
  const named = expanded(process.env.ANSIBLE_CONFIG ?? "");
  const isShared = (fs.statSync(".").mode & 0o002) !== 0;
  const paths = [...(named ? [named, join(named, NAME)] : []), ...(isShared ? [] : [NAME])];
  return [...paths, join(homedir(), `.${NAME}`), `/etc/ansible/${NAME}`].find(isFile);
}

/** Ansible's environment variables win over the file. `runsCommands` allows a password program that only the file names. */
export function readConfig(
  given: string | undefined,
  { runsCommands }: { runsCommands: boolean },
): AnsibleConfig {
  const file = given ?? usualConfig();
  const defaults = file === undefined ? new Map<string, string>() : defaultsIn(file);
  const setting = (name: string): { text: string; folder: string; isOwn: boolean } => {
    const own = process.env[`ANSIBLE_${name.toUpperCase()}`];
    return {
      text: own || (defaults.get(name) ?? ""),
      folder: own ? "." : dirname(file ?? "."),
      isOwn: Boolean(own),
    };
  };
  const pathOf = (text: string, folder: string): string =>
    isAbsolute(expanded(text)) ? expanded(text) : join(folder, expanded(text));
  const itemsOf = (text: string): string[] => text.split(",").flatMap((item) => item.trim() || []);

  const [inventory, key, password, ids] = [
    "inventory",
    "private_key_file",
    "vault_password_file",
    "vault_identity_list",
  ].map(setting);
  const labelled = itemsOf(ids!.text).flatMap((id): PasswordSource[] => {
    const [, label, path = ""] = /^(?:([^@]*)@)?(.*)$/s.exec(id)!;
    return path.startsWith("prompt")
      ? []
      : [{ path: pathOf(path, "."), label, mayRun: runsCommands || ids!.isOwn }];
  });
  return {
    inventory: itemsOf(inventory!.text).map((path) => pathOf(path, inventory!.folder)),
    login: {
      user: setting("remote_user").text || undefined,
      port: setting("remote_port").text || undefined,
      identityFile: key!.text ? pathOf(key!.text, key!.folder) : undefined,
    },
    passwords: password!.text
      ? [
          ...labelled,
          { path: pathOf(password!.text, password!.folder), mayRun: runsCommands || password!.isOwn },
        ]
      : labelled,
    merges: setting("hash_behaviour").text === "merge",
  };
}

function expanded(path: string): string {
  return path
    .replace(/^~(?=\/|$)/, () => homedir())
    .replace(
      /\$(\w+)|\$\{(\w+)\}/g,
      (whole, bare?: string, braced?: string) => process.env[bare ?? braced!] ?? whole,
    );
}

function defaultsIn(file: string): Map<string, string> {
  let text: string;
  try {
    text = decodeText(new FileReader().regular(file));
  } catch (error) {
    throw new InputError([unreadableFile(file, error)]);
  }
  const settings = new Map<string, string>();
  let section: string | undefined;
  let last: { name: string; indent: number } | undefined;
  for (const written of text.split(/\r\n?|\n/)) {
    const line = written.replace(/^\s*#.*|(?:^|\s);.*/, "").trim();
    const indent = written.search(/\S/);
    if (line === "") continue;
    // A line that is indented further continues the value above it.
    if (last && indent > last.indent) {
      if (section === "defaults") settings.set(last.name, `${settings.get(last.name)} ${line}`.trim());
      continue;
    }
    const [, header, name, value] = /^\[(.+)\]|^([^=:]+)[=:](.*)/.exec(line) ?? [];
    section = header ?? section;
    last = name === undefined ? undefined : { name: name.trim().toLowerCase(), indent };
    if (last && section === "defaults")
      settings.set(last.name, value!.trim().replace(/^(["'])(.*)\1$/, "$2"));
  }
  return settings;
}
