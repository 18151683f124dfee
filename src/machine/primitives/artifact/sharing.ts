// What other entries have in an artifact's tree.
import type { ArtifactClaim, Listing, Sharing } from "#model/artifact.ts";
import { allClaims, type Claim } from "#model/claim.ts";
import { Failure, unlessFailure } from "#model/diagnostic.ts";
import { ancestorsOf, isWithin } from "#model/paths.ts";
import type { PlanDraft } from "../draft.ts";

/** What is recorded counts too, so that a path is left alone until its own entry has given it back. */
export function sharingOf(
  { input }: PlanDraft,
  claim: Pick<Sharing, "keep" | "exclusive">,
  place: string,
): Sharing {
  const { revision, ledger, observation } = input;
  const claimed = new Set<string>();
  const accessClaimed = new Set<string>();
  const inside = (path: string): string[] => {
    const reached = unlessFailure(() => observation.disk.place(path)) ?? path;
    return reached !== place && isWithin(reached, place) ? [reached.slice(place.length)] : [];
  };
  const add = (path: string, { isAccessOnly }: { isAccessOnly: boolean }): void => {
    for (const each of inside(path)) (isAccessOnly ? accessClaimed : claimed).add(each);
  };
  for (const other of allClaims(revision))
    if ("path" in other) add(other.path, { isAccessOnly: isOfAccess(other) });
  for (const { record } of ledger.claims.values())
    if (record.primitive === "permission") add(record.file, { isAccessOnly: true });
    else if ("path" in record)
      add(record.path, { isAccessOnly: record.primitive === "path" && record.wrote.type === "directory" });
  const written = revision.consumers.flatMap(({ task }) => task?.writes ?? []).flatMap(inside);
  return {
    claimed: [...claimed].toSorted(),
    accessClaimed: [...accessClaimed].toSorted(),
    written: [...new Set(written)].toSorted(),
    keep: claim.keep,
    exclusive: claim.exclusive,
  };
}

function isOfAccess(claim: Claim): boolean {
  return (
    claim.primitive === "permission" || (claim.primitive === "path" && claim.desired.type === "directory")
  );
}

/** A path that another entry had until now has not drifted. */
export function withFormer(now: Sharing, before: Sharing): Sharing {
  const both = (field: "claimed" | "accessClaimed" | "written"): string[] => [
    ...new Set([...now[field], ...before[field]]),
  ];
  return { ...now, claimed: both("claimed"), accessClaimed: both("accessClaimed"), written: both("written") };
}

/** Throws if another entry cannot live with what the version holds. */
export function requireRoom({ input }: PlanDraft, { path: top }: ArtifactClaim, listing: Listing): void {
  for (const other of allClaims(input.revision)) {
    if (!("path" in other) || other.path === top || !isWithin(other.path, top)) continue;
    const path = other.path.slice(top.length);
    const whose = `${other.path} of module ${other.origin.module}`;
    // Otherwise an archive could choose where on the machine that entry writes.
    const above = [...ancestorsOf(path)].find(
      (each) => (listing.get(each)?.type ?? "directory") !== "directory",
    );
    if (above !== undefined)
      throw new Failure("Conflict", `${whose} lies under ${top}${above}, which is no folder in this version`);
    if (isOfAccess(other) && listing.get(path)?.type === "link")
      throw new Failure(
        "Conflict",
        `${whose} is a link in this version of ${top}; declare the path that it leads to`,
      );
    if ((other.primitive === "part" || other.primitive === "removal") && listing.has(path))
      throw new Failure(
        "Conflict",
        `${whose} cannot be edited, since each version of ${top} replaces it; declare the whole file with files`,
      );
  }
}
