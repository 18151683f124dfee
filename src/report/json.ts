import { addressOf } from "#model/address.ts";
import type { Disruption } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import type { Outcome } from "#model/outcome.ts";
import type { CauseReport, ChangeReport, PlanReport } from "./plan-report.ts";
import type { Cause } from "#model/plan.ts";
import type { Step } from "#model/step.ts";
import { changesOf, keysOf, notesOfChange, type ResourceChange } from "./changes.ts";
import { diagnosticText } from "./diagnostics.ts";
import { diffOf } from "./diff.ts";
import { stayingOf } from "./lines.ts";

export const REPORT_VERSION = 1;

const MAX_DIFF_LINES = 200;

/** The report of `--json`. It has the diffs of updates, or with `hasEveryDiff` those of all changes. */
export function jsonReport(outcome: Outcome, { hasEveryDiff = false } = {}): PlanReport {
  const minted = outcome.minted.map(({ module, name, isNew, because, done = false }): ChangeReport => {
    return {
      module,
      resource: addressOf("secret", name),
      action: isNew ? "create" : "update",
      because,
      done,
    };
  });
  const staying = stayingOf(outcome);
  return outcome.redactor.report({
    version: REPORT_VERSION,
    level: outcome.level,
    approval: outcome.approval,
    modules: outcome.modules.map(({ name, state, reason, message, failedBefore }) => ({
      name,
      state,
      reason,
      message,
      failedBefore,
    })),
    changes: [
      ...minted,
      ...changesOf(outcome).map((change) => jsonChange(change, outcome, { hasEveryDiff })),
    ],
    disruptions: outcome.disruptions.map((each) => ({
      ...jsonDisruption(each),
      modules: each.modules,
      causes: each.causes?.length ? jsonCauses(each.causes) : undefined,
      done: each.done === true && !each.skipped,
    })),
    leftOut: outcome.leftOut?.length ? outcome.leftOut : undefined,
    staying: staying.length > 0 ? staying : undefined,
    leftovers: outcome.leftovers?.length ? outcome.leftovers : undefined,
    unhealthy: outcome.unhealthy?.length ? outcome.unhealthy : undefined,
    stale: outcome.stale?.length ? outcome.stale : undefined,
    warnings: outcome.warnings.map(diagnosticText),
  });
}

export function jsonDisruption({
  target,
  action,
  because,
  collateral,
  follows,
  returns,
  omitted,
  risk,
  skipped,
  undeclared,
  clients,
}: Disruption): Disruption {
  return {
    target,
    action,
    because,
    collateral,
    follows,
    returns,
    omitted,
    risk,
    skipped,
    undeclared,
    clients,
  };
}

function jsonCauses(causes: readonly Cause[]): CauseReport[] {
  return Array.from(
    groupBy(causes, ({ step, reaction }) => `${reaction} ${step.resource}`).values(),
    (alike) => {
      const keys = [...new Set(alike.flatMap(({ step }) => keysOf(step)))];
      const { step, reaction } = alike[0]!;
      return { resource: step.resource, keys: keys.length > 0 ? keys : undefined, onChange: reaction };
    },
  );
}

function jsonChange(
  change: ResourceChange,
  { redactor }: Outcome,
  { hasEveryDiff }: { hasEveryDiff: boolean },
): ChangeReport {
  const { module, resource, action, keys, also, unresolved, done, steps } = change;
  const any = (test: (step: Step) => unknown): true | undefined => steps.some(test) || undefined;
  const operation = steps[0]?.operation;
  const diff = (action === "update" || hasEveryDiff) && !done ? diffOf(change, redactor) : [];
  const notes = notesOfChange(change);
  const skipped = any((step) => step.skipped);
  return {
    module,
    resource,
    action,
    keys,
    also,
    unresolved,
    state: operation?.type === "run" ? (operation.running ? "running" : "stopped") : undefined,
    found: any(({ verdict }) => verdict === "found"),
    drifted: any(({ verdict }) => verdict === "drift"),
    lost: operation?.type === "container" && operation.lost?.length ? operation.lost : undefined,
    diff: diff.length > 0 ? diff.slice(0, MAX_DIFF_LINES).join("\n") : undefined,
    diffCut: diff.length > MAX_DIFF_LINES || undefined,
    notes: notes.length > 0 ? notes : undefined,
    sensitive: any((step) => step.sensitive),
    knownAfterApply: any((step) => step.knownAfterApply),
    skipped,
    done: done && !skipped,
  };
}
