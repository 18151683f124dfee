// useradd and its kin, on the simulated disk. Each file that one writes is an effect of its own, in the real tool's order.
import { parseArgs } from "node:util";
import { sawToolWrite } from "../oracle/system-witness.ts";
import { exit, lines, operandsOf, put, write } from "./tool.ts";

const VALUED = ["uid", "gid", "home", "home-dir", "shell", "comment", "password", "add", "delete"];
const OPTIONS = Object.fromEntries([
  ...VALUED.map((name) => [name, { type: "string" }]),
  ...["system", "create-home", "no-create-home"].map((name) => [name, { type: "boolean" }]),
]);
const [FIRST_ID, LAST_ID] = [1000, 60_000];
export const COLUMNS = { uid: 2, gid: 3, comment: 4, home: 5, shell: 6 };

/** The fields of each line of /etc/passwd, /etc/group or /etc/shadow. */
export function rowsOf({ disk }, database) {
  return (disk.text(`/etc/${database}`)?.match(/.+/g) ?? []).map((line) => line.split(":"));
}

export const rowOf = (world, database, name) => rowsOf(world, database).find(([first]) => first === name);

export const membersOf = (row) => row?.[3].match(/[^,]+/g) ?? [];

function save(actor, database, row) {
  actor.effect(`write ${row[0]} to`, `/etc/${database}`);
  const rows = rowsOf(actor.world, database);
  const index = rows.findIndex(([name]) => name === row[0]);
  const all = index < 0 ? [...rows, row] : rows.with(index, row);
  write(actor, `/etc/${database}`, lines(all.map((each) => each.join(":"))));
  return exit(0);
}

const idsIn = (world, database) => rowsOf(world, database).map((row) => Number(row[2]));

/** People's ids count up from the highest, and the system's count down from the lowest. */
function freeId(world, database, { system }) {
  const ids = idsIn(world, database);
  return system
    ? Math.min(FIRST_ID, ...ids.filter((id) => id > 100)) - 1
    : Math.max(FIRST_ID - 1, ...ids.filter((id) => id <= LAST_ID)) + 1;
}

const gidOf = (world, group) => rowsOf(world, "group").find((row) => [row[0], row[2]].includes(group))?.[2];

const shadowRow = (name, hash) => [name, hash, "21000", "", "", "", "", "", ""];

function useradd(actor, name, flags) {
  const { world } = actor;
  const hasOwnGroup = flags.gid === undefined;
  if (!hasOwnGroup && gidOf(world, flags.gid) === undefined) return exit(6);
  if (rowOf(world, "passwd", name) || (hasOwnGroup && rowOf(world, "group", name))) return exit(9);
  if (idsIn(world, "passwd").includes(Number(flags.uid))) return exit(4);
  const uid = Number(flags.uid ?? freeId(world, "passwd", flags));
  const ownGid = idsIn(world, "group").includes(uid) ? freeId(world, "group", flags) : uid;
  const gid = hasOwnGroup ? ownGid : Number(gidOf(world, flags.gid));
  const { "home-dir": home = `/home/${name}`, comment = "", shell = "/bin/sh", password = "!" } = flags;
  save(actor, "passwd", [name, "x", uid, gid, comment, home, shell]);
  if (flags["create-home"]) sawToolWrite(world, home);
  save(actor, "shadow", shadowRow(name, password));
  if (hasOwnGroup) save(actor, "group", [name, "x", gid, ""]);
  if (!flags["create-home"] || world.disk.at(home)) return exit(0);
  actor.effect("make the home", home);
  put(actor, home, { type: "directory", mode: 0o700 });
  const folder = world.disk.numberAt(home);
  world.disk.change(folder, { uid, gid }, world.now);
  world.disk.sync(folder);
  return exit(0);
}

function usermod(actor, name, flags) {
  const row = rowOf(actor.world, "passwd", name);
  const gid = flags.gid && gidOf(actor.world, flags.gid);
  if (row === undefined || (flags.gid && !gid)) return exit(6);
  for (const [flag, value] of Object.entries({ ...flags, gid }))
    if (value !== undefined) row[COLUMNS[flag]] = value;
  return save(actor, "passwd", row);
}

function groupadd(actor, name, flags) {
  const { world } = actor;
  if (rowOf(world, "group", name)) return exit(9);
  if (idsIn(world, "group").includes(Number(flags.gid))) return exit(4);
  return save(actor, "group", [name, "x", flags.gid ?? freeId(world, "group", flags), ""]);
}

function gpasswd(actor, group, { add, delete: gone }) {
  const row = rowOf(actor.world, "group", group);
  const members = membersOf(row);
  if (row === undefined || !(add ? rowOf(actor.world, "passwd", add) : members.includes(gone)))
    return exit(3);
  const kept = add ? [...new Set([...members, add])] : members.filter((name) => name !== gone);
  return save(actor, "group", row.with(3, kept.join()));
}

const parsing = (tool) => (actor, args) => {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  return tool(actor, positionals[0], values);
};

export const ACCOUNT_TOOLS = {
  useradd: parsing(useradd),
  usermod: parsing(usermod),
  groupadd: parsing(groupadd),
  gpasswd: parsing(gpasswd),
  chpasswd(actor, _, { input }) {
    const [name, hash] = input.trimEnd().split(":");
    return rowOf(actor.world, "passwd", name) ? save(actor, "shadow", shadowRow(name, hash)) : exit(1);
  },
  getent({ world }, words) {
    const rows = operandsOf(words).map((name) => rowOf(world, words[0], name));
    return exit(rows.every(Boolean) ? 0 : 2, lines(rows.filter(Boolean).map((row) => row.join(":"))));
  },
};
