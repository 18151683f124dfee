// Which files sshd takes a user's keys from, and whether it trusts them.
import { sshdValues, type Given } from "#formats/index.ts";
import { claimsOn } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { bytesAt, followed, typeAt, type Disk } from "#model/disk.ts";
import { childOf, parentOf } from "#model/paths.ts";
import { KEY_FILES } from "#model/setting.ts";
import { explained } from "../../disk/shared-edit.ts";
import type { PlanDraft } from "../../draft.ts";

const CONFIG = "/etc/ssh/sshd_config";
const DEFAULT_FILES = KEY_FILES.map((name) => `.ssh/${name}`);

export interface KeyUser {
  name: string;
  home: string;
  /** Undefined for a user who is not there yet. */
  uid?: number;
}

type Planning = Pick<PlanDraft, "input">;

/** Undefined for a user whom the machine's own files do not have. */
export function localUser(disk: Disk, name: string): KeyUser | undefined {
  const [, , uid, , , home] = rowsOf(disk, "/etc/passwd").find(([each]) => each === name) ?? [];
  return home ? { name, home, uid: Number(uid) } : undefined;
}

/** Every file that sshd may take the user's keys from, with its links resolved. */
export function placesSshdReads(draft: Planning, disk: Disk, user: KeyUser): string[] {
  const tokens: Record<string, string> = { h: user.home, u: user.name, U: String(user.uid), "%": "%" };
  return valuesFor(draft, disk, user, "AuthorizedKeysFile", DEFAULT_FILES)
    .flatMap(({ words }) => words.filter((word) => word.toLowerCase() !== "none"))
    .map((word) => word.replace(/^~\//, "%h/").replace(/%(.)/g, (all, token: string) => tokens[token] ?? all))
    .map((path) => (path.startsWith("/") ? path : `${user.home}/${path}`).replace(/\/(?:\.?\/)+/g, "/"))
    .map((path) => followed(disk, path));
}

/** Throws unless sshd would heed the keys that we write for the user. `disk` has our files. */
export function requireHeeded(draft: PlanDraft, disk: Disk, user: KeyUser): void {
  if (bytesAt(disk, CONFIG) === undefined) return;
  const path = childOf(childOf(user.home, ".ssh"), KEY_FILES[0]);
  const place = followed(disk, path);
  if (!placesSshdReads(draft, disk, user).includes(place)) {
    const file = valuesFor(draft, disk, user, "AuthorizedKeysFile", DEFAULT_FILES).at(-1)?.file ?? CONFIG;
    throw new Failure(
      "Shadowed",
      `sshd does not read ${path}, because of AuthorizedKeysFile in ${file}; add ${DEFAULT_FILES[0]} to it there, or declare the keys of ${user.name} with edits in the file that it names`,
    );
  }
  if (valuesFor(draft, disk, user, "StrictModes", []).some(({ words }) => /^(no|false)$/i.test(words.join())))
    return;
  const home = followed(disk, user.home);
  for (let each = place; ; each = parentOf(each)) {
    const fault = faultOf(draft, disk, user, each);
    if (fault)
      throw new Failure("StrictModes", `sshd refuses the keys of ${user.name}, since ${each} ${fault}`);
    if (each === home || each === "/") return;
  }
}

function faultOf({ input }: PlanDraft, disk: Disk, user: KeyUser, place: string): string | undefined {
  const [node, present] = [disk.node(place), input.observation.disk.node(place)];
  if (!("mode" in node)) return undefined;
  if (node.mode & 0o002) return "is world-writable; run chmod go-w on it";
  // Under --root, and before the user is made, the ids are not yet those that sshd will see.
  if (user.uid === undefined || !input.observation.live) return undefined;
  const { uid, gid } = "mode" in present ? present : node;
  if (![0, user.uid].includes(node.uid ?? uid ?? 0))
    return `belongs to another user; give it to ${user.name} with chown`;
  if (!(node.mode & 0o020)) return undefined;
  // Debian's sshd, unlike others, accepts a group that has nobody but the user.
  const members = groupsOn(disk).find((group) => group.gid === (node.gid ?? gid))?.members ?? [];
  const isOwnGroup = members.length > 0 && members.every((name) => name === user.name);
  return isOwnGroup && typeAt(disk, "/etc/debian_version") !== "absent"
    ? undefined
    : "is group-writable; run chmod g-w on it";
}

function valuesFor(
  draft: Planning,
  disk: Disk,
  { name }: KeyUser,
  keyword: string,
  fallback: string[],
): Given[] {
  const login = { user: name, groups: () => groupsOf(draft, disk, name) };
  return explained(CONFIG, "Unparsable", () =>
    sshdValues(CONFIG, keyword, login, fallback, {
      read: (path) => bytesAt(disk, path),
      list: (folder) => (typeAt(disk, disk.follow(folder)) === "directory" ? disk.list(folder) : []),
    }),
  );
}

/** Undefined for a user whom the machine's own files do not have. */
function groupsOf({ input }: Planning, disk: Disk, user: string): string[] | undefined {
  if (!rowsOf(disk, "/etc/passwd").some(([name]) => name === user)) return undefined;
  const declared = claimsOn(input.revision, "setting").flatMap(({ setting: { name, field, item } }) =>
    name === user && field === "groups" ? (item ?? []) : [],
  );
  return [
    ...declared,
    ...groupsOn(disk).flatMap(({ name, members }) => (members.includes(user) ? name : [])),
  ];
}

/** A group's members include those who have it as their primary group. */
function groupsOn(disk: Disk): { name: string; gid: number; members: string[] }[] {
  const users = rowsOf(disk, "/etc/passwd");
  return rowsOf(disk, "/etc/group").map(([name = "", , gid, listed = ""]) => ({
    name,
    gid: Number(gid),
    members: [...listed.split(","), ...users.map((row) => (row[3] === gid ? row[0]! : ""))].filter(Boolean),
  }));
}

function rowsOf(disk: Disk, path: string): string[][] {
  return (bytesAt(disk, path) ?? "").split("\n").flatMap((line) => (line ? [line.split(":")] : []));
}
