// What the machine would do about an offer.
import { planOn, type Wishes } from "../../../machine/observe/index.ts";
import { wishesOf } from "../../../machine/preview.ts";
import type { Request } from "../../../machine/request.ts";
import type { Host } from "../../../machine/host/host.ts";
import { managedPaths, type ManagedPath } from "../../../machine/host/watch/places.ts";
import { levelOf, type Disruption } from "../../../model/disruption.ts";
import { publicDigest } from "../../../model/fingerprint.ts";
import {
  stillApplies,
  type PlanSummary,
  type RemoteOverride,
  type ReportedModule,
  type ReportedPlan,
} from "../../../model/machine.ts";
import { waitsForPerson, type Plan } from "../../../model/plan.ts";
import { altersMachine, type Step } from "../../../model/step.ts";
import { levelToApprove } from "../../../machine/plan/approval.ts";
import { evidenceIn } from "./evidence.ts";

const MAX_RESOURCES_NAMED = 20;

export interface Planned {
  plan: Plan;
  wishes: Wishes;
}

/** What a grant would set going. */
export interface Proposal extends Planned {
  request: Request;
  overrides: RemoteOverride[];
  reported: ReportedPlan;
}

export interface Survey {
  modules: ReportedModule[];
  proposal?: Proposal;
  paths: ManagedPath[];
}

export interface Question {
  /** With nothing above what it allows. */
  request: Request;
  overrides: readonly RemoteOverride[];
  /** The generated values that the machine gives up by keeping these documents. */
  lostValues: string[];
  /** The machine does not keep these documents yet. */
  isNew: boolean;
  /** Sets this offer's plans apart from those of every other. */
  salt: string;
}

export async function planOf(host: Host, request: Request): Promise<Planned> {
  const { wishes } = wishesOf(host, request);
  return { plan: await planOn(host, wishes), wishes };
}

export async function survey(host: Host, question: Question): Promise<Survey> {
  const plain = await planOf(host, question.request);
  const evidence = evidenceIn(plain.plan.steps, plain.wishes);
  const withEvidence = ({ plan }: Planned): ReportedModule[] =>
    plan.modules.map((status) => ({ ...status, evidence: evidence.get(status.name) }));
  const overrides = question.overrides.filter((override) => stillApplies(override, withEvidence(plain)));
  const named = (type: RemoteOverride["type"]): string[] =>
    overrides.flatMap((each) => (each.type === type ? each.module : []));
  const request = { ...question.request, take: named("take"), force: named("force") };
  const planned = overrides.length === 0 ? plain : await planOf(host, request);
  const hasWork = planned.plan.work.stages.length > 0 || (question.isNew && onlyUnchangedWait(planned));
  return {
    // Until an override is carried out, its module is still held or drifted.
    modules: withEvidence(plain),
    proposal: hasWork
      ? { ...planned, request, overrides, reported: reportedPlan(planned, overrides, question) }
      : undefined,
    paths: managedPaths(plain.wishes.revision, plain.wishes.ledger),
  };
}

/** To keep the new documents is then all that is left to do. */
function onlyUnchangedWait({ plan, wishes: { ledger, inputs } }: Planned): boolean {
  return plan.modules.every(
    ({ name, state }) => state === "Ready" || ledger.modules.get(name)?.applied === inputs.get(name),
  );
}

function reportedPlan(
  { plan, wishes }: Planned,
  overrides: readonly RemoteOverride[],
  { salt, lostValues }: Question,
): ReportedPlan {
  const going = new Set(
    plan.modules.flatMap(({ name, state }) => (waitsForPerson(state) || state === "Failed" ? [] : name)),
  );
  const disruptions = plan.disruptions.filter(({ modules }) => modules.some((name) => going.has(name)));
  const summary = summaryOf(
    plan.steps.filter(({ module }) => going.has(module)),
    disruptions,
    { omitted: plan.omitted.filter((name) => going.has(name)), lostValues },
  );
  const worked = plan.work.stages
    .flat()
    .flatMap(({ modules }) => modules.map(({ name }) => [name, wishes.ledger.modules.get(name)?.sequence]));
  const id = publicDigest([
    salt,
    plan.approval,
    worked,
    summary.disruptions,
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
    // Should the list be cut short, what causes the rest is still in it.
    disruptions: disruptions
      .toSorted((a, b) => Number(a.collateral) - Number(b.collateral))
      .map(({ target, action, collateral, returns, skipped }) => ({
        target,
        action,
        collateral,
        returns,
        skipped,
      })),
  };
}
