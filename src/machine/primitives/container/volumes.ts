import { cleanPath, type Container, type ContainerSpec, type Mount } from "../../../model/container.ts";
import type { ContainerRecord, Ledger } from "../../../model/ledger.ts";
import { isWithin } from "../../../model/paths.ts";
import { containerId } from "../../../model/step.ts";
import { formerOf, mountsAfter } from "./adoption.ts";

/** The volumes that earlier containers of the name had, at the places where the new one would have none with data. */
export function volumesToReturn(ledger: Ledger, spec: ContainerSpec, there: Container | undefined): Mount[] {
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
export function volumesInTheWay(ledger: Ledger, spec: ContainerSpec): Mount[] {
  const taken = placesTaken(spec, []);
  return (ledger.volumes.get(spec.name) ?? []).filter(
    ({ target }) => !taken.includes(target) && taken.some((place) => overlap(place, target)),
  );
}

export function placesTaken(spec: ContainerSpec, inherited: readonly Mount[]): string[] {
  const inMemory = Object.keys(spec.options?.tmpfs ?? {}).map(cleanPath);
  return [...inMemory, ...mountsAfter(spec, inherited).map(({ target }) => target)];
}

function isMadeByUs({ claims }: Ledger, { id, name }: Container): boolean {
  const record = claims.get(containerId(name))?.record as ContainerRecord | undefined;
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
  if (all.length > 0) ledger.volumes.set(name, [...new Map(all.map((each) => [each.target, each])).values()]);
}

function isSameMount(a: Mount, b: Mount): boolean {
  return a.target === b.target && a.source === b.source;
}
