import type { SettingClaim } from "../../../model/claim.ts";
import { DONE_TO, goesAgainst } from "../../packages.ts";
import type { Draft } from "../draft.ts";

/** Blocks a module whose transaction would go against what is declared. */
export function checkTransactions(draft: Draft, claims: readonly SettingClaim[]): void {
  for (const [module, { changes }] of draft.input.observation.settings?.transactions ?? []) {
    for (const change of changes) {
      const rival = claims.find((claim) => goesAgainst(change, claim));
      if (rival === undefined) continue;
      const message = `package ${change.name} would be ${DONE_TO[change.action]}, against what module ${rival.origin.module} declares`;
      draft.block(module, "PackageConflict", message);
    }
  }
}
