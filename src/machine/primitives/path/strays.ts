// An exclusive folder owns, as absent, all in it that nobody declares.
import { inMebibytes, MIB } from "#model/bytes.ts";
import { allClaims, type SettingClaim } from "#model/claim.ts";
import { Failure, unlessFailure } from "#model/diagnostic.ts";
import { followed, type Disk } from "#model/disk.ts";
import { isSystemFolder } from "#model/exclusive.ts";
import { groupBy } from "#model/group-by.ts";
import { ancestorsOf, childOf, isWithin } from "#model/paths.ts";
import { settingId } from "#model/setting.ts";
import { pathId } from "#model/step.ts";
import type { PlanDraft } from "../draft.ts";
import type { PlacedClaim } from "./judge.ts";

/** Each stray is held in memory, and stored for a release. */
const MAX_STRAYS = 10_000;
const MAX_STRAY_BYTES = 256 * MIB;

/** The places that are no strays. */
interface Spared {
  /** With all that is under them. */
  whole: Set<string>;
  /** The folders above those, and what an ordinary release is about to remove. Strays may be inside. */
  alone: Set<string>;
}

export function placeStrays(draft: PlanDraft, layout: Disk, placed: readonly PlacedClaim[]): PlacedClaim[] {
  // A blocked module's claims are not all known.
  const folders = draft
    .claimsOn("setting")
    .filter(({ setting, origin }) => setting.type === "directory" && !draft.obstacles.has(origin.module));
  return [...groupBy(folders, ({ origin }) => origin.module)].flatMap(
    ([module, own]) =>
      draft.attempt([module], () => straysOf(draft, layout, own, sparedBy(draft, layout, placed, module))) ??
      [],
  );
}

function sparedBy(draft: PlanDraft, layout: Disk, placed: readonly PlacedClaim[], module: string): Spared {
  const { revision, ledger, observation } = draft.input;
  const others = [...allClaims(revision), ...draft.claimsOn("part")].flatMap((claim) =>
    "path" in claim && claim.primitive !== "path" ? claim.path : [],
  );
  // A container writes in what it mounts.
  const written = revision.consumers.flatMap(({ task, reads }) => [
    ...(task?.writes ?? []),
    ...reads.flatMap(({ path, mounted }) => (mounted ? path : [])),
  ]);
  const mounts = observation.mountPoints?.() ?? [];
  const whole = new Set([
    ...placed.map(({ place }) => place),
    ...placed.flatMap(({ claim }) => unlessFailure(() => layout.place(claim.path)) ?? []),
    ...[...others, ...written].flatMap((path) => [
      unlessFailure(() => layout.place(path)) ?? path,
      followed(layout, path),
    ]),
    ...mounts.flatMap((point) => [point, childOf(point, "lost+found")]),
  ]);
  const alone = new Set(ledger.folders);
  for (const { record, owners } of ledger.claims.values()) {
    if (!("path" in record)) continue;
    // What another exclusive folder has removed is a stray here too.
    if (record.primitive === "path" && record.wrote.type === "absent") continue;
    if (record.primitive !== "path" || !owners.includes(module)) whole.add(record.path);
    else if (record.original?.type === "absent") alone.add(record.path);
  }
  for (const place of whole) for (const folder of ancestorsOf(place)) alone.add(folder);
  return { whole, alone };
}

function straysOf(
  draft: PlanDraft,
  layout: Disk,
  folders: readonly SettingClaim[],
  spared: Spared,
): PlacedClaim[] {
  const { ledger, observation } = draft.input;
  const { disk } = observation;
  const strays: PlacedClaim[] = [];
  const tops = new Map(folders.map((claim) => [placeOfFolder(draft, layout, claim), claim]));
  const add = (place: string, { setting, origin }: SettingClaim): void => {
    const id = pathId(place);
    if (spared.alone.has(place) || !draft.claim(id, origin.module)) return;
    const isIntruder = !ledger.claims.has(id) && ledger.claims.has(settingId(setting));
    // What is someone else's holds none of the entry's secrets.
    const own = { ...origin, sensitive: false };
    strays.push({
      claim: { primitive: "path", origin: own, path: place, desired: { type: "absent" } },
      place,
      id,
      isIntruder,
    });
  };

  let [count, bytes] = [0, 0];
  const visit = (folder: string, claim: SettingClaim): void => {
    for (const name of disk.list(folder)) {
      const place = childOf(folder, name);
      if (spared.whole.has(place) || name.startsWith(".lightfoot-")) continue;
      const { type, size = 0 } = disk.outline(place);
      if (type === "absent" && name.includes("\uFFFD"))
        throw new Failure(
          "Unmanageable",
          `${folder} has something whose name is not UTF-8; rename or remove it`,
        );
      if (++count > MAX_STRAYS || (bytes += type === "file" ? size : 0) > MAX_STRAY_BYTES)
        throw new Failure(
          "Unmanageable",
          `${claim.setting.name} is exclusive, and more than ${MAX_STRAYS} strays or ${inMebibytes(MAX_STRAY_BYTES)} would have to be saved; move them away, or declare their folders`,
        );
      if (type !== "absent") add(place, claim);
      if (type === "directory") visit(place, claim);
    }
  };
  for (const [top, claim] of tops)
    if (disk.place(top) === top && disk.outline(top).type === "directory") visit(top, claim);

  // What was found and has been removed stays ours, or its original would come back.
  for (const [id, { record, owners }] of ledger.claims) {
    if (
      record.primitive !== "path" ||
      record.original?.type === "absent" ||
      draft.claimantsOf(id).some((name) => owners.includes(name))
    )
      continue;
    const above = [record.path, ...ancestorsOf(record.path)].find(
      (place) =>
        tops.has(place) ||
        (spared.whole.has(place) && (place === record.path || layout.outline(place).type === "directory")),
    );
    const claim = above === undefined || above === record.path ? undefined : tops.get(above);
    if (claim && owners.includes(claim.origin.module)) add(record.path, claim);
  }
  return strays;
}

function placeOfFolder(draft: PlanDraft, layout: Disk, { setting: { name } }: SettingClaim): string {
  const place = layout.place(name);
  if (layout.outline(place).type === "link")
    throw new Failure(
      "Unmanageable",
      `${name} is a link, so it cannot be exclusive; declare the folder that it leads to`,
    );
  if (isSystemFolder(place))
    throw new Failure("Unmanageable", `${name} is ${place} on this machine, which cannot be exclusive`);
  const tree = draft.claimsOn("artifact").find(({ path }) => isWithin(place, followed(layout, path)));
  if (tree)
    throw new Failure(
      "Conflict",
      `${name} is in ${tree.path}, whose files are no strays; make that entry exclusive instead`,
    );
  return place;
}
