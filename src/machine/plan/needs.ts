import type { Claim, PartClaim, PathClaim } from "../../model/claim.ts";
import { registryOf } from "../../model/image.ts";
import type { LoweredModule } from "../../model/module.ts";
import type { Step } from "../../model/step.ts";
import { DAEMON_JSON } from "../../config/programs/docker.ts";

/** By module: each module that it needs, and what for, where that was not declared. */
export type Needs = Map<string, Map<string, string | undefined>>;

/** The declared needs, and those that pulling an image or naming a new account implies. */
export function needsOf(
  modules: readonly LoweredModule[],
  steps: readonly Step[],
  accountMakers: ReadonlyMap<string, ReadonlyMap<string, string>>,
): Needs {
  const needs: Needs = new Map(
    modules.map(({ name, needs: names }) => [name, new Map(names.map((each) => [each, undefined]))]),
  );
  for (const [name, makers] of accountMakers)
    for (const [maker, what] of makers) needs.get(name)?.set(maker, what);
  const pulls = new Map<string, Set<string>>();
  for (const { module, operation } of steps) {
    const image = operation?.type === "container" ? operation.step.spec?.image : undefined;
    if (image !== undefined)
      pulls.set(registryOf(image), (pulls.get(registryOf(image)) ?? new Set<string>()).add(module));
  }
  for (const [registry, pullers] of pulls) {
    for (const { name, claims } of modules) {
      const [what] = claims
        .flatMap((claim) => wayTo(registry, claim) ?? [])
        .toSorted()
        .toReversed();
      for (const puller of what === undefined ? [] : pullers)
        if (puller !== name) needs.get(puller)?.set(name, what);
    }
  }
  return needs;
}

/** What the claim gives that a pull from the registry needs, if anything. */
function wayTo(registry: string, claim: Claim): string | undefined {
  if (claim.primitive !== "path" && claim.primitive !== "part") return undefined;
  const { path } = claim;
  if (path.startsWith(`/etc/docker/certs.d/${registry}/`)) return `trust in ${registry}`;
  if (path !== DAEMON_JSON && path !== "/etc/hosts") return undefined;
  const words = textWritten(claim).split(/[\s",[\]]+/);
  const host = registry.replace(/:\d+$/, "");
  if (path === DAEMON_JSON) return words.includes(registry) ? `trust in ${registry}` : undefined;
  return words.includes(host) && !/^([\d.]+|localhost)$/.test(host) ? `the address of ${host}` : undefined;
}

function textWritten(claim: PathClaim | PartClaim): string {
  if (claim.primitive === "part") return JSON.stringify([claim.part, claim.value]);
  return claim.wish.type === "file" ? claim.wish.bytes : "";
}
