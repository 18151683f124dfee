import type { Container, ContainerSpec, Mount } from "../../model/container.ts";
import type { Ledger } from "../../model/ledger.ts";
import { formerOf, mountsAfter } from "./adoption.ts";

/** The volumes that earlier containers of the name had, at the places where the new one would have none with data. */
export function volumesToReturn(ledger: Ledger, spec: ContainerSpec, there: Container | undefined): Mount[] {
  const inherited = there ? formerOf(there).volumes : [];
  const earlier = (ledger.volumes.get(spec.name) ?? []).filter(
    ({ target }) => !inherited.some((mount) => mount.target === target),
  );
  const after = mountsAfter(spec, earlier);
  return earlier.filter((volume) => after.some((mount) => isSameMount(mount, volume)));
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
