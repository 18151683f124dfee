// A module with packages or accounts to make takes several intents. This is what passes from one to the next.
import { keyOfDisruption, type Disruption } from "../../model/disruption.ts";
import type { Groundwork, Handover, Missing } from "../../model/groundwork.ts";
import { lastEvent, nameOfGroup, type Group, type Intent, type Progress } from "../../model/intent.ts";
import { ancestorsOf } from "../../model/paths.ts";
import { pathId, type Operation, type Step } from "../../model/step.ts";
import { typeAt } from "./disk/lookups.ts";
import type { PlanInput } from "./input.ts";

/** `steps` are all the module's, and `disruptions` what the plan lets it cause. What is done `now` is not handed over. */
export function handoverOf(
  input: PlanInput,
  steps: readonly Step[],
  disruptions: readonly Disruption[],
  now: Pick<Group, "steps" | "actions">,
): Handover {
  const overrides: Handover["overrides"] = {};
  for (const { id, override, operation } of steps.filter((step) => !now.steps.includes(step)))
    if (override) overrides[id] = { type: override, seen: seenBy(input, operation) };
  const caused = new Set(now.actions.flatMap((action) => action.disruptions));
  return {
    missing: missingOf(input, steps),
    brought: broughtBy(steps),
    overrides,
    disruptions: disruptions.filter((each) => !caused.has(each)).map(keyOfDisruption),
  };
}

/** What the ledger holds of a module's groundwork once its group is closed. Nothing, once the module is applied whole. */
export function groundworkAfter(
  known: Groundwork | undefined,
  group: Group,
  { sequence }: Intent,
  events: readonly Progress[],
): Groundwork | undefined {
  const isOwn = (event: { group: string }): boolean => event.group === nameOfGroup(group);
  const hasFailed = lastEvent(events, "failed", isOwn) !== undefined;
  const spent = { overrides: {}, disruptions: [], sequence: undefined, inputs: undefined };
  if (!group.handover)
    return hasFailed && known
      ? { ...known, ...spent, brought: { ...known.brought, ...broughtBy(group.steps) } }
      : undefined;
  const { missing: _, ...handover } = group.handover;
  const brought = events.flatMap((event) =>
    event.event === "brought" && isOwn(event) ? Object.entries(event.brought) : [],
  );
  return {
    ...handover,
    brought: { ...handover.brought, ...Object.fromEntries(brought) },
    ...(hasFailed ? spent : { sequence, inputs: group.modules[0]?.inputs }),
  };
}

/** Lets through a step that is found or drifted, if groundwork brought what is there, or an override has seen it. */
export function applyHandover(input: PlanInput, step: Step): void {
  const groundwork = input.ledger.modules.get(step.module)?.groundwork;
  if (groundwork === undefined || (step.verdict !== "found" && step.verdict !== "drift")) return;
  const seen = seenBy(input, step.operation);
  const isFresh = freshGroundwork(input, step.module) !== undefined;
  const isBrought = groundwork.brought[step.id] === seen || isInBroughtFile(input, groundwork, step);
  const override = isFresh ? groundwork.overrides[step.id] : undefined;
  if (override && (override.seen === seen || isBrought)) step.override = override.type;
  else if (isBrought && step.verdict === "found") Object.assign(step, { verdict: "update", brought: seen });
}

/** The disruptions that were not already allowed or approved for the intent before. */
export function withoutGranted(input: PlanInput, module: string, disruptions: Disruption[]): Disruption[] {
  const granted = freshGroundwork(input, module)?.disruptions;
  return granted ? disruptions.filter((each) => !granted.includes(keyOfDisruption(each))) : disruptions;
}

function freshGroundwork({ ledger, inputs }: PlanInput, module: string): Groundwork | undefined {
  const groundwork = ledger.modules.get(module)?.groundwork;
  return groundwork?.sequence === ledger.sequence && groundwork.inputs === inputs.get(module)
    ? groundwork
    : undefined;
}

function isInBroughtFile(
  { fingerprint, observation }: PlanInput,
  { brought }: Groundwork,
  { operation }: Step,
): boolean {
  if (operation?.type !== "part") return false;
  return brought[pathId(operation.path)] === fingerprint.value(observation.disk.node(operation.path));
}

function missingOf({ observation: { disk } }: PlanInput, steps: readonly Step[]): Missing {
  const records = steps.flatMap(({ record }) => record ?? []);
  const places = records.flatMap((record) =>
    "path" in record ? [record.path, ...ancestorsOf(record.path)] : [],
  );
  return {
    places: [...new Set(places)].filter((place) => typeAt(disk, place) === "absent"),
    settings: steps.flatMap(({ record, operation }) =>
      record?.primitive === "setting" && (makesAccount(operation) || record.setting.type === "sysctl")
        ? record.setting
        : [],
    ),
    services: records.flatMap((record) =>
      record.primitive === "run" && !record.running ? record.service : [],
    ),
  };
}

function seenBy({ fingerprint }: PlanInput, operation: Operation | undefined): string {
  if (operation?.type === "container") return fingerprint.value(operation.step.before?.id);
  return fingerprint.value(operation && "before" in operation ? operation.before : undefined);
}

function makesAccount(operation: Operation | undefined): boolean {
  return operation?.type === "setting" && operation.account !== undefined;
}

function broughtBy(steps: readonly Step[]): Record<string, string> {
  return Object.fromEntries(
    steps.flatMap(({ id, brought }) => (brought === undefined ? [] : [[id, brought]])),
  );
}
