import { partId } from "#formats/index.ts";
import { addressOf } from "#model/address.ts";
import { withoutCredentials, type ArtifactClaim } from "#model/artifact.ts";
import type {
  Claim,
  DesiredNode,
  Origin,
  PartClaim,
  PathClaim,
  RemovalClaim,
  SettingClaim,
} from "#model/claim.ts";
import { groupBy } from "#model/group-by.ts";
import { parentOf } from "#model/paths.ts";
import { describeSetting, settingId } from "#model/setting.ts";
import { sameValue } from "#model/value.ts";
import { unitPath } from "../kinds/services.ts";
import type { Findings } from "./findings.ts";
import { checkParts } from "./part-conflicts.ts";

type DiskClaim = PathClaim | ArtifactClaim | PartClaim | RemovalClaim;

const TYPE_NAMES = { file: "a whole file", directory: "a folder", link: "a link", absent: "absent" };

export function checkPaths(claims: Claim[], findings: Findings): void {
  const onDisk = claims.filter(
    (claim): claim is DiskClaim => "path" in claim && claim.primitive !== "permission",
  );
  const byPath = groupBy(onDisk, ({ path }) => path) as Map<string, [DiskClaim, ...DiskClaim[]]>;

  const obstacles = new Map<string, DiskClaim | undefined>([["/", undefined]]);
  const obstacleAt = (folder: string): DiskClaim | undefined => {
    if (!obstacles.has(folder)) {
      const claim = byPath.get(folder)?.[0];
      obstacles.set(folder, claim && !holdsPaths(claim) ? claim : obstacleAt(parentOf(folder)));
    }
    return obstacles.get(folder);
  };
  for (const [path, group] of byPath) {
    if (group.length > 1) checkOnePath(group, findings);
    const above = obstacleAt(parentOf(path));
    if (!above || (typeOf(above) === "absent" && typeOf(group[0]) === "absent")) continue;
    const message = `${path} lies under ${above.path}, which is declared as ${describe(above)}`;
    const hint =
      typeOf(above) === "link" ? "Use the path that the link leads to." : "Change one of the paths.";
    findings.conflict(above.origin, group[0].origin, message, hint);
  }
}

function typeOf(claim: DiskClaim): DesiredNode["type"] | "edit" | "download" | "checkout" {
  if (claim.primitive === "artifact") return claim.source.type;
  return claim.primitive === "path" ? claim.desired.type : "edit";
}

function holdsPaths(claim: DiskClaim): boolean {
  if (claim.primitive !== "artifact") return typeOf(claim) === "directory";
  return claim.source.type === "checkout" || claim.source.extract !== undefined;
}

function describe(claim: DiskClaim): string {
  if (claim.primitive === "artifact") return `a ${claim.source.type}`;
  return claim.primitive === "path" ? TYPE_NAMES[claim.desired.type] : "a file to edit";
}

function checkOnePath(group: [DiskClaim, ...DiskClaim[]], findings: Findings): void {
  const [first] = group;
  const other = group.find((claim) => typeOf(claim) !== typeOf(first));
  if (other) {
    const message = `${first.path} is declared both as ${describe(first)} and as ${describe(other)}`;
    const hasEdit = typeOf(first) === "edit" || typeOf(other) === "edit";
    return findings.conflict(
      first.origin,
      other.origin,
      message,
      hasEdit && !group.some(({ primitive }) => primitive === "artifact")
        ? "Use edits in both places."
        : "Remove one.",
    );
  }
  if (first.primitive === "artifact")
    checkArtifacts(
      group.filter((claim) => claim.primitive === "artifact"),
      findings,
    );
  else if (first.primitive === "path")
    checkWholePaths(
      group.filter((claim) => claim.primitive === "path"),
      findings,
    );
  else
    checkParts(
      group.filter((claim) => claim.primitive === "part" || claim.primitive === "removal"),
      findings,
    );
}

/** Where a download comes from makes no difference to what is installed. */
function checkArtifacts([first, ...others]: ArtifactClaim[], findings: Findings): void {
  const installed = ({ source, permissions, keep, exclusive }: ArtifactClaim): unknown[] => [
    source.type === "download"
      ? [source.sha256, source.extract?.strip]
      : [withoutCredentials(source.repository), source.ref],
    permissions,
    keep,
    exclusive,
  ];
  const other = first && others.find((claim) => !sameValue(installed(claim), installed(first)));
  if (other)
    findings.conflict(
      first.origin,
      other.origin,
      `${first.path} is declared twice, and differs`,
      "Make them the same, or remove one.",
    );
}

