import { DAEMON_JSON } from "#config/programs/docker.ts";
import type { Claim, LoweredModule, PartClaim, PathClaim } from "#model/claim.ts";
import { registryOf } from "#model/container.ts";
import { groupBy } from "#model/group-by.ts";
import type { Step } from "#model/step.ts";

/** The modules that each module needs in order to pull its images, and what for. */
export function registryNeeds(
  modules: readonly LoweredModule[],
  steps: readonly Step[],
): [module: string, needed: string, what: string][] {
  const pulls = steps.flatMap(({ module, operation }) =>
    operation?.type === "container" && operation.step.spec
      ? { module, registry: registryOf(operation.step.spec.image) }
      : [],
  );
  return [...groupBy(pulls, ({ registry }) => registry)].flatMap(([registry, pullers]) =>
    modules.flatMap(({ name, claims }) => {
      const what = claims
        .flatMap((claim) => wayTo(registry, claim) ?? [])
        .toSorted()
        .at(-1);
      if (what === undefined) return [];
      return pullers
        .filter(({ module }) => module !== name)
        .map(({ module }): [string, string, string] => [module, name, what]);
    }),
  );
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
  return claim.desired.type === "file" ? claim.desired.bytes : "";
}
