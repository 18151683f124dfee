// A module with packages or accounts to make takes several intents. This is what it waits for, and what it passes on.
import { claimsOn, groupNamedBy, permissionsOfClaim, type Claim, type LoweredModule } from "#model/claim.ts";
import type { Consumer } from "#model/consumer.ts";
import { followed, typeAt } from "#model/disk.ts";
import { keyOfDisruption, type Disruption } from "#model/disruption.ts";
import { lastEvent, nameOfGroup, type Group, type Intent, type Progress } from "#model/intent.ts";
import type { Handover, Missing, Prerequisites } from "#model/ledger.ts";
import { ancestorsOf } from "#model/paths.ts";
import { isAs, phaseOf, settingId, type Prerequisite } from "#model/setting.ts";
import { pathId, type Operation, type Step } from "#model/step.ts";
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

/** What the ledger holds of a module's prerequisites once its group is closed. Undefined once it is applied whole. */
export function prerequisitesAfter(
  known: Prerequisites | undefined,
  group: Group,
  { sequence }: Intent,
  events: readonly Progress[],
): Prerequisites | undefined {
  const isOwn = (event: { group: string }): boolean => event.group === nameOfGroup(group);
  const hasFailed = lastEvent(events, "failed", isOwn) !== undefined;
  const spent = { overrides: {}, disruptions: [], sequence: undefined, inputs: undefined };
  if (!group.handover)
    return hasFailed && known
      ? { ...known, ...spent, brought: { ...known.brought, ...broughtBy(group.steps) } }
      : undefined;
  const { missing: _, isSources, ...handover } = group.handover;
  const brought = events.flatMap((event) =>
    event.event === "brought" && isOwn(event) ? Object.entries(event.brought) : [],
  );
  // What was there before the packages can be taken only by its override, which a failure spends.
  const lasting = brought.filter(([id]) => !hasFailed || !(id in handover.overrides));
  return {
    ...handover,
    brought: { ...handover.brought, ...Object.fromEntries(lasting) },
    ...(hasFailed ? spent : { sequence, inputs: group.modules[0]?.inputs }),
    fetched: (isSources && events.some(({ event }) => event === "fetched")) || undefined,
  };
}

/** Lets a found or drifted step go ahead, if the prerequisites brought what is there, or an earlier override covers it. */
export function applyHandover(input: PlanInput, step: Step): void {
  const prerequisites = input.ledger.modules.get(step.module)?.groundwork;
  if (prerequisites === undefined || (step.verdict !== "found" && step.verdict !== "drift")) return;
  const seen = seenBy(input, step.operation);
  const isFresh = freshPrerequisites(input, step.module) !== undefined;
  const isBrought = prerequisites.brought[step.id] === seen || isInBroughtFile(input, prerequisites, step);
  const override = isFresh ? prerequisites.overrides[step.id] : undefined;
  if (override && (override.seen === seen || isBrought)) step.override = override.type;
  else if (isBrought && step.verdict === "found") Object.assign(step, { verdict: "update", brought: seen });
}

/** The disruptions that were not already allowed or approved for the intent before. */
export function withoutGranted(input: PlanInput, module: string, disruptions: Disruption[]): Disruption[] {
  const writes = (input.ledger.commandWrites ?? []).filter(({ modules }) => modules.includes(module));
  const granted = new Set([
    ...(freshPrerequisites(input, module)?.disruptions ?? []),
    ...writes.flatMap((write) => write.granted ?? []),
  ]);
  return disruptions.filter((each) => !granted.has(keyOfDisruption(each)));
}

function freshPrerequisites({ ledger, inputs }: PlanInput, module: string): Prerequisites | undefined {
  const prerequisites = ledger.modules.get(module)?.groundwork;
  return prerequisites?.sequence === ledger.sequence && prerequisites.inputs === inputs.get(module)
    ? prerequisites
    : undefined;
}

