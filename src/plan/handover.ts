// A module with packages or accounts to make takes several intents. This is what passes from one to the next.
import type { Times } from "../model/disk.ts";
import { keyOfDisruption, type Disruption } from "../model/disruption.ts";
import type { Groundwork, Handover } from "../model/groundwork.ts";
import { lastEvent, nameOfGroup, type Group, type Intent, type Progress } from "../model/intent.ts";
import type { Operation, Step } from "../model/step.ts";
import type { PlanInput } from "./input.ts";

/** Some file systems keep whole seconds. */
const SECOND_MS = 1000;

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
  const made = new Set(steps.flatMap(({ resource, operation }) => (makesAccount(operation) ? resource : [])));
  const existed = steps.flatMap(({ record, resource }) => {
    if (record && "path" in record) return input.observation.disk.times(record.path) ? record.path : [];
    return /^(user|group):/.test(resource) && !made.has(resource) ? resource : [];
  });
  const caused = new Set(now.actions.flatMap((action) => action.disruptions));
  return {
    existed: [...new Set(existed)],
    brought: broughtBy(steps),
    overrides,
    disruptions: disruptions.filter((each) => !caused.has(each)).map(keyOfDisruption),
  };
}

/** What the ledger holds of a module's groundwork once its group is closed. Nothing, once the module is applied whole. */
export function groundworkAfter(
  known: Groundwork | undefined,
  group: Group,
  { sequence, occasion }: Intent,
  events: readonly Progress[],
): Groundwork | undefined {
  const isOwn = (event: { group: string }): boolean => event.group === nameOfGroup(group);
  const hasFailed = lastEvent(events, "failed", isOwn) !== undefined;
  const spent = { overrides: {}, disruptions: [], sequence: undefined, inputs: undefined };
  // An undo puts back what was brought, but not its times.
  if (!group.handover)
    return hasFailed && known
      ? { ...known, ...spent, brought: { ...known.brought, ...broughtBy(group.steps) } }
      : undefined;
  const closed = lastEvent(events, "closed", isOwn);
  return {
    ...group.handover,
    from: occasion.time - (occasion.time % SECOND_MS),
    until: closed ? (closed.at ?? 0) : Number.MAX_SAFE_INTEGER,
    ...(hasFailed ? spent : { sequence, inputs: group.modules[0]?.inputs }),
  };
}

/** Lets through a step that is found or drifted, if groundwork brought what is there, or an override has seen it. */
export function applyHandover(
  input: PlanInput,
  step: Step,
  changedAt: (() => Times | undefined) | undefined,
): void {
  const groundwork = input.ledger.modules.get(step.module)?.groundwork;
  if (groundwork === undefined || (step.verdict !== "found" && step.verdict !== "drift")) return;
  const seen = seenBy(input, step.operation);
  const isFresh = freshGroundwork(input, step.module) !== undefined;
  const isBrought =
    groundwork.brought[step.id] === seen || hasAppeared(groundwork, step, changedAt?.(), isFresh);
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

/** Nothing tells when a service was started or an account was made, so those count only straight afterwards. */
function hasAppeared(
  { existed, from, until }: Groundwork,
  { resource, operation }: Step,
  times: Times | undefined,
  isFresh: boolean,
): boolean {
  if (operation && "path" in operation)
    return (
      !existed.includes(operation.path) &&
      times !== undefined &&
      times.changedMs >= from &&
      times.changedMs <= until
    );
  return isFresh && /^(service|user|group|sysctl):/.test(resource) && !existed.includes(resource);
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
