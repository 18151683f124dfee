// The volumes of a container outlast it. This decides which of them its successor mounts, and warns of the rest.
import { cleanPath, type Container, type ContainerSpec, type Mount } from "#model/container.ts";
import { distinctBy } from "#model/distinct.ts";
import { recordAt, type ContainerRecord, type Ledger } from "#model/ledger.ts";
import { isWithin } from "#model/paths.ts";
import { containerId } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import type { PlanDraft } from "../draft.ts";
import { formerOf, mountsAfter } from "./adoption.ts";

/** The volumes of earlier containers with this name, at the paths where the new one would otherwise have no data. */
function volumesToReturn(ledger: Ledger, spec: ContainerSpec, there: Container | undefined): Mount[] {
  const inherited = there ? formerOf(there).volumes : [];
  const isForeign = there !== undefined && !isMadeByUs(ledger, there);
  const taken = placesTaken(spec, inherited);
  const earlier = (ledger.volumes.get(spec.name) ?? []).filter(({ target }) => {
    if (inherited.some((mount) => mount.target === target)) return false;
    const isAskedFor = spec.volumes?.some((mount) => mount.target === target) === true;
    // Someone else's container may have nothing but its name in common with the earlier one.
    if (isForeign) return isAskedFor && !there.config.volumes.some((mount) => overlap(mount.target, target));
    return isAskedFor || !taken.some((place) => overlap(place, target));
  });
  const after = mountsAfter(spec, earlier);
  return earlier.filter((volume) => after.some((mount) => isSameMount(mount, volume)));
}

/** The remembered volumes that stay behind because they would lie inside or over a declared mount. */
function volumesInTheWay(ledger: Ledger, spec: ContainerSpec): Mount[] {
  const taken = placesTaken(spec, []);
  return (ledger.volumes.get(spec.name) ?? []).filter(
    ({ target }) => !taken.includes(target) && taken.some((place) => overlap(place, target)),
  );
}

function placesTaken(spec: ContainerSpec, inherited: readonly Mount[]): string[] {
  const inMemory = Object.keys(spec.options?.tmpfs ?? {}).map(cleanPath);
  return [...inMemory, ...mountsAfter(spec, inherited).map(({ target }) => target)];
}

function isMadeByUs(ledger: Ledger, { id, name }: Container): boolean {
  const record = recordAt(ledger, "container", containerId(name));
  return record?.id === id && record.original?.id !== id;
}

function overlap(a: string, b: string): boolean {
  return isWithin(a, b) || isWithin(b, a);
}

/** The container's volumes at the places where the declaration asks for one, and does not say which. */
export function volumesUnnamed(spec: ContainerSpec, there: Container | undefined): Mount[] {
  const unnamed = spec.volumes?.filter(({ type, source }) => type === "volume" && source === undefined) ?? [];
  return (there?.config.volumes ?? []).filter(
    ({ type, target }) => type === "volume" && unnamed.some((mount) => mount.target === target),
  );
}

/** At each place, the later volume replaces the earlier one. */
export function rememberVolumes(ledger: Ledger, name: string, volumes: readonly Mount[] = []): void {
  const all = [...(ledger.volumes.get(name) ?? []), ...volumes];
  if (all.length > 0)
    ledger.volumes.set(
      name,
      distinctBy(all, ({ target }) => target),
    );
}

function isSameMount(a: Mount, b: Mount): boolean {
  return a.target === b.target && a.source === b.source;
}

/** The fields where the container has another volume than the one that we remember, and the declaration names none. */
export function volumesDisplaced(draft: PlanDraft, spec: ContainerSpec, there: Container): string[] {
  const own = volumesToReturn(draft.input.ledger, spec, there).filter((volume) => !isDeleted(draft, volume));
  return volumesUnnamed(spec, there)
    .filter(({ source, target }) =>
      own.some((volume) => volume.target === target && volume.source !== source),
    )
    .map(({ target }) => `volumes.${target}`);
}

/** Warns of volumes that are left behind or come back. Returns those to mount besides the inherited ones. */
export function planVolumes(draft: PlanDraft, spec: ContainerSpec, there: Container | undefined): Mount[] {
  const returning = volumesUnnamed(spec, there);
  for (const volume of volumesToReturn(draft.input.ledger, spec, there)) {
    const present = returning.find(({ target }) => target === volume.target);
    if (present && (present.source === volume.source || isDeleted(draft, volume))) continue;
    const what = `its volume ${volume.source}, which it had at ${volume.target} before`;
    if (isDeleted(draft, volume)) {
      draft.warn(`container ${spec.name} does not get back ${what}: someone has deleted it`);
    } else {
      draft.warn(`container ${spec.name} gets back ${what}`);
      returning.push(volume);
    }
  }
  if (there) warnOfVolumesLeft(draft, there, mountsAfter(spec, [...returning, ...formerOf(there).volumes]));
  for (const { source, target } of there ? [] : volumesInTheWay(draft.input.ledger, spec)) {
    draft.warn(
      `container ${spec.name} does not get back its volume ${source}: ${target} is inside or above a declared mount`,
      `It is not deleted. To mount it all the same, declare ${source}:${target}.`,
    );
  }
  return returning;
}

/** Warns once that a volume stays mounted although the declaration no longer names it. */
export function warnOfVolumesStaying(
  draft: PlanDraft,
  spec: ContainerSpec,
  there: Container,
  known: ContainerRecord,
): void {
  const earlier = volumesToReturn(draft.input.ledger, spec, there);
  for (const { source, target } of volumesUnnamed(spec, there)) {
    const own = earlier.find((volume) => volume.target === target && volume.source !== source);
    const keeps = `keeps volume ${source} at ${target}`;
    if (own && isDeleted(draft, own)) {
      draft.warn(
        `container ${spec.name} does not get back its volume ${own.source}: someone has deleted it, so it ${keeps}`,
      );
    } else if (!own && known.volumes?.every((volume) => volume.source !== source)) {
      draft.warn(`container ${spec.name} ${keeps}, since the declaration names no other`);
    }
  }
}

/** Whether recreating an adopted container would drop a mount that was never declared. It warns if so. */
export function losesMounts(
  draft: PlanDraft,
  spec: ContainerSpec,
  there: Container,
  known: ContainerRecord,
): boolean {
  const taken = placesTaken(spec, formerOf(there).volumes);
  const lost = there.config.volumes
    .map(({ target }) => target)
    .filter((target) => !taken.includes(target) && !known.fields.includes(`volumes.${target}`));
  if (lost.length === 0) return false;
  draft.warn(
    `container ${spec.name} was adopted, and its replacement lacks what it mounts at ${listed(lost)}`,
    "Declare the mount to keep it. A rollback does not bring it back; a release does.",
  );
  return true;
}

export function warnOfVolumesLeft(
  draft: PlanDraft,
  { name, config }: Container,
  after: readonly Mount[],
): void {
  for (const { type, source, target } of config.volumes) {
    if (type !== "volume" || after.some((mount) => mount.source === source)) continue;
    draft.warn(
      `container ${name} leaves its volume ${source} behind, with all that is in ${target}`,
      "It is not deleted, and going back mounts it again.",
    );
  }
}

function isDeleted({ input }: PlanDraft, { source = "" }: Mount): boolean {
  return input.observation.live?.deletedVolumes?.has(source) === true;
}
