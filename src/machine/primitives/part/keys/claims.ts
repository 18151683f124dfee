// Authorized keys, as lines of the files in each user's home.
import { describeKey, keyLinesIn, parseKeyLine, type KeyLine } from "#formats/authorized-keys.ts";
import { must } from "#model/bug.ts";
import type { PartClaim, PathClaim, Permissions, SettingClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { bytesAt, followed } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import { recordsOn } from "#model/ledger.ts";
import { childOf } from "#model/paths.ts";
import { KEY_FILES, NO_HOME, settingId, type SettingField, type SettingState } from "#model/setting.ts";
import { pathId } from "#model/step.ts";
import { explained } from "../../disk/shared-edit.ts";
import type { PlanDraft } from "../../draft.ts";
import { linesFor, readKeyFile, type DesiredLine, type KeyFile } from "./key-lines.ts";
import { placesSshdReads, requireHeeded, type KeyUser } from "./sshd-keys.ts";

type DeclaredKey = KeyLine & Pick<SettingClaim, "origin">;

export interface Account {
  home: string;
  /** The home that it has now, where that is another. */
  formerHome?: string;
  ids: Permissions;
  login: KeyUser;
}

/** The lines for each key, and their folder if it is missing. */
export function keyClaims(draft: PlanDraft, claims: readonly SettingClaim[]): (PartClaim | PathClaim)[] {
  const keys = claims.filter(({ setting }) => setting.field === "sshAuthorizedKeys");
  if (keys.length === 0) return [];
  const declared = new Map(claims.map(({ setting, value }) => [settingId(setting), value]));
  const folders = new Set(draft.claimsOn("path").map(({ path }) => path));
  const records = groupBy(recordsOn(draft.input.ledger, "part"), ({ path }) => path);
  return [...groupBy(keys, ({ setting }) => setting.name)].flatMap(([user, ofUser]) => {
    const all = ofUser.map(declaredKey);
    return [...groupBy(all, ({ origin }) => origin.module)].flatMap(([module, own]) => {
      const lowered = draft.attempt([module], (): (PartClaim | PathClaim)[] => {
        const { home, formerHome, ids, login } = accountOf(draft, user, declared);
        const filesIn = (place: string): KeyFile[] =>
          KEY_FILES.map((name) => readKeyFile(draft.input, records, childOf(childOf(place, ".ssh"), name)));
        const [folder, files] = [childOf(home, ".ssh"), filesIn(home)];
        requireReadable(draft, user, childOf(folder, KEY_FILES[0]), ids);
        if (formerHome) warnOfKeysLeft(draft, user, filesIn(formerHome), [...all, ...files.flatMap(linesIn)]);
        const elsewhere = keysElsewhere(draft, login, files);
        const lines = own.flatMap((key) =>
          linesFor(key, declarationsOf(key, user, all), files, elsewhere, key.origin.sensitive).map(
            (desired) => lineClaim(desired, key, ids),
          ),
        );
        if (folders.has(folder) || isTheirFolder(draft, folder)) return lines;
        const origin = { ...must(own[0], "a module's first key").origin, sensitive: false };
        const desired = { type: "directory", mode: 0o700, ...ids } as const;
        return [{ primitive: "path", origin, path: folder, desired }, ...lines];
      });
      return lowered ?? [];
    });
  });
}

/** Blocks the modules whose keys sshd would ignore. */
export function blockUnheededKeys(draft: PlanDraft): void {
  const claims = draft.claimsOn("setting");
  const keys = claims.filter(({ setting }) => setting.field === "sshAuthorizedKeys");
  const declared = new Map(claims.map(({ setting, value }) => [settingId(setting), value]));
  for (const [user, own] of groupBy(keys, ({ setting }) => setting.name))
    draft.attempt(
      own.map(({ origin }) => origin.module),
      () => requireHeeded(draft, draft.declaredDisk(), accountOf(draft, user, declared).login),
    );
}

function keysElsewhere(draft: PlanDraft, user: KeyUser, files: readonly KeyFile[]): KeyLine[] {
  const { disk } = draft.input.observation;
  // An unreadable configuration is ignored, since a module may be about to replace it.
  const lines = draft.attempt([], () =>
    placesSshdReads(draft, disk, user)
      .filter((place) => !files.some(({ path }) => followed(disk, path) === place))
      .flatMap((place) => explained(place, "Unparsable", () => keyLinesIn(bytesAt(disk, place)))),
  );
  return lines ?? [];
}

/** A key of an unknown type is identified by its whole line. */
function declaredKey({ origin, setting }: SettingClaim): DeclaredKey {
  const item = must(setting.item, "an authorized key's line");
  return { origin, ...(parseKeyLine(item) ?? { line: item, blob: item, options: "" }) };
}

/** One module may declare a key on several lines, as for each `from=`. Another module's line would lift its restrictions. */
function declarationsOf(key: DeclaredKey, user: string, all: readonly DeclaredKey[]): DeclaredKey[] {
  const alike = all.filter(({ blob }) => blob === key.blob);
  const optionsIn = ({ origin }: DeclaredKey): string => {
    const own = alike.filter((each) => each.origin.module === origin.module);
    return [...new Set(own.map(({ options }) => options))].toSorted().join("\n");
  };
  const rival = alike.find((other) => optionsIn(other) !== optionsIn(key));
  if (rival === undefined) return alike;
  const name = describeKey(key, { sensitive: key.origin.sensitive || rival.origin.sensitive });
  throw new Failure(
    "Conflict",
    `module ${rival.origin.module} gives ${name} of user ${user} other options; make them the same, or remove one`,
  );
}

function lineClaim(desired: DesiredLine, { origin }: DeclaredKey, ids: Permissions): PartClaim {
  const permissions = { mode: 0o600, ...ids };
  return { primitive: "part", origin, format: "text", value: true, permissions, ...desired };
}

function linesIn({ lines }: KeyFile): KeyLine[] {
  return lines;
}

function warnOfKeysLeft(draft: PlanDraft, user: string, former: KeyFile[], coming: readonly KeyLine[]): void {
  for (const { path, lines } of former) {
    if (lines.every((key) => coming.some(({ blob }) => blob === key.blob))) continue;
    draft.warn(
      `the other keys in ${path} no longer let anyone in once the home of ${user} has changed`,
      "Declare those that should, or copy them to the new home.",
    );
  }
}

/** sshd reads the file as the user, and an edit never changes the owner of a file that is there. */
function requireReadable(draft: PlanDraft, user: string, path: string, { owner, group }: Permissions): void {
  const file = draft.input.observation.disk.node(path);
  if (file.type !== "file" || !owner || file.uid === owner) return;
  if (file.mode & (file.gid === group ? 0o040 : 0o004)) return;
  const message = `${user} cannot read ${path}, so sshd will accept none of its keys`;
  // With the group's bit set, another group of the user or an ACL may still allow it.
  if (file.mode & 0o040) draft.warn(message, `Give the file to ${user} with chown.`);
  else throw new Failure("KeysUnreadable", `${message}; give the file to ${user} with chown`);
}

function isTheirFolder({ input }: PlanDraft, folder: string): boolean {
  const { disk } = input.observation;
  return disk.outline(folder).type !== "absent" && !input.ledger.claims.has(pathId(disk.place(folder)));
}

/** Of a user who is not there yet, the home is a guess and the ids are not known. */
export function accountOf(
  draft: PlanDraft,
  name: string,
  declared: ReadonlyMap<string, string | undefined>,
): Account {
  const { settings, live, imagined } = draft.input.observation;
  const idOf = (field: SettingField): string => settingId({ type: "user", name, field });
  const stateOf = (field: SettingField): SettingState | undefined => {
    const state = settings?.states.get(idOf(field));
    if (state instanceof Failure) throw state;
    return state;
  };
  const present = stateOf("home")?.value;
  const home = usableHome(
    declared.get(idOf("home")) ?? present ?? (name === "root" ? "/root" : `/home/${name}`),
  );
  if (home === undefined)
    throw new Failure("NoHome", `user ${name} has no home folder to keep authorized keys in; declare home`);
  const [uid, gid] = [stateOf("uid")?.value, stateOf("primaryGroup")?.aliases?.[0]];
  if (uid === undefined && name !== "root" && !live && !imagined)
    draft.warn(`the keys of ${name} are not given to ${name}, whom /etc/passwd under --root does not have`);
  const formerHome = usableHome(present ?? home);
  return {
    home,
    formerHome: formerHome === home ? undefined : formerHome,
    ids: uid === undefined ? {} : { owner: Number(uid), group: Number(gid) },
    login: { name, home, uid: uid === undefined ? undefined : Number(uid) },
  };
}

function usableHome(home: string): string | undefined {
  if (home === NO_HOME || !/^\/(?!.*(?:^|\/)\.\.?(?:\/|$))/.test(home)) return undefined;
  return home.replaceAll(/\/+/g, "/").replace(/(?<=.)\/$/, "");
}
