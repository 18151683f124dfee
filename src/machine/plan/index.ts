import type { Diagnostic } from "#model/diagnostic.ts";
import { keyOfDisruption, levelOf, type Disruption } from "#model/disruption.ts";
import { distinctBy } from "#model/distinct.ts";
import { groupBy } from "#model/group-by.ts";
import type { Work } from "#model/intent.ts";
import type { ModuleStatus, Plan, PlannedDisruption } from "#model/plan.ts";
import { altersMachine } from "#model/step.ts";
import { blockUnreadFiles, changesOurContainers } from "../primitives/container/runtime.ts";
import type { PlanDraft } from "../primitives/draft.ts";
import { withoutGranted } from "../primitives/handover.ts";
import type { PlanInput } from "../primitives/input.ts";
import { allowOf, approvalOf, heldBackAfter, needsApproval } from "./approval.ts";
import { markStaying } from "./claims.ts";
import { effectsOf, type Effects } from "./consumers/index.ts";
import { consumerRecords } from "./consumers/records.ts";
import { lossesWith, omittedAmong, waitingWithOmitted, withOmissions } from "./omission.ts";
import { deferralOf } from "./prerequisites.ts";
import { needsOf, stagesOf, type Needs } from "./stages.ts";
import { awaitingApproval, goingStatus, Waiting, withEarlierFailure } from "./statuses.ts";
import { pathsToWatch, recordsAfterCommands } from "./consumers/command-writes.ts";
import { unhealthyAmong } from "./consumers/unhealthy.ts";
import { newShadows } from "./consumers/unshadowed.ts";
import { adoptionsAmong } from "./consumers/unloaded.ts";

/** Whether the plan may disturb something, and so needs to know all that is running. */
export function needsSurvey({ steps, input }: PlanDraft): boolean {
  const { consumers, commandWrites } = input.ledger;
  const isOwed = commandWrites !== undefined || [...consumers.values()].some(({ owed }) => owed);
  return isOwed || steps.some(altersMachine) || adoptionsAmong(steps, input).length > 0;
}

/** Decides which modules go ahead, and what that disturbs. `input` is the draft's, after any survey. */
export function finishPlan(draft: PlanDraft, input: PlanInput): Plan {
  const { ledger, observation } = input;
  if (ledger.commandWrites === undefined) return decide(draft, input);
  const { systemdTrouble, dockerTrouble } = observation.live ?? {};
  const keepsCommandWrites = systemdTrouble?.absent === false || dockerTrouble?.absent === false || undefined;
  const records = keepsCommandWrites ? [] : recordsAfterCommands(input, ledger.commandWrites);
  const consumers = new Map([...ledger.consumers, ...records]);
  const { work, ...plan } = decide(draft, { ...input, ledger: { ...ledger, consumers } });
  return { ...plan, work: { ...work, consumers: [...records, ...work.consumers], keepsCommandWrites } };
}

function decide(draft: PlanDraft, input: PlanInput): Plan {
  const { revision, ledger, decisions } = input;
  const { steps } = draft;
  blockWithoutSystemd(draft, input);
  blockUnreadFiles(draft, input);
  markStaying(draft);
  const owing = new Set([...ledger.consumers.values()].flatMap(({ owed }) => owed?.modules ?? []));
  const releasing = releasingOf(draft, owing);
  const names = [...revision.modules.map(({ name }) => name), ...releasing];
  const needs = needsOf(revision.modules, steps, draft.accountMakers);
  const waiting = new Waiting(draft, names, needs, owing, decisions.retry);

  const omitted = omittedAmong(releasing, input);
  const effectsFor = (modules: ReadonlySet<string>): Effects =>
    withOmissions(effectsOf(input, steps, modules), omitted);

  const all = effectsFor(new Set(names));
  let effects = all;
  const settle = (statusesOf: () => ModuleStatus[]): void => {
    do effects = waiting.statuses.size === 0 ? all : effectsFor(waiting.going());
    while (
      waiting.add(
        [...effects.obstacles].map(([name, obstacle]) => ({ name, state: "Blocked", ...obstacle })),
      ) ||
      waiting.add(statusesOf()) ||
      waiting.add(waitingWithOmitted(omitted, waiting.statuses, input, steps))
    );
  };
  const disruptionsOf = (name: string): Disruption[] =>
    (waiting.statuses.has(name) ? all : effects).disruptions.get(name) ?? [];
  settle(() => []);
  const failed = [...waiting.failures.keys()].filter((name) => !decisions.retry.includes(name));
  const approval = approvalOf(input, steps, new Map(names.map((name) => [name, disruptionsOf(name)])), {
    going: waiting.going(),
    failed,
  });
  // Approving a plan that includes a failed module asks for that module to be tried again.
  const retry = [...decisions.retry, ...failed.filter((name) => approval.covered.has(name))];
  if (retry.length > decisions.retry.length)
    return decide(draft, { ...input, decisions: { ...decisions, retry } });
  const isAbove = (name: string): boolean =>
    needsApproval(input, withoutGranted(input, name, disruptionsOf(name)), allowOf(input, name));
  const unapproved = (): ModuleStatus[] =>
    [...waiting.going()]
      .filter((name) => isAbove(name) && !approval.covered.has(name))
      .map((name) => awaitingApproval(name, disruptionsOf(name)));
  if (waiting.add(unapproved())) settle(unapproved);

  const going = waiting.going();
  const reruns = [...effects.reruns, ...all.reruns.filter(({ module }) => !going.has(module))];
  const ownSteps = groupBy([...steps, ...reruns], ({ module }) => module);
  const disruptions = plannedDisruptions(effects, all, going, omitted);
  const warnings = [revision, draft, effects, all].flatMap((each) => each.warnings);
  if (decisions.approve !== undefined && approval.covered.size === 0 && approval.id !== undefined)
    warnings.push(voidApproval(decisions.approve));
  const modules = names.map((name) =>
    withEarlierFailure(
      waiting.statuses.get(name) ??
        goingStatus(name, ownSteps.get(name) ?? [], disruptionsOf(name), {
          isReleasing: releasing.includes(name),
        }),
      waiting.failures.get(name),
    ),
  );
  const { work, partial } = nextWork(draft, effectsFor, effects, going, needs);
  return {
    modules,
    releasing,
    omitted,
    leftOut: revision.leftOut,
    steps: [...steps, ...reruns],
    disruptions,
    level: levelOf(disruptions),
    approval: approval.id,
    approved: [...approval.covered].some((name) => going.has(name)),
    warnings: distinctBy(warnings, ({ at, message }) => `${at?.file}:${at?.line} ${message}`),
    work: { ...work, heldBack: heldBackAfter(input, modules, approval.id), shadowed: newShadows(draft) },
    partial,
    unhealthy: unhealthyAmong(all.forecast.readers, input),
  };
}

