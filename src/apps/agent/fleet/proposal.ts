// What the machine would do about an offer, and carrying that out once it is granted.
import { converge } from "#machine/converge.ts";
import type { Files } from "#machine/host/files.ts";
import type { Host } from "#machine/host/host.ts";
import type { ManagedPath } from "#machine/host/watch/places.ts";
import { planOn, type DesiredState } from "#machine/observe/index.ts";
import { levelToApprove } from "#machine/plan/approval.ts";
import { desiredStateOf } from "#machine/preview.ts";
import type { Request } from "#machine/request.ts";
import { readLedger } from "#machine/store/ledger.ts";
import { watchedPaths } from "#machine/watched-places.ts";
import { Failure } from "#model/diagnostic.ts";
import { isUndeclared, levelOf, type Disruption } from "#model/disruption.ts";
import { publicDigest } from "#model/fingerprint.ts";
import type { Listener } from "#model/listener.ts";
import {
  stillApplies,
  type Grant,
  type GrantAnswer,
  type Orders,
  type OverrideType,
  type PlanSummary,
  type RemoteOverride,
  type ReportedModule,
  type ReportedPlan,
} from "#model/machine.ts";
import type { Outcome } from "#model/outcome.ts";
import { waitsForPerson, type Plan } from "#model/plan.ts";
import { altersMachine, needsOverride, type Step } from "#model/step.ts";

const MAX_RESOURCES_NAMED = 20;

export interface Planned {
  plan: Plan;
  desired: DesiredState;
}

/** What a grant would carry out. */
export interface GrantProposal extends Planned {
  request: Request;
  overrides: RemoteOverride[];
  reported: ReportedPlan;
}

interface Proposed {
  modules: ReportedModule[];
  planned: Planned;
  proposal?: GrantProposal;
  paths: ManagedPath[];
}

interface ProposalInput {
  /** It allows every level, so that the whole plan is seen. */
  request: Request & { take?: string[] };
  overrides: readonly RemoteOverride[];
  /** The generated values that the machine gives up by keeping these documents. */
  lostValues: string[];
  /** The machine does not keep these documents yet. */
  isNew: boolean;
  /** Sets this offer's plans apart from those of every other. */
  salt: string;
}

export async function planOf(host: Host, request: Request): Promise<Planned> {
  const { desired } = desiredStateOf(host, request);
  return { plan: await planOn(host, desired), desired };
}

export async function propose(host: Host, input: ProposalInput): Promise<Proposed> {
  const plain = await planOf(host, input.request);
  const evidence = evidenceIn(plain.plan.steps, plain.desired);
  const withEvidence = ({ plan }: Planned): ReportedModule[] =>
    plan.modules.map((status) => ({ ...status, evidence: evidence.get(status.name) }));
  const overrides = input.overrides.filter((override) => stillApplies(override, withEvidence(plain)));
  const named = (type: RemoteOverride["type"]): string[] => [
    ...(input.request[type] ?? []),
    ...overrides.flatMap((each) => (each.type === type ? each.module : [])),
  ];
  const request = { ...input.request, take: named("take"), force: named("force") };
  const planned = overrides.length === 0 ? plain : await planOf(host, request);
  const hasWork = planned.plan.work.stages.length > 0 || (input.isNew && onlyUnchangedWait(planned));
  return {
    // Until an override is carried out, its module is still held or drifted.
    modules: withEvidence(plain),
    planned,
    proposal: hasWork
      ? { ...planned, request, overrides, reported: reportedPlan(planned, overrides, input) }
      : undefined,
    paths: watchedPaths(host, plain.desired.revision, plain.desired.ledger),
  };
}

/** If only unchanged modules wait, the remaining work is to keep the new documents. */
function onlyUnchangedWait({ plan, desired: { ledger, inputs } }: Planned): boolean {
  return plan.modules.every(
    ({ name, state }) => state === "Ready" || ledger.modules.get(name)?.applied === inputs.get(name),
  );
}

function reportedPlan(
  { plan, desired }: Planned,
  overrides: readonly RemoteOverride[],
  { salt, lostValues }: ProposalInput,
): ReportedPlan {
  const going = new Set(
    plan.modules.flatMap(({ name, state }) => (waitsForPerson(state) || state === "Failed" ? [] : name)),
  );
  const disruptions = plan.disruptions
    .filter(({ modules }) => modules.some((name) => going.has(name)))
    .map((each) => ({ ...each, clients: undefined }));
  const summary = summaryOf(
    plan.steps.filter(({ module }) => going.has(module)),
    disruptions,
    { omitted: plan.omitted.filter((name) => going.has(name)), lostValues },
  );
  const worked = plan.work.stages
    .flat()
    .flatMap(({ modules }) => modules.map(({ name }) => [name, desired.ledger.modules.get(name)?.sequence]));
  const id = publicDigest([
    salt,
    plan.approval,
    worked,
    summary.disruptions.map(({ undeclared: _evidence, clients: _clients, ...stop }) => stop),
    // A grant that was given with no approval must not cover a guess.
    ...disruptions.filter(isUndeclared).map(({ target }) => `undeclared ${target}`),
    ...(summary.omitted ?? []),
    ...lostValues,
    overrides.map(({ saw }) => saw),
  ]).slice(0, 12);
  return {
    id,
    ...summary,
    levelToApprove: summary.disruptionLevel ? "cutover" : levelToApprove(disruptions),
    isWhole: going.size === plan.modules.length,
  };
}

