// What a package manager's transaction means for declarations, and for what is running.
import { allClaims, type SettingClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { recordAt } from "#model/ledger.ts";
import { isWithin } from "#model/paths.ts";
import { isAs, PRESENT, settingId, type Remnants, type Setting, type Transaction } from "#model/setting.ts";
import { isRunning, type Unit } from "#model/unit.ts";
import type { PlanDraft } from "../draft.ts";
import { templateOf } from "../service/units/names.ts";

export type TransactionChange = Transaction["changes"][number];

export const HIDDEN_REFUSAL =
  "the package manager refuses (its words are not shown, since they may hold a secret)";

export const DONE_TO = {
  install: "installed",
  upgrade: "replaced",
  remove: "removed",
  configure: "configured",
};

/** apt and dnf leave the architecture out where it is the machine's own. */
export function isSamePackage(a: string, b: string): boolean {
  return a === b || [`${a}:`, `${a}.`].some((start) => isArchitecture(b, start));
}

function isArchitecture(name: string, start: string): boolean {
  return (
    name.startsWith(start) &&
    (start.endsWith(":") || /^(noarch|\w+64\w*|i686|s390x)$/.test(name.slice(start.length)))
  );
}

export function goesAgainst(
  { name, action, version = "" }: TransactionChange,
  { setting, value }: Pick<SettingClaim, "setting" | "value">,
): boolean {
  if (setting.type !== "package" || !isSamePackage(name, setting.name)) return false;
  if (setting.field === undefined) return action === (value === undefined ? "install" : "remove");
  if (setting.field !== "version") return false;
  const bare = (text: string): string => `${text.replace(/^\d+:/, "")}-`;
  return (action === "install" || action === "upgrade") && !bare(version).startsWith(bare(value ?? ""));
}

/** The running services that a change's package brought, and that its scripts may therefore restart or stop. */
export function servicesOf({ units }: TransactionChange, running: ReadonlyMap<string, Unit>): Unit[] {
  if (units.length === 0) return [];
  return [...new Set(running.values())].filter(
    (unit) =>
      isRunning(unit) &&
      [unit.name, ...unit.aliases, ...templateOf(unit.name)].some((name) => units.includes(name)),
  );
}

export function holdOf({ name }: { name: string }): Setting {
  return { type: "package", name, field: "hold" };
}

/** Whether a package that is to change has a hold of ours. It throws at someone else's. */
export function isHeldByUs(
  { input }: PlanDraft,
  setting: Setting,
  declared: readonly SettingClaim[],
): boolean {
  const id = settingId(holdOf(setting));
  if (!isAs(input.observation.settings?.states.get(id), PRESENT)) return false;
  const known = recordAt(input.ledger, "setting", id);
  const isOurs = known !== undefined && !known.skipped && known.original === undefined;
  if (isOurs || declared.some((claim) => claim.setting.field === "hold")) return true;
  throw new Failure(
    "PackageConflict",
    `someone else holds package ${setting.name}; lift the hold with apt-mark unhold or dnf versionlock delete, or declare hold: true`,
  );
}

/** A purge must not delete what a module declares. */
export function requireUndeclared({ input }: PlanDraft, { name }: Setting, { files, data }: Remnants): void {
  for (const claim of allClaims(input.revision)) {
    if (!("path" in claim) || (claim.primitive === "path" && claim.desired.type === "absent")) continue;
    if ([...files, ...data].some((path) => isWithin(claim.path, path)))
      throw new Failure(
        "PackageConflict",
        `purging package ${name} may delete ${claim.path}, which module ${claim.origin.module} declares`,
      );
  }
}

/** Blocks a module whose transaction would go against what is declared. */
export function checkTransactions(draft: PlanDraft, claims: readonly SettingClaim[]): void {
  for (const [module, { changes }] of draft.input.observation.settings?.transactions ?? []) {
    for (const change of changes) {
      const rival = claims.find((claim) => goesAgainst(change, claim));
      if (rival === undefined) continue;
      const message = `package ${change.name} would be ${DONE_TO[change.action]}, against what module ${rival.origin.module} declares`;
      draft.block(module, "PackageConflict", message);
    }
  }
}

/**
 * The transactions by module. If a package's entry read a secret, all versions are hidden, since dependencies often
 * share it.
 */
export function transactionsToShow(
  draft: PlanDraft,
  claims: readonly SettingClaim[],
): Map<string, Transaction> {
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
