import { unitPath } from "../kinds/units.ts";
import type { Claim, Origin } from "../../model/claim.ts";
import type { Findings } from "./findings.ts";

const CONTRADICTIONS = [
  ["enabled", "disabled"],
  ["masked", "unmasked"],
  ["running", "stopped"],
  ["masked", "enabled"],
  ["masked", "running"],
] as const;

type Said = (typeof CONTRADICTIONS)[number][number];

export function checkServices(claims: Claim[], findings: Findings): void {
  const services = new Map<string, Map<Said, Origin>>();
  const note = (service: string, said: Said, origin: Origin): void =>
    void services.set(service, (services.get(service) ?? new Map<Said, Origin>()).set(said, origin));
  for (const claim of claims) {
    if (claim.primitive === "run") note(claim.service, claim.running ? "running" : "stopped", claim.origin);
    if (claim.primitive !== "install") continue;
    if (claim.enabled !== undefined) note(claim.unit, claim.enabled ? "enabled" : "disabled", claim.origin);
    if (claim.masked !== undefined) note(claim.unit, claim.masked ? "masked" : "unmasked", claim.origin);
  }

  for (const [service, said] of services) {
    for (const [one, other] of CONTRADICTIONS) {
      const [first, second] = [said.get(one), said.get(other)];
      if (first && second)
        findings.conflict(
          first,
          second,
          `${service} is declared both ${one} and ${other}`,
          "Leave it out of one.",
        );
    }
    const mask = said.get("masked");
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
