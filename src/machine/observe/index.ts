import { hasType } from "#model/address.ts";
import { allClaims } from "#model/claim.ts";
import { targetOf, type Consumer } from "#model/consumer.ts";
import { Failure } from "#model/diagnostic.ts";
import { distinctBy } from "#model/distinct.ts";
import { once } from "#model/once.ts";
import type { Plan } from "#model/plan.ts";
import type { Redactor } from "#model/redaction.ts";
import { altersMachine, placeOf } from "#model/step.ts";
import type { Host } from "../host/host.ts";
import { judgeClaims } from "../plan/claims.ts";
import { finishPlan, needsSurvey } from "../plan/index.ts";
import { observeArtifacts, type Fetches } from "../primitives/artifact/driver/observe.ts";
import { replacesArtifact } from "../primitives/artifact/mounts.ts";
import type { PlanDraft } from "../primitives/draft.ts";
import type { Live, Observation, PlanInput } from "../primitives/input.ts";
import { observeDisk } from "../primitives/path/driver/disk.ts";
import { unlinks } from "../primitives/path/mounted-paths.ts";
import { NoStatusCommand, statusOf } from "../primitives/service/driver/controls.ts";
import { namedBy, observeLive, surveyLive } from "../primitives/service/driver/live.ts";
import { observeAccounts } from "../primitives/setting/driver/accounts/ids.ts";
import { redactedPlan } from "../redaction.ts";
import { readOriginal } from "../store/originals.ts";
import { observeChecks } from "./checks.ts";
import { withClients } from "./clients.ts";
import { planAsking } from "./programs.ts";
import { observeSettings } from "./settings.ts";
import { observeUsage } from "./usage.ts";

/** How many `status` commands run at once. */
const STATUS_BATCH = 8;

export type DesiredState = Omit<PlanInput, "observation"> & {
  redactor: Redactor;
  /** By address: the name of the Machine that has it. */
  machineNames: ReadonlyMap<string, string>;
  fetches?: Fetches;
};

type Adjust = (seen: Observation) => Observation;

/** Looks at the machine, no further than the plan needs, and plans. `adjust` changes what is seen. */
export function planOn(host: Host, desired: DesiredState, adjust: Adjust = (seen) => seen): Promise<Plan> {
  const { redactor } = desired;
  return unredactedPlan(host, desired, adjust).then(
    (plan) => redactedPlan(plan, redactor),
    (error: unknown) => redactor.rethrow(error),
  );
}

async function unredactedPlan(host: Host, desired: DesiredState, adjust: Adjust): Promise<Plan> {
  const { seen, failures, surveyed } = await observe(host, desired);
  const judge = (observation: Observation): PlanDraft => {
    const draft = judgeClaims({ ...desired, observation: adjust(observation) });
    for (const [{ modules }, { reason, message }] of failures)
      for (const module of modules) draft.block(module, reason, message);
    return draft;
  };
  const draft = judge(seen);
  if (!needsSurvey(draft)) return finishPlan(draft, draft.input);
  const processes = once(() => host.system?.processes() ?? []);
  const writes = draft.steps.filter((step) => altersMachine(step) && placeOf(step));
  const { observation } = draft.input;
  const { live, usage, failure } = await observeUsage(
    { commands: host.commands, disk: observation.disk, surveying: surveyed(), processes },
    [...new Set(writes.flatMap((step) => placeOf(step) ?? []))],
  );
  // The first look saw only the containers that modules name, and the others can affect these steps.
  const isJudgedAgain =
    live?.daemon &&
    draft.steps.some((step) => hasType(step.id, "container") || unlinks(step) || replacesArtifact(step));
  const judged = isJudgedAgain ? judge({ ...seen, live }) : draft;
  if (failure) for (const { module } of writes) judged.block(module, failure.reason, failure.message);
  const input = { ...desired, observation: { ...observation, live, usage } };
  const plan = await planAsking(host, input, (known) => finishPlan(judged, known));
  if (live === undefined) return plan;
  const { machineNames } = desired;
  return {
    ...plan,
    disruptions: await withClients(host.commands, { live, processes, machineNames }, plan.disruptions),
  };
}

interface Observed {
  seen: Observation;
  /** The services whose `status` command gave no answer. */
  failures: Map<Consumer, Failure>;
  /** All that is running, which takes longer to find out. */
  surveyed: () => Promise<Live | undefined>;
}

export async function observe(host: Host, desired: DesiredState): Promise<Observed> {
  const { revision, ledger, fingerprint } = desired;
  const { files, system } = host;
  const former = [...ledger.consumers.values()].flatMap(({ declared }) => declared ?? []);
  const consumers = distinctBy([...former, ...revision.consumers], targetOf);
  const named = namedBy(consumers, ledger, revision);
  const disk = observeDisk(files, host.user.uid);
  const { statuses, failures } = await statusesOf(host, consumers);
  const seen: Observation = {
    disk,
    original: (name) => readOriginal(files, fingerprint, name),
    mountPoints: once(() => files.mountPoints()),
    artifacts: await observeArtifacts(host, desired),
    accounts: await observeAccounts(host, allClaims(revision)),
    settings: await observeSettings(host, desired),
    statuses,
    live: system && (await observeLive(system, named)),
  };
  seen.checks = await observeChecks(host, { ...desired, observation: seen });
  return { seen, failures, surveyed: async () => system && surveyLive(system, named, { known: seen.live }) };
}

async function statusesOf(
  host: Host,
  consumers: readonly Consumer[],
): Promise<{ statuses: Map<string, boolean>; failures: Map<Consumer, Failure> }> {
  const statuses = new Map<string, boolean>();
  const failures = new Map<Consumer, Failure>();
  const ask = async (consumer: Consumer): Promise<void> => {
    try {
      statuses.set(consumer.name, (await statusOf(host, consumer)) === true);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      // A program that is not there yet, as when the module itself brings it, is not running.
      if (error instanceof NoStatusCommand) statuses.set(consumer.name, false);
      else failures.set(consumer, error);
    }
  };
  const asked = consumers.filter(({ commands }) => commands?.status);
  for (let start = 0; start < asked.length; start += STATUS_BATCH)
    await Promise.all(asked.slice(start, start + STATUS_BATCH).map(ask));
  return { statuses, failures };
}
