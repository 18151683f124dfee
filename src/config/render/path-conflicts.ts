import type { Claim, PartClaim, PathClaim, PathWish, RemovalClaim } from "../../model/claim.ts";
import { parentOf } from "../../model/paths.ts";
import { sameValue } from "../../model/value.ts";
import type { Findings } from "./findings.ts";
import { checkParts } from "./part-conflicts.ts";

type DiskClaim = PathClaim | PartClaim | RemovalClaim;

const WISH_NAMES = { file: "a whole file", directory: "a folder", link: "a link", absent: "absent" };

export function checkPaths(claims: Claim[], findings: Findings): void {
  const byPath = new Map<string, [DiskClaim, ...DiskClaim[]]>();
  for (const claim of claims) {
    if (!("path" in claim)) continue;
    const group = byPath.get(claim.path);
    if (group) group.push(claim);
    else byPath.set(claim.path, [claim]);
  }

  const obstacles = new Map<string, DiskClaim | undefined>([["/", undefined]]);
  const obstacleAt = (folder: string): DiskClaim | undefined => {
    if (!obstacles.has(folder)) {
      const claim = byPath.get(folder)?.[0];
      obstacles.set(folder, claim && typeOf(claim) !== "directory" ? claim : obstacleAt(parentOf(folder)));
    }
    return obstacles.get(folder);
  };
  for (const [path, group] of byPath) {
    if (group.length > 1) checkOnePath(group, findings);
    const above = obstacleAt(parentOf(path));
    if (!above || (typeOf(above) === "absent" && typeOf(group[0]) === "absent")) continue;
    const message = `${path} lies under ${above.path}, which is declared as ${describe(above)}`;
    const hint =
      typeOf(above) === "link" ? "Use the path that the link leads to." : "Change one of the paths.";
    findings.conflict(above.origin, group[0].origin, message, hint);
  }
}

function typeOf(claim: DiskClaim): PathWish["type"] | "edit" {
  return claim.primitive === "path" ? claim.wish.type : "edit";
}

function describe(claim: DiskClaim): string {
  return claim.primitive === "path" ? WISH_NAMES[claim.wish.type] : "a file to edit";
}

function checkOnePath(group: [DiskClaim, ...DiskClaim[]], findings: Findings): void {
  const [first] = group;
  const other = group.find((claim) => typeOf(claim) !== typeOf(first));
  if (other) {
    const message = `${first.path} is declared both as ${describe(first)} and as ${describe(other)}`;
    const hasEdit = typeOf(first) === "edit" || typeOf(other) === "edit";
    return findings.conflict(
      first.origin,
      other.origin,
      message,
      hasEdit ? "Use edits in both places." : "Remove one.",
    );
  }
  if (first.primitive === "path")
    checkWishes(
      group.filter((claim) => claim.primitive === "path"),
      findings,
    );
  else
    checkParts(
      group.filter((claim) => claim.primitive !== "path"),
      findings,
    );
}

/** Modules that share a folder may each say some of its permissions. Each then wishes for them all. */
function checkWishes(claims: PathClaim[], findings: Findings): void {
  const isFolder = claims[0]?.wish.type === "directory";
  for (const field of ["bytes", "target", "mode", "owner", "group", "validate"]) {
    const valueOf = ({ wish }: PathClaim): unknown => Reflect.get(wish, field);
    const [first, ...others] = claims.filter((claim) => !isFolder || valueOf(claim) !== undefined);
    const other = first && others.find((claim) => !sameValue(valueOf(claim), valueOf(first)));
    if (!other) continue;
    const message = `${first.path} is declared twice, and its ${field === "bytes" ? "content" : field} differs`;
    const hint =
      field === "bytes"
        ? "Remove one, or let each own its keys with edits."
        : "Make them the same, or remove one.";
    return findings.conflict(first.origin, other.origin, message, hint);
  }
  const shared = claims.map(({ wish }) => wish).reduce((all, wish) => ({ ...all, ...wish }));
  const isSensitive = isFolder && claims.some(({ origin }) => origin.sensitive);
  for (const claim of claims) {
    claim.wish = shared;
    if (isSensitive) claim.origin = { ...claim.origin, sensitive: true };
  }
}
