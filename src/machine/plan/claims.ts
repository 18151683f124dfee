import type { Claim } from "../../model/claim.ts";
import type { Disk } from "../../model/disk.ts";
import { groupBy } from "../../model/group-by.ts";
import { needsOverride } from "../../model/step.ts";
import { diskAfter } from "../primitives/disk/after.ts";
import type { PlanInput } from "../primitives/input.ts";
import { judgeSettings } from "../primitives/setting/judge.ts";
import { grubClaims } from "../primitives/setting/kernel.ts";
import { blockUnheededKeys, keyClaims } from "../primitives/part/keys/claims.ts";
import { judgeContainers } from "../primitives/container/judge.ts";
import { settleMoves } from "../primitives/container/moves.ts";
import { Draft } from "../primitives/draft.ts";
import { settleFolders } from "../primitives/path/folders.ts";
import { installClaims, withUnitFiles } from "../primitives/service/install.ts";
import { layoutOf } from "../primitives/path/layout.ts";
import { spareMounted } from "../primitives/path/mounted-paths.ts";
import { releasePaths } from "../primitives/path/release.ts";
import { judgePath, placePaths } from "../primitives/path/judge.ts";
import { noteRevoked } from "../primitives/part/keys/revocation.ts";
import { blockUnrevoked } from "../primitives/part/keys/revoked-keys.ts";
import { judgeRuns } from "../primitives/service/judge.ts";
import { blockReassigned, blockShadowed } from "../primitives/part/shadows.ts";
import { judgeSharedFiles } from "../primitives/part/shared-files.ts";
import { blockIgnoredEndpoints } from "../primitives/service/sshd-socket.ts";

/** Holds every claim against the machine and the ledger. */
export function judgeClaims(input: PlanInput): Draft {
  const draft = new Draft(input);
  const { revision, observation, ledger } = input;
  const byPrimitive = groupBy(
    revision.modules.flatMap(({ claims }) => claims),
    (claim) => claim.primitive,
  );
  const claimsOn = <P extends Claim["primitive"]>(primitive: P): Extract<Claim, { primitive: P }>[] =>
    (byPrimitive.get(primitive) ?? []) as Extract<Claim, { primitive: P }>[];

  const settings = claimsOn("setting");
  judgeSettings(draft, settings);
  for (const claim of [...keyClaims(draft, settings, claimsOn("path")), ...grubClaims(draft, settings)])
    byPrimitive.set(claim.primitive, [...claimsOn(claim.primitive), claim]);

  const installs = claimsOn("install");
  const units = installs.length === 0 ? observation.disk : withUnitFiles(draft, claimsOn("path"), installs);
  const links = installs.flatMap(
    (claim) => draft.attempt([claim.origin.module], () => installClaims(draft, units, claim)) ?? [],
  );
  const pathClaims = [...claimsOn("path"), ...links];
  const layout = layoutOf(draft, pathClaims);
  const placed = placePaths(draft, layout, pathClaims);
  const { unedited, keys } = judgeSharedFiles(
    draft,
    layout,
    [...claimsOn("part"), ...claimsOn("removal")],
    releasePaths(draft),
  );
  for (const each of placed)
    draft.attempt([each.claim.origin.module], () => judgePath(draft, each, unedited.get(each.place)));
  settleFolders(draft);
  noteRevoked(draft, keys);

  let after: Disk | undefined;
  const declared = (): Disk => (after ??= diskAfter(observation.disk, ledger.shared, draft.steps));
  blockShadowed(draft, claimsOn("part"), declared);
  blockReassigned(draft, [...claimsOn("part"), ...claimsOn("removal")], declared);
  blockIgnoredEndpoints(draft, declared);
  blockUnrevoked(draft, keys, declared);
  blockUnheededKeys(draft, settings, declared);
  judgeRuns(draft, claimsOn("run"), declared);
  judgeContainers(draft, claimsOn("container"), declared);
  settleMoves(draft);
  spareMounted(draft);
  shareOverrides(draft);
  return draft;
}

/** Once one owner overwrites a resource, it is no longer found or drifted for the others. */
function shareOverrides({ steps }: Draft): void {
  const overridden = new Map(steps.filter(({ override }) => override).map((step) => [step.id, step]));
  for (const step of overridden.size === 0 ? [] : steps.filter(needsOverride)) {
    const other = overridden.get(step.id);
    if (other === undefined) continue;
    step.override = other.override;
    step.with = [...(step.with ?? []), other.module];
  }
}