/** Modules that share a folder may each declare some of its permissions. Every claim then gets all of them. */
function checkWholePaths(claims: PathClaim[], findings: Findings): void {
  const isFolder = claims[0]?.desired.type === "directory";
  for (const field of ["bytes", "target", "mode", "owner", "group", "executable", "validate"]) {
    const valueOf = ({ desired }: PathClaim): unknown => Reflect.get(desired, field);
    const [first, ...others] = claims.filter((claim) => !isFolder || valueOf(claim) !== undefined);
    const other = first && others.find((claim) => !sameValue(valueOf(claim), valueOf(first)));
    if (!other) continue;
    const message = `${first.path} is declared twice, and its ${field === "bytes" ? "content" : field} differs`;
    const hint =
      field === "bytes"
        ? "Remove one, or let each own its keys with edits."
        : "Make them the same, or remove one.";
    return findings.conflict(first.origin, other.origin, message, hint);
  }
  const shared = claims.map(({ desired }) => desired).reduce((all, desired) => ({ ...all, ...desired }));
  const isSensitive = isFolder && claims.some(({ origin }) => origin.sensitive);
  for (const claim of claims) {
    claim.desired = shared;
    if (isSensitive) claim.origin = { ...claim.origin, sensitive: true };
  }
}

const CONTRADICTIONS = [
  ["enabled", "disabled"],
  ["masked", "unmasked"],
  ["running", "stopped"],
  ["masked", "enabled"],
  ["masked", "running"],
] as const;

type ServiceState = (typeof CONTRADICTIONS)[number][number];

export function checkServices(claims: Claim[], findings: Findings): void {
  const services = new Map<string, Map<ServiceState, Origin>>();
  const note = (service: string, state: ServiceState, origin: Origin): void =>
    void services.set(service, (services.get(service) ?? new Map<ServiceState, Origin>()).set(state, origin));
  for (const claim of claims) {
    if (claim.primitive === "run") note(claim.service, claim.running ? "running" : "stopped", claim.origin);
    if (claim.primitive !== "install") continue;
    if (claim.enabled !== undefined) note(claim.unit, claim.enabled ? "enabled" : "disabled", claim.origin);
    if (claim.masked !== undefined) note(claim.unit, claim.masked ? "masked" : "unmasked", claim.origin);
  }

  for (const [service, states] of services) {
    for (const [one, other] of CONTRADICTIONS) {
      const [first, second] = [states.get(one), states.get(other)];
      if (first && second)
        findings.conflict(
          first,
          second,
          `${service} is declared both ${one} and ${other}`,
          "Leave it out of one.",
        );
    }
    const mask = states.get("masked");
    const file = mask && claims.find((claim) => "path" in claim && claim.path === unitPath(service));
    if (mask && file)
      findings.conflict(
        file.origin,
        mask,
        `${unitPath(service)} is declared, and a mask would take its place`,
        "A unit whose file is in /etc cannot be masked. Write enabled: false and state: stopped.",
      );
  }
}

export function checkContainers(claims: Claim[], findings: Findings): void {
  const containers = claims.filter((claim) => claim.primitive === "container");
  const firsts = new Map(containers.toReversed().map((claim) => [claim.spec.name, claim]));
  for (const { spec, origin } of containers) {
    const first = firsts.get(spec.name);
    if (first && !sameValue(first.spec, spec))
      findings.conflict(
        first.origin,
        origin,
        `the container ${spec.name} is declared twice, and differs`,
        "Rename or remove one.",
      );
  }
}

export function checkSettings(claims: Claim[], findings: Findings): void {
  const firsts = new Map<string, SettingClaim>();
  for (const claim of claims) {
    // A sysctl is also a key of a file, whose conflicts are reported there.
    if (claim.primitive !== "setting" || claim.setting.type === "sysctl") continue;
    const first = firsts.get(settingId(claim.setting)) ?? claim;
    firsts.set(settingId(claim.setting), first);
    if (first.value === claim.value) continue;
    const how = first.value === undefined || claim.value === undefined ? "present and absent" : "in two ways";
    findings.conflict(
      first.origin,
      claim.origin,
      `${describeSetting(claim.setting)} is declared ${how}`,
      "Make them the same, or remove one.",
    );
  }
}

/** Merges claims that a module makes twice. Conflicts have been refused by now, so they agree. */
export function withoutRepeats(claims: Claim[]): Claim[] {
  const byResource = new Map<string, Claim>();
  for (const claim of claims) {
    const resource = resourceOf(claim);
    const first = byResource.get(resource);
    // Either may be the one that has `validate` or `masked`, or that read a secret.
    const origin = first && !claim.origin.sensitive ? first.origin : claim.origin;
    byResource.set(resource, first ? { ...first, ...claim, origin } : claim);
  }
  return [...byResource.values()];
}

function resourceOf(claim: Claim): string {
  switch (claim.primitive) {
    case "path":
    case "artifact":
      return claim.path;
    case "part":
      return `${claim.path}\0${partId(claim.part)}`;
    case "removal":
      return `${claim.path}\0${JSON.stringify(claim.key)}`;
    case "permission":
      return `${claim.path}\0${claim.field}`;
    case "install":
      return addressOf("install", claim.unit);
    case "run":
      return addressOf("run", claim.service);
    case "container":
      return addressOf("container", claim.spec.name);
    case "setting":
      return settingId(claim.setting);
  }
}
