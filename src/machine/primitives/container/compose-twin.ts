import type { Container } from "../../../model/container.ts";
import { Failure } from "../../../model/diagnostic.ts";

/** What docker-compose 1 may have called the container that later versions call `shop-web-1`. */
export function olderComposeNames(name: string): string[] {
  const [, stem = "", number] = /^(.+)-(\d+)$/.exec(name) ?? [];
  return [...stem.matchAll(/-/g)].map(
    ({ index }) => `${stem.slice(0, index)}_${stem.slice(index + 1)}_${number}`,
  );
}

/** A second database on the first one's volume could ruin it. */
export function refuseComposeTwin(name: string, containers: readonly Container[]): void {
  const names = olderComposeNames(name);
  const twin = containers.find(
    (each) => each.running && names.includes(each.name) && "com.docker.compose.project" in each.config.labels,
  );
  if (twin === undefined) return;
  const message = `container ${name} would run beside ${twin.name}, which docker-compose 1 made. To adopt that one, import with --compatibility; otherwise stop it`;
  throw new Failure("ComposeTwin", message);
}