/** The modules that the machine knows of, and that are no longer declared. */
function releasingOf({ input, steps, obstacles }: PlanDraft, owing: ReadonlySet<string>): string[] {
  const known = new Set([
    ...input.ledger.modules.keys(),
    // A module that has never been applied has a document but no record.
    ...[...input.ledger.documents.keys()]
      .flatMap((id) => /^Module\/(.+)/.exec(id)?.[1] ?? [])
      .filter((name) => !input.revision.leftOut?.includes(name)),
    ...steps.map(({ module }) => module),
    ...obstacles.keys(),
    ...owing,
  ]);
  return [...known].filter((name) => !input.inputs.has(name)).toSorted();
}

function blockWithoutSystemd(draft: PlanDraft, { revision, observation }: PlanInput): void {
  const trouble = observation.live?.systemdTrouble;
  if (trouble === undefined) return;
  for (const { type, modules } of revision.consumers) {
    for (const module of type === "unit" ? modules : [])
      draft.block(module, "SystemdUnavailable", trouble.message);
  }
}

/** All the work. If packages or accounts must come first, only those and the work that does not depend on them. */
function nextWork(
  draft: PlanDraft,
  effectsFor: (modules: ReadonlySet<string>) => Effects,
  effects: Effects,
  going: ReadonlySet<string>,
  needs: Needs,
): Pick<Plan, "work" | "partial"> {
  const whole = workOf(draft, effects, going, needs);
  const deferral = deferralOf(effects, whole.stages.flat(), needs);
  if (deferral === undefined)
    return {
      work: whole,
      partial: draft.partial || changesOurContainers(effects.actions, draft.input.ledger),
    };
  const others = new Set([...going].filter((name) => !deferral.modules.has(name)));
  const work = workOf(draft, effectsFor(others), others, needs);
  const [stages, consumers] = [
    [...work.stages, ...deferral.stages],
    [...work.consumers, ...deferral.consumers],
  ];
  return { work: { ...work, stages, consumers }, partial: true };
}

function workOf(draft: PlanDraft, effects: Effects, going: ReadonlySet<string>, needs: Needs): Work {
  const { ledger, inputs } = draft.input;
  const steps = [...effects.steps, ...effects.reruns];
  const busy = new Set([
    ...steps.map(({ module }) => module),
    ...effects.actions.flatMap(({ modules }) => modules),
  ]);
  const modules = [...going].filter((name) => {
    const record = ledger.modules.get(name);
    const isUnfinished = record?.failure ?? record?.groundwork ?? ledger.heldBack.get(name);
    return busy.has(name) || !inputs.has(name) || record?.applied !== inputs.get(name) || isUnfinished;
  });
  if (modules.length === 0) return { stages: [], consumers: [], retired: [] };
  return {
    stages: stagesOf(draft, modules, steps, effects.actions, needs),
    ...consumerRecords(effects, going),
    watched: pathsToWatch(effects.forecast, effects.actions),
  };
}

/** Each disruption once, with the modules that cause it. Those that waiting modules would cause are included. */
function plannedDisruptions(
  effects: Effects,
  all: Effects,
  going: ReadonlySet<string>,
  omitted: readonly string[],
): PlannedDisruption[] {
  const planned = new Map<string, PlannedDisruption>();
  const add = (disruption: Disruption, modules: readonly string[]): void => {
    const key = keyOfDisruption(disruption);
    const known = planned.get(key);
    const lead = known && (!known.returns || disruption.returns) ? known : disruption;
    const evidence = [...(known?.undeclared ?? []), ...(disruption.undeclared ?? [])];
    planned.set(key, {
      ...lead,
      undeclared: evidence.length > 0 ? distinctBy(evidence, ({ path }) => path) : undefined,
      omitted: known?.omitted ?? disruption.omitted,
      modules: [...new Set([...(known?.modules ?? []), ...modules])],
      causes: all.causes.get(disruption.target),
    });
  };
  for (const { disruptions, modules } of [...effects.scripted, ...effects.actions, ...effects.foreseen])
    for (const each of disruptions) add(each, modules);
  for (const [module, disruptions] of all.disruptions)
    if (!going.has(module)) for (const each of disruptions) add(each, [module]);
  // These belong to steps and not to an action, so they are added here.
  for (const module of omitted) for (const lost of lossesWith(module, effects)) add(lost, [module]);
  return [...planned.values()];
}

function voidApproval(id: string): Diagnostic {
  return {
    message: `approval ${id} is void: it was used, or the changes differ, or what would stop differs`,
  };
}
