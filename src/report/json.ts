import type { Disruption } from "../model/disruption.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Step } from "../model/step.ts";
import { changesOf, type Change } from "./changes.ts";
import { diagnosticText } from "./diagnostics.ts";
import { diffOf } from "./diff.ts";

export const REPORT_VERSION = 1;

const MAX_DIFF_LINES = 200;

/** The report of `--json`. Fields may be added; none may go, or change its meaning. */
export function jsonReport(outcome: Outcome): object {
  const minted = outcome.minted.map(({ module, name, isNew, because, done = false }) => {
    return { module, resource: `secret:${name}`, action: isNew ? "create" : "update", because, done };
  });
  return {
    version: REPORT_VERSION,
    level: outcome.level,
    approval: outcome.approval,
    modules: outcome.modules.map(({ name, state, reason, message }) => ({ name, state, reason, message })),
    changes: [...minted, ...changesOf(outcome).map((change) => jsonChange(change, outcome))],
    disruptions: outcome.disruptions.map((each) => ({
      ...jsonDisruption(each),
      modules: each.modules,
      done: each.done === true && !each.skipped,
    })),
    warnings: outcome.warnings.map(diagnosticText),
  };
}

export function jsonDisruption({
  target,
  action,
  because,
  collateral,
  returns,
  skipped,
}: Disruption): object {
  return { target, action, because, collateral, returns, skipped };
}

function jsonChange(change: Change, { secrets }: Outcome): object {
  const { module, resource, action, keys, also, unresolved, done, steps } = change;
  const any = (test: (step: Step) => unknown): true | undefined => steps.some(test) || undefined;
  const operation = steps[0]?.operation;
  const diff = action === "update" && !done ? diffOf(change, secrets) : [];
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
    sensitive: any((step) => step.sensitive),
    knownAfterApply: any((step) => step.knownAfterApply),
    skipped,
    done: done && !skipped,
  };
}
