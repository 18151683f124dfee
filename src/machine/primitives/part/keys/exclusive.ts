// With `exclusiveKeys`, each line of a key that nobody declares is owned as absent.
import { describeKey, keyLinesIn, parseKeyLine, type KeyLine } from "#formats/authorized-keys.ts";
import type { PartClaim, SettingClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { bytesAt, followed } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import { recordsOn } from "#model/ledger.ts";
import { childOf } from "#model/paths.ts";
import { KEY_FILES, settingId } from "#model/setting.ts";
import { explained } from "../../disk/shared-edit.ts";
import type { PlanDraft } from "../../draft.ts";
import { accountOf } from "./claims.ts";
import { readKeyFile } from "./key-lines.ts";
import { placesSshdReads, type KeyUser } from "./sshd-keys.ts";

export function strayKeyClaims(draft: PlanDraft, claims: readonly SettingClaim[]): PartClaim[] {
  return claims
    .filter(({ setting }) => setting.field === "exclusiveKeys")
    .flatMap((claim) => draft.attempt([claim.origin.module], () => straysOf(draft, claim, claims)) ?? []);
}

function straysOf(
  draft: PlanDraft,
  { setting, origin }: SettingClaim,
  all: readonly SettingClaim[],
): PartClaim[] {
  const { ledger, observation } = draft.input;
  const values = new Map(all.map((each) => [settingId(each.setting), each.value]));
  const { home, login } = accountOf(draft, setting.name, values);
  const records = groupBy(recordsOn(ledger, "part"), ({ path }) => path);
  const files = KEY_FILES.map((name) =>
    readKeyFile(draft.input, records, childOf(childOf(home, ".ssh"), name)),
  );
  const places = files.map(({ path }) => followed(observation.disk, path));
  const declared = new Set(
    [
      ...all.flatMap(
        ({ setting: { name, field, item } }) =>
          (name === setting.name && field === "sshAuthorizedKeys" && item) || [],
      ),
      ...editedLines(draft, places),
    ].flatMap((line) => parseKeyLine(line)?.blob ?? []),
  );
  // A key that we hold is either a blocked module's, or is being revoked.
  const held = new Set(
    files.flatMap((file) => file.held.flatMap(({ blob, isAbsent }) => (isAbsent ? [] : blob))),
  );
  const isStray = ({ blob }: KeyLine): boolean => !declared.has(blob) && !held.has(blob);
  requireNoneElsewhere(draft, login, places, isStray);

  const rival = ledger.claims.has(settingId(setting)) ? "drift" : "found";
  return files.flatMap(({ path, lines, held: removed }) =>
    [...lines.filter(({ isInBlock }) => !isInBlock), ...removed].filter(isStray).map((key): PartClaim => ({
      primitive: "part",
      // The line is someone else's, so it holds none of the entry's secrets.
      origin: { ...origin, sensitive: false },
      path,
      format: "text",
      part: { type: "line", line: key.line },
      value: true,
      authorizedKey: { name: describeKey(key, {}), rival },
    })),
  );
}

/** The lines that `edits` declare in these files. */
function editedLines(draft: PlanDraft, places: readonly string[]): string[] {
  return draft
    .claimsOn("part")
    .filter(({ path }) => places.includes(followed(draft.input.observation.disk, path)))
    .flatMap(({ part }) => (part.type === "line" ? part.line : part.type === "match" ? part.lines : []));
}

/** A file that sshd is told to read may be shared among users, so its lines are not ours to remove. */
function requireNoneElsewhere(
  draft: PlanDraft,
  user: KeyUser,
  own: readonly string[],
  isStray: (key: KeyLine) => boolean,
): void {
  const { disk } = draft.input.observation;
  // An unreadable configuration is ignored, since a module may be about to replace it.
  for (const place of draft.attempt([], () => placesSshdReads(draft, disk, user)) ?? []) {
    if (own.includes(place) || draft.claimsOn("path").some(({ path }) => followed(disk, path) === place))
      continue;
    const edited = editedLines(draft, [place]);
    const lines = explained(place, "Unparsable", () => keyLinesIn(bytesAt(disk, place)));
    const stray = lines.find((key) => isStray(key) && !edited.includes(key.line));
    if (stray)
      throw new Failure(
        "Shadowed",
        `the keys of ${user.name} are not exclusive while ${describeKey(stray, {})} is in ${place}, which sshd also reads; take it out there, or declare it`,
      );
  }
}