function isInBroughtFile(
  { fingerprint, observation }: PlanInput,
  { brought }: Prerequisites,
  { operation }: Step,
): boolean {
  if (operation?.type !== "part") return false;
  return brought[pathId(operation.path)] === fingerprint.value(observation.disk.node(operation.path));
}

function missingOf({ observation: { disk } }: PlanInput, steps: readonly Step[]): Missing {
  const records = steps.flatMap(({ record }) => record ?? []);
  const places = records.flatMap((record) =>
    "path" in record
      ? [record.path, ...ancestorsOf(record.path)]
      : "file" in record
        ? [...ancestorsOf(record.file)]
        : [],
  );
  const absent = (some: string[]): string[] =>
    [...new Set(some)].filter((place) => typeAt(disk, place) === "absent");
  // An upgrade may replace a file that is not ours yet: one that an earlier version brought, or that is being taken.
  const replaceable = steps.flatMap(({ brought, override, record }) =>
    record && "path" in record && (brought ?? (override && record.primitive === "path")) ? record.path : [],
  );
  return {
    places: [...new Set(places)].filter(
      (place) => typeAt(disk, place) === "absent" || replaceable.includes(place),
    ),
    permissions: absent(records.flatMap((record) => ("file" in record ? record.file : []))),
    exclusive: absent(
      records.flatMap((record) =>
        record.primitive === "setting" && record.setting.type === "directory"
          ? followed(disk, record.setting.name)
          : [],
      ),
    ),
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
  if (operation?.type === "artifact") return operation.seen;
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

export interface AwaitedPhases {
  /** By module: the phases that it, or a module that it needs, has yet to apply. */
  phases: Map<string, Set<Prerequisite>>;
  /** By module: the other modules that will create an account which it names, each with that account. */
  makers: Map<string, Map<string, string>>;
}

/** Without a running system no package or account is ever made, so they stay awaited. */
export function awaitedOf({ revision, observation }: PlanInput): AwaitedPhases {
  const awaited: AwaitedPhases = { phases: new Map(), makers: new Map() };
  const makers = new Map<string, string[]>();
  const add = (module: string, phases: Iterable<Prerequisite>): void => {
    for (const phase of phases)
      awaited.phases.set(module, (awaited.phases.get(module) ?? new Set<Prerequisite>()).add(phase));
  };
  for (const { setting, value, origin } of claimsOn(revision, "setting")) {
    const phase = phaseOf(setting, value);
    if (!phase || isAs(observation.settings?.states.get(settingId(setting)), value)) continue;
    add(origin.module, [phase]);
    if (phase === "accounts") makers.set(setting.name, [...(makers.get(setting.name) ?? []), origin.module]);
  }
  if (awaited.phases.size === 0) return awaited;

  for (const module of revision.modules)
    awaited.makers.set(module.name, makersFor(module, revision.consumers, makers));
  const count = (): number => [...awaited.phases.values()].reduce((sum, { size }) => sum + size, 0);
  for (let before = 0; before < count();) {
    before = count();
    for (const { name, needs } of revision.modules)
      for (const other of [...needs, ...(awaited.makers.get(name)?.keys() ?? [])])
        add(name, awaited.phases.get(other) ?? []);
  }
  return awaited;
}

function makersFor(
  { name, claims }: LoweredModule,
  consumers: readonly Consumer[],
  makers: ReadonlyMap<string, string[]>,
): Map<string, string> {
  const found = new Map<string, string>();
  if (makers.size === 0) return found;
  const users = consumers.flatMap(({ modules, task }) => (modules.includes(name) && task?.user) || []);
  for (const account of new Set([...claims.flatMap(accountsNamedBy), ...users])) {
    const modules = makers.get(account) ?? [];
    for (const maker of modules.includes(name) ? [] : modules) found.set(maker, `the account ${account}`);
  }
  return found;
}

function accountsNamedBy(claim: Claim): string[] {
  if (claim.primitive === "setting") return [groupNamedBy(claim) ?? []].flat();
  const { owner, group } = permissionsOfClaim(claim);
  return [owner, group].filter((account) => typeof account === "string");
}
