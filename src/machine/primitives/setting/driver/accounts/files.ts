import { textOf } from "#model/bytes.ts";
import { Failure } from "#model/diagnostic.ts";
import { PRESENT, type Setting, type SettingState } from "#model/setting.ts";
import type { Files } from "../../../../host/files.ts";
import type { Host } from "../../../../host/host.ts";
import { readNode } from "../../../path/driver/disk.ts";

const GETENT_TIMEOUT_MS = 10_000;
const NOT_THERE: SettingState = { value: undefined };

type Database = "passwd" | "group" | "shadow";

/** The fields of each line, by its first. */
type Table = Map<string, string[]>;

export async function readAccounts(
  host: Host,
  settings: readonly Setting[],
): Promise<(setting: Setting) => SettingState> {
  const namesOf = (type: Setting["type"]): string[] =>
    settings.flatMap((setting) => (setting.type === type ? setting.name : []));
  const joined = settings.flatMap(({ field, item }) => (field === "groups" ? (item ?? []) : []));
  host.files.refresh();
  const [users, groups] = await Promise.all([
    accountTable(host, "passwd", namesOf("user")),
    accountTable(host, "group", [...namesOf("group"), ...joined]),
  ]);
  let shadow: Table | undefined;
  return ({ type, name, field, item }) => {
    const line = (type === "user" ? users : groups).get(name);
    if (line === undefined) return NOT_THERE;
    if (field === undefined) return { value: PRESENT };
    if (field === "groups") {
      const [, , gid, members] = groups.get(item ?? "") ?? [];
      const state = members?.split(",").includes(name) ? { value: PRESENT } : NOT_THERE;
      return gid === line[3] ? { ...state, primary: true } : state;
    }
    if (field === "primaryGroup") return groupWithId(groups, line[3] ?? "");
    if (field === "passwordHash")
      return unlessBlank((shadow ??= localTable(host.files, "shadow")).get(name)?.[1], /^[!*]*$/);
    const column = { uid: 2, gid: 2, comment: 4, home: 5, shell: 6 }[field as string];
    return unlessBlank(line[column ?? -1], /^$/);
  };
}

/** The file's accounts, and those among `names` that only a directory service knows. */
export async function accountTable(host: Host, database: Database, names: readonly string[]): Promise<Table> {
  const table = localTable(host.files, database);
  const missing = [...new Set(names)].filter((name) => !table.has(name));
  // A directory service is that of the running system.
  if (missing.length === 0 || host.system === undefined) return table;
  const { stdout } = await host.commands.run(["getent", database, "--", ...missing], GETENT_TIMEOUT_MS);
  return new Map([...tableOf(stdout), ...table]);
}

function groupWithId(groups: Table, gid: string): SettingState {
  const names = [...groups].flatMap(([name, line]) => (line[2] === gid ? name : []));
  return { value: names[0] ?? gid, aliases: [gid, ...names] };
}

/** A placeholder is nobody's choice, so to fill it in overwrites nothing. */
function unlessBlank(text = "", blank: RegExp): SettingState {
  return blank.test(text) ? { value: undefined, aliases: [text] } : { value: text };
}

export function localTable(files: Files, database: Database): Table {
  const node = readNode(files, files.follow(`/etc/${database}`));
  if (node.type === "other" && database === "shadow")
    throw new Failure("Unmanageable", `/etc/shadow is ${node.what}`);
  return tableOf(node.type === "file" ? textOf(node.bytes) : "");
}

/** The first line for a name is the one that counts. */
export function tableOf(text: string): Table {
  const table: Table = new Map();
  for (const line of text.split(/\r?\n/)) {
    const fields = line.split(":");
    if (fields[0] && fields.length > 2 && !table.has(fields[0])) table.set(fields[0], fields);
  }
  return table;
}
