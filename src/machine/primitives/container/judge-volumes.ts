import type { Container, ContainerSpec, Mount } from "../../../model/container.ts";
import type { ContainerRecord } from "../../../model/ledger.ts";
import { listed } from "../../../model/wording.ts";
import { formerOf, mountsAfter } from "./adoption.ts";
import { placesTaken, volumesInTheWay, volumesToReturn, volumesUnnamed } from "./volumes.ts";
import type { Draft } from "../draft.ts";

/** Any volume meets a declaration that names none, unless it stands where the container's own one was. Gives fields. */
export function volumesDisplaced(draft: Draft, spec: ContainerSpec, there: Container): string[] {
  const own = volumesToReturn(draft.input.ledger, spec, there).filter((volume) => !isDeleted(draft, volume));
  return volumesUnnamed(spec, there)
    .filter(({ source, target }) =>
      own.some((volume) => volume.target === target && volume.source !== source),
    )
    .map(({ target }) => `volumes.${target}`);
}

/** Names the volumes that are left behind or come back, and gives those that the new container does not inherit. */
export function planVolumes(draft: Draft, spec: ContainerSpec, there: Container | undefined): Mount[] {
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

/** Says, once, that a volume which is no longer named stays, and why the container's own does not take its place. */
export function warnOfVolumesKept(
  draft: Draft,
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

/** Whether to recreate an adopted container would drop a mount that no declaration has spoken of. It warns if so. */
export function losesMounts(
  draft: Draft,
  spec: ContainerSpec,
  there: Container,
  known: ContainerRecord,
): boolean {
  const kept = placesTaken(spec, formerOf(there).volumes);
  const lost = there.config.volumes
    .map(({ target }) => target)
    .filter((target) => !kept.includes(target) && !known.fields.includes(`volumes.${target}`));
  if (lost.length === 0) return false;
  draft.warn(
    `container ${spec.name} was adopted, and its replacement lacks what it mounts at ${listed(lost)}`,
    "Declare the mount to keep it. A rollback does not bring it back; a release does.",
  );
  return true;
}

export function warnOfVolumesLeft(draft: Draft, { name, config }: Container, after: readonly Mount[]): void {
  for (const { type, source, target } of config.volumes) {
    if (type !== "volume" || after.some((mount) => mount.source === source)) continue;
    draft.warn(
      `container ${name} leaves its volume ${source} behind, with all that is in ${target}`,
      "It is not deleted, and going back mounts it again.",
    );
  }
}

function isDeleted({ input }: Draft, { source = "" }: Mount): boolean {
  return input.observation.live?.deletedVolumes?.has(source) === true;
}
