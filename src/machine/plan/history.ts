import { distinctBy } from "../../model/distinct.ts";
import type { HistoryEntry, Override } from "../../model/history.ts";
import { stepsOfGroups, type Intent, type Progress } from "../../model/intent.ts";
import type { Ledger } from "../../model/ledger.ts";
import { describeNode } from "../../model/node.ts";
import { savedPath } from "../../model/state-folder.ts";
import { altersMachine, placeOf, type Step } from "../../model/step.ts";
import { disruptionsMade, statusesAfter, stepsTaken } from "./progress.ts";
import { nameOfStep } from "../primitives/step-names.ts";

/** An entry stays small however many files a run wrote. */
const MAX_LISTED_CHANGES = 50;

/** Undefined where the intent only brought the ledger up to date. */
export function historyEntryOf(
  before: Ledger,
  after: Ledger,
  intent: Intent,
  events: readonly Progress[],
): HistoryEntry | undefined {
  const { command, user, time, reason, approval, allow } = intent.occasion;
  const ids = new Set([...before.documents.keys(), ...after.documents.keys()]);
  const changedDocuments = [...ids]
    .filter((id) => before.documents.get(id) !== after.documents.get(id))
    .toSorted();
  const changed = stepsTaken(intent, events).filter((step) => altersMachine(step) && !step.skipped);
  const changes = distinctBy(
    changed.map(({ module, resource }) => ({ module, resource })),
    ({ module, resource }) => `${module} ${resource}`,
  );
  const disruptions = disruptionsMade(intent, events)
    .filter(({ skipped }) => !skipped)
    .map(({ target, action }) => ({ target, action }));
  const modules = statusesAfter(intent, events);
  // An override is spent, and may have overwritten something for a while, even where its module was undone.
  const overrides = stepsOfGroups(intent.stages.flat()).flatMap((step) => overrideOf(step, intent.sequence));
  const hasFailure = modules.some(({ state }) => state !== "Ready");
  if (changedDocuments.length + changes.length + disruptions.length === 0 && !hasFailure) return undefined;
  return {
    number: intent.sequence,
    time: new Date(time).toISOString(),
    user,
    command,
    reason,
    approval,
    allow,
    modules,
    changedDocuments,
    changes: changes.slice(0, MAX_LISTED_CHANGES),
    changeCount: changes.length,
    overrides,
    disruptions,
    documents: Object.fromEntries([...after.documents].filter(([id]) => !id.startsWith("Secret/"))),
  };
}

function overrideOf(step: Step, sequence: number): Override[] {
  const { override: type, module, resource, operation } = step;
  if (type === undefined) return [];
  const key =
    operation?.type === "part" || (operation?.type === "setting" && operation.setting.field)
      ? nameOfStep(step)
      : undefined;
  const hadFile =
    operation?.type === "path"
      ? operation.before.type === "file"
      : operation?.type === "part" && !operation.access;
  if (type !== "take" && hadFile)
    return [{ type, module, resource, key, saved: savedPath(sequence, placeOf(step)) }];
  return [{ type, module, resource, key, was: describeFormer(step) }];
}

function describeFormer({ operation, sensitive }: Step): string | undefined {
  if (operation?.type === "setting") return sensitive ? undefined : (operation.before ?? "nothing");
  if (operation?.type !== "path") return undefined;
  return sensitive && operation.before.type === "link" ? "a link" : describeNode(operation.before);
}
