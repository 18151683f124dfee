import type { InstallClaim, PathClaim, DesiredNode } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { overlay, type Disk } from "#model/disk.ts";
import { recordsOn } from "#model/ledger.ts";
import { ABSENT, type Node } from "#model/node.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { pathId } from "#model/step.ts";
import type { PlanDraft } from "../draft.ts";
import { FOLDER_MODE } from "../path/access.ts";
import { concernsSystemd, unitFilesOf } from "./units/files.ts";
import { UNIT_FOLDER } from "./units/names.ts";
import { isLinkFolder, linksOf, linksTo } from "./units/links.ts";

const MASK = "/dev/null";

/**
 * Turns enabling and masking into claims on the links that systemctl would make. They then work with no systemd
 * running, and are held, undone and given back like any link.
 */
export function installClaims(draft: PlanDraft): PathClaim[] {
  const installs = draft.claimsOn("install");
  if (installs.length === 0) return [];
  const declared = withUnitFiles(draft, installs);
  return installs.flatMap((claim) => {
    const origin = { ...claim.origin, sensitive: false };
    const links = draft.attempt(
      [origin.module],
      () => new Map([...enablementLinks(draft, declared, claim), ...maskLinks(draft, declared, claim)]),
    );
    return [...(links ?? [])].map(([path, desired]): PathClaim => ({
      primitive: "path",
      origin,
      path,
      desired,
    }));
  });
}

/** The disk with the declared unit files, whose [Install] sections say which links to make. */
function withUnitFiles(draft: PlanDraft, installs: readonly InstallClaim[]): Disk {
  const { ledger, observation } = draft.input;
  const nodes = new Map<string, Node>();
  for (const { path, original, wrote } of recordsOn(ledger, "path"))
    if (original?.type === "absent" && wrote.type !== "directory" && concernsSystemd(path))
      nodes.set(path, ABSENT);
  for (const { unit, masked } of installs) {
    const path = childOf(UNIT_FOLDER, unit);
    if (masked === false && observation.disk.outline(path).target === MASK)
      nodes.set(observation.disk.place(path), ABSENT);
  }
  for (const { path, desired, origin } of draft
    .claimsOn("path")
    .filter((claim) => concernsSystemd(claim.path))) {
    draft.attempt([origin.module], () => nodes.set(observation.disk.place(path), nodeOf(desired)));
  }
  return overlay(observation.disk, nodes);
}

function nodeOf(desired: DesiredNode): Node {
  if (desired.type === "file") return { type: "file", bytes: desired.bytes, mode: 0o644 };
  return desired.type === "directory" ? { type: "directory", mode: FOLDER_MODE } : desired;
}

function maskLinks(
  draft: PlanDraft,
  declared: Disk,
  { unit, masked }: InstallClaim,
): [string, DesiredNode][] {
  const { disk } = draft.input.observation;
  const path = childOf(UNIT_FOLDER, unit);
  if (masked === undefined) return [];
  if (!masked) {
    const { type, target } = declared.outline(path);
    return type === "absent" || target === MASK ? [[path, { type: "absent" }]] : [];
  }
  if (disk.outline(path).type === "file" && !draft.input.ledger.claims.has(pathId(disk.place(path)))) {
    throw new Failure(
      "CannotMask",
      `${unit} cannot be masked: its own file is ${path}, where the mask would go`,
    );
  }
  return [[path, { type: "link", target: MASK }]];
}

function enablementLinks(
  draft: PlanDraft,
  declared: Disk,
  { unit, enabled, origin }: InstallClaim,
): [string, DesiredNode][] {
  if (enabled === undefined) return [];
  const { disk, imagined } = draft.input.observation;
  const links = linksOf(declared, unit);
  const mayCome = imagined || draft.awaitsPackages(origin.module);
  if (enabled && links.size === 0 && !mayCome) explainNoLinks(draft, declared, unit);
  // A link that an earlier [Install] section asked for must go, or this machine would differ from a fresh one.
  const former = [...linksOf(disk, unit).keys()].filter((path) => disk.outline(path).type === "link");
  const unwanted = [
    ...former,
    ...heldLinks(draft, unit),
    ...(enabled ? [] : [...links.keys(), ...linksTo(disk, unit)]),
  ];
  const byPath = new Map<string, DesiredNode>(unwanted.map((path) => [path, { type: "absent" }]));
  for (const [path, fragment] of enabled ? links : []) {
    // systemd goes by a link's name, so one that reaches the unit by another way is as good.
    const { target } = disk.outline(path);
    byPath.set(path, {
      type: "link",
      target: target && nameOf(target) === nameOf(fragment) ? target : fragment,
    });
  }
  return [...byPath];
}

function explainNoLinks(draft: PlanDraft, declared: Disk, unit: string): void {
  const { fragment, masked } = unitFilesOf(declared, unit);
  if (masked)
    throw new Failure("UnitMasked", `${unit} cannot be enabled while it is masked; declare masked: false`);
  if (!fragment)
    throw new Failure("UnitNotFound", `${unit} cannot be enabled: it has no unit file. Give it a unit`);
  draft.warn(`${unit} has nothing in an [Install] section, so enabling it does nothing`);
}

/** Links that were there before us, and so would come back if our claim on them lapsed. */
function heldLinks(draft: PlanDraft, unit: string): string[] {
  return recordsOn(draft.input.ledger, "path").flatMap(({ path, original }) =>
    original?.type === "link" && nameOf(path) === unit && isLinkFolder(parentOf(path)) ? path : [],
  );
}
