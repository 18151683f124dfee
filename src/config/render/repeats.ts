import { partId } from "../../formats/index.ts";
import type { Claim } from "../../model/claim.ts";
import { settingId } from "../../model/setting.ts";

/** A module may say one thing twice. Conflicts have been refused by now, so one of each is enough. */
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
      return claim.path;
    case "part":
      return `${claim.path}\0${partId(claim.part)}`;
    case "removal":
      return `${claim.path}\0${JSON.stringify(claim.key)}`;
    case "install":
      return `install:${claim.unit}`;
    case "run":
      return `run:${claim.service}`;
    case "container":
      return `container:${claim.spec.name}`;
    case "setting":
      return settingId(claim.setting);
  }
}
