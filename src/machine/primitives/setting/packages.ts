import type { SettingClaim } from "../../../model/claim.ts";
import type { Transaction } from "../../../model/system.ts";
import { DONE_TO, goesAgainst, HIDDEN_REFUSAL } from "./package-changes.ts";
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

/** By module. Where one of its packages read a secret, no version is told: those of its dependencies often match it. */
export function transactionsToShow(draft: Draft, claims: readonly SettingClaim[]): Map<string, Transaction> {
  const transactions = new Map(draft.input.observation.settings?.transactions);
  for (const { setting, origin } of claims) {
    const own = setting.type === "package" && origin.sensitive && transactions.get(origin.module);
    if (!own) continue;
    transactions.set(origin.module, {
      changes: own.changes.map((change) => ({ ...change, version: undefined })),
      refusal: own.refusal && HIDDEN_REFUSAL,
    });
  }
  return transactions;
}