/** In a pool, to leave a module out is a cutover even where it stops nothing, and so is the loss of a generated value. */
export function summaryOf(
  steps: readonly Step[],
  disruptions: readonly Disruption[],
  { omitted = [], lostValues = [] }: Pick<PlanSummary, "omitted" | "lostValues"> = {},
): PlanSummary {
  const level = levelOf(disruptions.map((each) => ({ ...each, omitted: false })));
  const resources = [...new Set(steps.filter(altersMachine).map(({ resource }) => resource))];
  return {
    ...(omitted.length + lostValues.length > 0 ? { level: "cutover", disruptionLevel: level } : { level }),
    ...(omitted.length > 0 && { omitted }),
    ...(lostValues.length > 0 && { lostValues }),
    changes: resources.length,
    resources: resources.slice(0, MAX_RESOURCES_NAMED),
    // Causes come before their collateral, in case the list is cut short.
    disruptions: disruptions
      .toSorted((a, b) => Number(a.collateral) - Number(b.collateral))
      .map(({ target, action, collateral, returns, skipped, undeclared, clients }) => ({
        target,
        action,
        collateral,
        returns,
        skipped,
        undeclared: undeclared?.slice(0, MAX_RESOURCES_NAMED),
        clients,
      })),
  };
}

const VERDICTS = { take: "found", force: "drift" } as const;

/**
 * Names what an override of this module would overwrite. The module's last intent is part of it, so the same drift
 * coming back after a force is not the drift that was forced.
 */
export function evidenceOf(
  type: OverrideType,
  module: string,
  steps: readonly Step[],
  { ledger, fingerprint }: DesiredState,
): string {
  const seen = steps
    .filter((step) => step.module === module && step.verdict === VERDICTS[type])
    .map(({ id, operation }) => {
      if (operation?.type === "container") return [id, operation.step.before?.id, operation.fields];
      return [id, operation && "before" in operation ? operation.before : operation];
    });
  return fingerprint.value([type, module, ledger.modules.get(module)?.sequence, seen]).slice(0, 16);
}

/** For each module, the evidence of each override that it waits for. */
function evidenceIn(
  steps: readonly Step[],
  desired: DesiredState,
): Map<string, Partial<Record<OverrideType, string>>> {
  const evidence = new Map<string, Partial<Record<OverrideType, string>>>();
  for (const { module, verdict } of steps.filter(needsOverride)) {
    const [type, own] = [verdict === "found" ? "take" : "force", evidence.get(module) ?? {}] as const;
    own[type] ??= evidenceOf(type, module, steps, desired);
    evidence.set(module, own);
  }
  return evidence;
}

/** Why the grant is not for what the machine would do now. */
export function objectionTo(
  grant: Grant,
  offered: string | undefined,
  proposal: GrantProposal | undefined,
): string | undefined {
  if (grant.withdrawn) return "it was withdrawn";
  if (grant.revision !== offered) return "a newer revision is on offer";
  return grant.plan === proposal?.reported.id ? undefined : "the plan has changed";
}

/** The grant stands in for an approval, so the engine itself refuses to stop anything that the plan did not name. */
export function carryOut(
  host: Host,
  { pool, asked }: Orders,
  { request, plan, desired, overrides }: GrantProposal,
  listener: Listener,
): Promise<Outcome> {
  const evidence = ({ steps }: Plan): string =>
    overrides.map(({ type, module }) => evidenceOf(type, module, steps, desired)).join();
  const review = (latest: Plan): void => {
    if (evidence(latest) !== evidence(plan))
      throw new Failure("Changed", "what was to be overwritten has changed");
  };
  const distinct = (texts: (string | undefined)[]): string => [...new Set(texts.filter(Boolean))].join(", ");
  const command =
    distinct(overrides.map(({ type, module }) => `${type} ${module}`)) || (asked?.command ?? `pool ${pool}`);
  const name = distinct(overrides.map(({ user }) => user)) || host.user.name;
  return converge(
    { ...host, user: { ...host.user, name } },
    {
      ...request,
      command,
      reason: distinct(overrides.map(({ reason }) => reason)) || asked?.reason,
      allow: "none",
      approve: plan.approval,
    },
    { listener, review: overrides.length > 0 ? review : undefined },
  );
}

/** The answer comes from the ledger alone, so that it is the same after a crash or a reboot. */
export function finalAnswer(begun: GrantAnswer, files: Files): GrantAnswer {
  const ledger = readLedger(files);
  if (ledger?.sequence === begun.sequence)
    return { ...begun, phase: "Declined", message: "it was never begun" };
  const failures = [...(ledger?.modules ?? [])].flatMap(([name, { sequence, failure }]) =>
    failure?.state === "Failed" && sequence > (begun.sequence ?? 0)
      ? `module ${name} failed: ${failure.message}`
      : [],
  );
  return { ...begun, phase: failures.length > 0 ? "Failed" : "Done", message: failures[0] };
}
