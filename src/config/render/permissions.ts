// Entries that declare only a file's mode or owner, beside other entries for the same path.
import type { Claim, ClaimOn, LoweredModule } from "#model/claim.ts";
import { groupBy } from "#model/group-by.ts";
import type { PermissionClaim } from "#model/permission.ts";
import type { Findings } from "./findings.ts";

/** Where the same module owns the whole file, as a tree's or a download, the permissions go into that claim and win there. */
export function mergePermissions(modules: readonly LoweredModule[], findings: Findings): void {
  const all = modules.flatMap(({ claims }) => claims);
  const permissions = all.filter((claim) => claim.primitive === "permission");
  if (permissions.length === 0) return;
  const wholes = groupBy(
    all.filter((claim) => claim.primitive === "path" || claim.primitive === "artifact"),
    ({ path }) => path,
  );
  const firsts = new Map<string, PermissionClaim>();
  const merged = new Set<Claim>();
  for (const claim of permissions) {
    const { path, field, origin } = claim;
    const first = firsts.get(`${field} ${path}`) ?? claim;
    firsts.set(`${field} ${path}`, first);
    if (first.permissions[field] !== claim.permissions[field])
      findings.conflict(
        first.origin,
        origin,
        `${path} is declared twice, and its ${field} differs`,
        "Make them the same, or remove one.",
      );
    for (const whole of wholes.get(path) ?? []) {
      if (whole.origin.module !== origin.module || !isFile(whole)) {
        findings.conflict(
          whole.origin,
          origin,
          `${path} is declared both whole and by its ${field} alone`,
          "Declare it in one entry.",
        );
        continue;
      }
      if (whole.primitive === "artifact") whole.permissions = { ...whole.permissions, ...claim.permissions };
      else
        whole.desired = {
          ...whole.desired,
          ...claim.permissions,
          ...(field === "mode" && { executable: undefined }),
        };
      if (origin.sensitive) whole.origin = { ...whole.origin, sensitive: true };
      merged.add(claim);
    }
  }
  for (const module of modules) module.claims = module.claims.filter((claim) => !merged.has(claim));
}

function isFile(claim: ClaimOn<"path" | "artifact">): boolean {
  if (claim.primitive === "path") return claim.desired.type === "file";
  return claim.source.type === "download" && claim.source.extract === undefined;
}
