// Which keys are no longer declared, and what is to become of each in all the files of its user.
import { describeKey, keyLinesIn, parseKeyLine, type KeyLine } from "#formats/authorized-keys.ts";
import { wasAdded } from "#formats/index.ts";
import type { ClaimId } from "#model/address.ts";
import { must } from "#model/bug.ts";
import { claimsOn } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { bytesAt, followed, type Disk } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import { recordsOn, type PartRecord } from "#model/ledger.ts";
import { once } from "#model/once.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { KEY_FILES, settingId } from "#model/setting.ts";
import { pathId } from "#model/step.ts";
import { explained, NO_PART, openFile, partClaimId } from "../../disk/shared-edit.ts";
import type { Lapsed, PlanDraft } from "../../draft.ts";
import { placesSshdReads, type KeyUser } from "./sshd-keys.ts";

export type LapsedPart = Lapsed<PartRecord>;

export interface LapsedKey {
  key: KeyLine;
  /** The holdings of its lines. The first also stands for any line that has no holding. */
  parts: [LapsedPart, ...LapsedPart[]];
  users: KeyUser[];
  /** The key files in the home that it was in. */
  places: string[];
  /** False if the key was there first and a person asked for the release. */
  isRevoked: boolean;
  /** The holdings of the lines that were there before ours. */
  first: LapsedPart[];
  /** The lines that were there first, and that an earlier revocation removed. */
  former: { place: string; line: string }[];
}

/** The key that an owned line holds, if the line is in a file that sshd takes keys from. */
export function keyOf({ path, part, isKey }: PartRecord): KeyLine | undefined {
  return part.type === "line" && (isKey || isKeyFile(path)) ? parseKeyLine(part.line) : undefined;
}

export function isKeyFile(path: string): boolean {
  return KEY_FILES.some((name) => name === nameOf(path));
}

export function idOfLine(place: string, line: string): ClaimId {
  return partClaimId(place, { type: "line", line });
}

export function linesOfKey(disk: Disk, place: string, { blob }: KeyLine): KeyLine[] {
  const lines = explained(place, "Unparsable", () => keyLinesIn(bytesAt(disk, place)));
  return lines.filter((each) => each.blob === blob);
}

/** `desiredParts` are the parts that modules claim, by file. */
export function lapsedKeys(
  draft: PlanDraft,
  lapsed: readonly LapsedPart[],
  desiredParts: ReadonlyMap<string, readonly { part: PartRecord["part"] }[]>,
): LapsedKey[] {
  const { ledger, observation } = draft.input;
  const { disk } = observation;
  const filesIn = (folder: string): string[] =>
    KEY_FILES.map((name) => followed(disk, childOf(folder, name)));
  const filesOf = ({ home }: KeyUser): string[] => filesIn(childOf(home, ".ssh"));
  const homes = once(() => heldUsers(draft).map((user) => ({ user, files: filesOf(user) })));
  const hasEntry = ({ name }: KeyUser): boolean =>
    draft.claimantsOf(settingId({ type: "user", name })).length > 0;
  const lines = lapsed.flatMap((each) => {
    const [key, { path }] = [each.stays ? undefined : keyOf(each.record), each.record];
    if (key === undefined) return [];
    const users = homes().flatMap(({ user, files }) => (files.includes(path) ? user : []));
    const files = users.length === 0 && isKeyFile(path) ? filesIn(parentOf(path)) : users.flatMap(filesOf);
    return { each, key, users, places: [...new Set([...files, path])] };
  });
  return [...groupBy(lines, ({ key, places }) => `${key.blob} ${places.join()}`).values()].flatMap(
    (alike) => {
      const { key, users, places } = must(alike[0], "a group's first line");
      const parts = alike.map(({ each }) => each) as LapsedKey["parts"];
      const isOfKey = (line: string): boolean => parseKeyLine(line)?.blob === key.blob;
      // A blocked module makes no claims, but it keeps what it holds.
      const isHeld = (id: ClaimId): boolean =>
        ledger.claims.has(id) && !lapsed.some((each) => each.id === id);
      const isWanted = (place: string): boolean =>
        desiredParts.get(place)?.some(({ part }) => part.type === "line" && isOfKey(part.line)) === true ||
        linesOfKey(disk, place, key).some(({ line }) => isHeld(idOfLine(place, line)));
      const judged = draft.attempt(ownersOf(parts), (): LapsedKey[] => {
        if (places.some(isWanted)) return [];
        // What `exclusiveKeys` removed is given back like any line, unless its user's entry goes from a module that stays.
        const isStray = parts.every(({ record }) => record.wrote === NO_PART);
        const isLeaving = ownersOf(parts).every((module) => !draft.input.inputs.has(module));
        if (isStray && (isLeaving || users.some(hasEntry))) return [];
        const isNew = parts.some(({ record }) => record.isNewKey);
        const first = isNew ? [] : parts.filter((each) => isFound(draft, each));
        const former = Object.entries(ledger.revoked ?? {}).flatMap(([id, { line = "" }]) =>
          places.flatMap((place) => (isOfKey(line) && id === idOfLine(place, line) ? { place, line } : [])),
        );
        // Older records do not say whether the key was new. But a line that has replaced ours cannot have been there first.
        const isOurs = isNew || (first.length === 0 && !parts.some((each) => isThere(disk, each)));
        const isRevoked = !parts.every(({ isReleased }) => isReleased) || (isOurs && former.length === 0);
        return [{ key, parts, users, places, isRevoked, first, former }];
      });
      return judged ?? [];
    },
  );
}

