import {
  groupNamedBy,
  type PartClaim,
  type PathClaim,
  type Permissions,
  type SettingClaim,
} from "../../../model/claim.ts";
import { Failure } from "../../../model/diagnostic.ts";
import { groupBy } from "../../../model/group-by.ts";
import { childOf } from "../../../model/paths.ts";
import { NO_HOME, PRESENT, settingId, type SettingField } from "../../../model/setting.ts";
import { pathId } from "../../../model/step.ts";
import { isAs, type NewAccount, type SettingState } from "../../../model/system.ts";
import { typeAt } from "../../disk/lookups.ts";
import type { Draft } from "../draft.ts";

const KEYS_FILE = "authorized_keys";

/** `all` are every module's claims on the account. Undefined unless the claim is to have one. */
export function newAccountOf(
  { setting, value }: SettingClaim,
  all: readonly SettingClaim[],
): NewAccount | undefined {
  if ((setting.type !== "user" && setting.type !== "group") || setting.field || value === undefined)
    return undefined;
  const system = all.some((claim) => claim.system);
  const needsHome = all.some(({ setting: { field } }) => field === "home" || field === "sshAuthorizedKeys");
  const account: NewAccount = { system, hasHome: setting.type === "user" && (!system || needsHome) };
  for (const { setting: part, value: declared } of all)
    if (part.field && part.item === undefined && part.field !== "passwordHash")
      account[part.field] = declared;
  return account.home === NO_HOME ? { ...account, hasHome: false } : account;
}

/** Whether a user who is there already is given a home that is not. */
export function lacksHome(
  { input }: Draft,
  { setting, value }: SettingClaim,
  present: string | undefined,
): boolean {
  if (setting.field !== "home" || value === undefined || value === NO_HOME || present === undefined)
    return false;
  return typeAt(input.observation.disk, value) === "absent";
}

export function requireGroup(
  draft: Draft,
  claim: SettingClaim,
  declared: ReadonlyMap<string, unknown>,
): void {
  const group = groupNamedBy(claim);
  if (group === undefined || declared.has(`group:${group}`) || declared.has(`user:${group}`)) return;
  const isThere = isAs(draft.input.observation.settings?.states.get(`group:${group}`), PRESENT);
  if (isThere || /^\d+$/.test(group) || draft.awaitsPackages(claim.origin.module)) return;
  const needed = claim.origin.sensitive ? "a group" : `the group ${group}`;
  throw new Failure(
    "UnknownAccount",
    `user ${claim.setting.name} needs ${needed}, which this machine does not have; declare it in groups`,
  );
}

/** Authorized keys, as lines of a file in each user's home, and the folder for it where there is none. */
export function keyClaims(
  draft: Draft,
  claims: readonly SettingClaim[],
  paths: readonly PathClaim[],
): (PartClaim | PathClaim)[] {
  const keys = claims.filter(({ setting }) => setting.field === "sshAuthorizedKeys");
  if (keys.length === 0) return [];
  const declared = new Map(claims.map(({ setting, value }) => [settingId(setting), value]));
  const folders = new Set(paths.map(({ path }) => path));
  return [...groupBy(keys, ({ origin, setting }) => `${origin.module} ${setting.name}`).values()].flatMap(
    (own) => {
      const [{ origin, setting }] = own as [SettingClaim];
      const lowered = draft.attempt([origin.module], (): (PartClaim | PathClaim)[] => {
        const { home, ...ids } = accountOf(draft, setting.name, declared);
        const folder = childOf(home, ".ssh");
        const lines = own.map((claim) => keyLine(claim, folder, ids));
        warnIfUnreadable(draft, setting.name, childOf(folder, KEYS_FILE), ids);
        if (folders.has(folder) || isTheirFolder(draft, folder)) return lines;
        const wish = { type: "directory", mode: 0o700, ...ids } as const;
        return [{ primitive: "path", origin: { ...origin, sensitive: false }, path: folder, wish }, ...lines];
      });
      return lowered ?? [];
    },
  );
}

function keyLine({ origin, setting }: SettingClaim, folder: string, ids: Permissions): PartClaim {
  return {
    primitive: "part",
    origin,
    path: childOf(folder, KEYS_FILE),
    format: "text",
    part: { type: "line", line: setting.item ?? "" },
    value: true,
    permissions: { mode: 0o600, ...ids },
  };
}

/** sshd reads the file as the user, and an edit never changes the owner of a file that is there. */
function warnIfUnreadable(draft: Draft, name: string, path: string, { owner, group }: Permissions): void {
  const file = draft.input.observation.disk.node(path);
  if (
    file.type !== "file" ||
    !owner ||
    file.uid === owner ||
    file.mode & (file.gid === group ? 0o040 : 0o004)
  )
    return;
  draft.warn(
    `${name} cannot read ${path}, so sshd will accept none of its keys`,
    `Give the file to ${name} with chown.`,
  );
}

function isTheirFolder({ input }: Draft, folder: string): boolean {
  const { disk } = input.observation;
  return disk.outline(folder).type !== "absent" && !input.ledger.claims.has(pathId(disk.place(folder)));
}

/** Of a user who is not there yet, the home is a guess and the ids are not known. */
function accountOf(
  draft: Draft,
  name: string,
  declared: ReadonlyMap<string, string | undefined>,
): { home: string } & Permissions {
  const { settings, live, imagined } = draft.input.observation;
  const idOf = (field: SettingField): string => settingId({ type: "user", name, field });
  const stateOf = (field: SettingField): SettingState | undefined => {
    const state = settings?.states.get(idOf(field));
    if (state instanceof Failure) throw state;
    return state;
  };
  const home =
    declared.get(idOf("home")) ?? stateOf("home")?.value ?? (name === "root" ? "/root" : `/home/${name}`);
  if (home === NO_HOME || !/^\/(?!.*(?:^|\/)\.\.?(?:\/|$))/.test(home))
    throw new Failure("NoHome", `user ${name} has no home folder to keep authorized keys in; declare home`);
  const [uid, gid] = [stateOf("uid")?.value, stateOf("primaryGroup")?.aliases?.[0]];
  if (uid === undefined && name !== "root" && !live && !imagined)
    draft.warn(`the keys of ${name} are not given to ${name}, whom /etc/passwd under --root does not have`);
  const ids = uid === undefined ? {} : { owner: Number(uid), group: Number(gid) };
  return { home: home.replaceAll(/\/+/g, "/").replace(/(?<=.)\/$/, ""), ...ids };
}
