// Entries that declare only a file's mode or owner, beside other entries for the same path.
import type { Claim, LoweredModule } from "#model/claim.ts";
import { groupBy } from "#model/group-by.ts";
import type { PermissionClaim } from "#model/permission.ts";
import type { Findings } from "./findings.ts";

/** Where the same module owns the whole file, as one of a tree's, the permissions go into that claim and win there. */
export function mergePermissions(modules: readonly LoweredModule[], findings: Findings): void {
  const all = modules.flatMap(({ claims }) => claims);
  const permissions = all.filter((claim) => claim.primitive === "permission");
  if (permissions.length === 0) return;
  const wholes = groupBy(
    all.filter((claim) => claim.primitive === "path"),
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
      if (whole.origin.module !== origin.module || whole.desired.type !== "file") {
        findings.conflict(
          whole.origin,
          origin,
          `${path} is declared both whole and by its ${field} alone`,
          "Declare it in one entry.",
        );
        continue;
      }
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