export function ownersOf(parts: readonly LapsedPart[]): string[] {
  return [...new Set(parts.flatMap(({ owners }) => owners))];
}

/** Blocks a revocation that would leave the key working. */
export function blockUnrevoked(draft: PlanDraft, keys: readonly LapsedKey[]): void {
  for (const { key, parts, users, places, isRevoked } of keys)
    draft.attempt(ownersOf(parts), () => {
      const disk = draft.declaredDisk();
      const name = describeKey(key, parts[0].record);
      const losers = users.filter((user) => !isDeclaredFor(draft, user, key));
      for (const place of new Set(losers.flatMap((user) => placesSshdReads(draft, disk, user)))) {
        const lines = linesOfKey(disk, place, key);
        if (lines.length === 0 || (!isRevoked && places.includes(place))) continue;
        const file = openFile(place, "text", bytesAt(disk, place));
        // A line that cannot be read as a line is in a module's block.
        const isDeclared = ({ line }: KeyLine): boolean =>
          draft.claimantsOf(idOfLine(place, line)).length > 0 || !file.read({ type: "line", line });
        if (isRevoked && draft.claimantsOf(pathId(place)).length === 0 && !lines.some(isDeclared))
          throw new Failure(
            "Shadowed",
            `${name} cannot be revoked while it is in ${place}, which sshd also reads; take it out there`,
          );
        draft.warn(`${name} still logs in, since it stays in ${place}`);
      }
    });
}

function isDeclaredFor({ input }: PlanDraft, { name }: KeyUser, { blob }: KeyLine): boolean {
  return claimsOn(input.revision, "setting").some(
    ({ setting }) => setting.name === name && parseKeyLine(setting.item ?? "")?.blob === blob,
  );
}

/** Whether the line was there before ours. Someone's edit of our line is held as absent with `stays`, and was not. */
function isFound({ input }: PlanDraft, { record }: LapsedPart): boolean {
  if (record.wrote === NO_PART) return !record.stays;
  return !wasAdded(input.ledger.shared.get(record.path), record.part);
}

export function isThere(disk: Disk, { record: { path, part } }: LapsedPart): boolean {
  return openFile(path, "text", bytesAt(disk, path)).read(part) !== undefined;
}

/** The users that modules had declared. */
function heldUsers({ input: { ledger, observation } }: PlanDraft): KeyUser[] {
  return recordsOn(ledger, "setting").flatMap(({ setting: { type, name, field } }) => {
    if (type !== "user" || field) return [];
    const [home = name === "root" ? "/root" : `/home/${name}`, uid] = (["home", "uid"] as const).map(
      (field) => {
        const state = observation.settings?.states.get(settingId({ type: "user", name, field }));
        return state instanceof Failure ? undefined : state?.value;
      },
    );
    return { name, home: home.replace(/(?<=.)\/+$/, ""), uid: uid === undefined ? undefined : Number(uid) };
  });
}
