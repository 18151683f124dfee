// Accounts are changed by the machine's own tools, which take its locks and follow its login.defs.
import type { Argv } from "#model/claim.ts";
import { bytesOf } from "#model/node.ts";
import { parentOf } from "#model/paths.ts";
import { isAs, NO_HOME, type NewAccount, type Setting, type SettingField } from "#model/setting.ts";
import { COMMAND_TIMEOUT_MS, demand } from "../../../../host/demand.ts";
import type { Host } from "../../../../host/host.ts";
import { removeTree, syncFolders } from "../../../../store/private-files.ts";
import { readNode } from "../../../path/driver/disk.ts";
import { makeFolders, privateFolderIn, stageFolder } from "../../../path/driver/new-folders.ts";
import { accountTable, localTable, readAccounts } from "./files.ts";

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

/** Whether an account that is there is just what `makeAccount` leaves, as opposed to one that someone else made. */
export async function wasMadeAs(host: Host, setting: Setting, account: NewAccount): Promise<boolean> {
  const read = await readAccounts(host, [setting]);
  const fields = (Object.keys(FLAGS) as SettingField[]).filter((field) => account[field] !== undefined);
  // The password is blank where useradd was cut short between its two files.
  const hasOurPassword = (): boolean =>
    [NO_PASSWORD, ""].some((hash) => isAs(read({ ...setting, field: "passwordHash" }), hash));
  return (
    fields.every((field) => isAs(read({ ...setting, field }), account[field])) &&
    (setting.type === "group" || hasOurPassword())
  );
}

/** The user's home, and the folder that useradd fills a new home from. */
export async function skeletonOf(host: Host, name: string): Promise<{ home: string; skeleton: string }> {
  const { files } = host;
  const defaults = bytesOf(readNode(files, files.follow("/etc/default/useradd"))) ?? "";
  return {
    home: (await accountTable(host, "passwd", [name])).get(name)?.[5] ?? NO_HOME,
    skeleton: /^SKEL=(\/\S*[^\s/])/m.exec(defaults)?.[1] ?? "/etc/skel",
  };
}

/** Makes the user's home, or the folder that is to become it, unless that is there. */
export async function ensureHome(host: Host, name: string, coming?: string): Promise<void> {
  const { files } = host;
  const [, , uid, gid, , present] = (await accountTable(host, "passwd", [name])).get(name) ?? [];
  const home = coming ?? present;
  if (uid === undefined || !home?.startsWith("/")) return;
  const parent = files.follow(parentOf(home));
  makeFolders(files, parent);
  if (files.stat(home) === undefined) {
    const made = stageFolder(files, files.place(home), { mode: 0o700, uid: Number(uid), gid: Number(gid) });
    await files.sync([made]);
    files.rename(made, files.place(home));
  }
  removeTree(files, privateFolderIn(parent));
  await syncFolders(files, [home]);
}

/** useradd writes the user, its password, its own group and its home in turn, so a crash can leave out the later ones. */
export async function finishUser(host: Host, { name }: Setting, account: NewAccount): Promise<void> {
  const [, password, , gid] = localTable(host.files, "passwd").get(name) ?? [];
  const hash = password === "x" ? localTable(host.files, "shadow").get(name)?.[1] : password;
  if (gid === undefined || (hash ?? NO_PASSWORD) !== NO_PASSWORD) return;
  if (hash === undefined) await changeAccount(host, { type: "user", name, field: "passwordHash" }, undefined);
  if (account.primaryGroup === undefined && !(await accountTable(host, "group", [name])).has(name))
    await runTool(host, ["groupadd", "--gid", gid, "--", name]);
  if (account.hasHome) await ensureHome(host, name);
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
