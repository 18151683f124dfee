// Accounts are changed by the machine's own tools, which take its locks and follow its login.defs.
import type { Host } from "../../host/host.ts";
import type { Argv } from "../../model/claim.ts";
import { parentOf } from "../../model/paths.ts";
import type { Setting, SettingField } from "../../model/setting.ts";
import type { NewAccount } from "../../model/system.ts";
import { accountTable } from "./files.ts";
import { COMMAND_TIMEOUT_MS, demand } from "../command.ts";
import { makeFolders, makeWhole } from "../new-folders.ts";

/** No password matches it. `!` would do too, but an sshd without PAM then refuses keys as well. */
const NO_PASSWORD = "*";

const FLAGS: Partial<Record<SettingField, string>> = {
  uid: "--uid",
  gid: "--gid",
  primaryGroup: "--gid",
  home: "--home",
  shell: "--shell",
  comment: "--comment",
};

export async function makeAccount(host: Host, { type, name }: Setting, account: NewAccount): Promise<void> {
  const fields = { ...account };
  // useradd refuses to make the user's own group where there is one of that name.
  if (type === "user" && (await accountTable(host, "group", [name])).has(name)) fields.primaryGroup ??= name;
  const flags = Object.entries(FLAGS).flatMap(([field, flag]) => {
    const value = fields[field as SettingField];
    return value === undefined ? [] : [field === "home" ? "--home-dir" : flag, value];
  });
  if (account.system) flags.push("--system");
  if (type === "user")
    flags.push("--password", NO_PASSWORD, account.hasHome ? "--create-home" : "--no-create-home");
  await runTool(host, [`${type}add`, ...flags, "--", name]);
}

/** Makes the user's home, or the folder that is to become it, unless that is there. */
export async function ensureHome(host: Host, name: string, coming?: string): Promise<void> {
  const { files } = host;
  const [, , uid, gid, , present] = (await accountTable(host, "passwd", [name])).get(name) ?? [];
  const home = coming ?? present;
  if (uid === undefined || !home?.startsWith("/") || files.stat(home) !== undefined) return;
  makeFolders(files, files.follow(parentOf(home)));
  makeWhole(files, files.place(home), { mode: 0o700, uid: Number(uid), gid: Number(gid) });
}

export function changeAccount(host: Host, setting: Setting, value: string | undefined): Promise<void> {
  const { type, name, field, item = "" } = setting;
  if (field === undefined) return runTool(host, [`${type}del`, "--", name]);
  if (field === "groups") return runTool(host, ["gpasswd", value ? "--add" : "--delete", name, "--", item]);
  // Every user can read a process's arguments.
  if (field === "passwordHash")
    return runTool(host, ["chpasswd", "--encrypted"], `${name}:${value ?? NO_PASSWORD}\n`);
  return runTool(host, [`${type}mod`, FLAGS[field] ?? "", value ?? "", "--", name]);
}

async function runTool({ commands }: Host, argv: Argv, input?: string): Promise<void> {
  await demand(commands, argv, COMMAND_TIMEOUT_MS, "AccountFailed", argv[0] ?? "", {
    input,
    needsSbin: true,
  });
}
