import type { Claim } from "../../model/claim.ts";
import { sameValue } from "../../model/value.ts";
import type { Findings } from "./findings.ts";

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
