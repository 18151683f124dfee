import { distinctBy } from "#model/distinct.ts";
import { stepsOfGroups, type Intent, type Progress } from "#model/intent.ts";
import { recordsOn, type Ledger } from "#model/ledger.ts";
import type { HistoryEntry, Override } from "#model/outcome.ts";
import { savedPath } from "#model/paths.ts";
import { altersMachine, placeOf, type Step } from "#model/step.ts";
import { PRIMITIVES } from "../primitives/index.ts";
import { nameOfStep } from "../primitives/step-names.ts";
import { disruptionsMade, statusesAfter, stepsTaken } from "./progress.ts";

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
  const abandoned = stepsTaken(intent, events).flatMap(({ resource, abandons }) =>
    abandons ? { resource, saved: abandons } : [],
  );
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
    commits: commitsIn(after),
    abandoned: abandoned.length > 0 ? abandoned : undefined,
  };
}

function commitsIn(ledger: Ledger): HistoryEntry["commits"] {
  const commits = recordsOn(ledger, "artifact").flatMap(({ path, ref, wrote: { content } }) =>
    ref?.isBranch && content.digest ? [[path, { ...ref, commit: content.digest }] as const] : [],
  );
  return commits.length > 0 ? Object.fromEntries(commits) : undefined;
}

function overrideOf(step: Step, sequence: number): Override[] {
  const { override: type, module, resource, operation } = step;
  if (type === undefined) return [];
  const { isPart, hadFile, was } =
    (operation && PRIMITIVES[operation.type].overwritten?.(operation, step)) ?? {};
  const override = { type, module, resource, key: isPart ? nameOfStep(step) : undefined };
  return [
    type !== "take" && hadFile
      ? { ...override, saved: savedPath(sequence, placeOf(step)) }
      : { ...override, was },
  ];
}
