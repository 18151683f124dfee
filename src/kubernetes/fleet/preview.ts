// Has the real machines plan for revisions that are not published.
import { randomBytes } from "node:crypto";
import type { TargetMap } from "#fleet/revisions/fleet-renderer.ts";
import { NO_PLAN, type MachinePlan } from "#fleet/rollout/outcomes.ts";
import { inBatches, type Kube } from "../client/client.ts";
import { ignoring } from "../client/errors.ts";
import { SECRETS } from "../client/resources.ts";
import { keyOf } from "../object.ts";
import { mergedClients, namesByAddress } from "#model/client.ts";
import { timestampOf } from "#model/condition.ts";
import { Failure } from "#model/diagnostic.ts";
import type { PreviewAnswer } from "#model/machine.ts";
import { pause } from "#os/daemon/waiting.ts";
import { expiryOf, placeOfMachine, previewPatch, revisionSecretOf, type MachineObject } from "./resources.ts";
import type { FleetWatch } from "./pool-report.ts";

const POLL_MS = 50;
/** If this command is killed, the controller removes its preview this long after the timeout. */
const GRACE_MS = 60_000;

export async function previewOnMachines(
  kube: Kube,
  watch: FleetWatch,
  targets: TargetMap,
  timeoutMs: number,
  progress: (answered: number, asked: number) => void,
): Promise<MachinePlan[]> {
  const id = randomBytes(6).toString("hex");
  const plans = new Map<string, Omit<MachinePlan, "machine">>();
  const asked: { machine: MachineObject; payload: string }[] = [];
  for (const [name, target] of targets) {
    const [machine, beat] = [watch.machines.get(name), watch.beats.get(keyOf(placeOfMachine(name)))];
    if (target instanceof Failure) plans.set(name, { ...NO_PLAN, error: target.message });
    else if (!machine || !beat || Date.now() > expiryOf(beat))
      plans.set(name, { ...NO_PLAN, error: "the agent is not connected" });
    else asked.push({ machine, payload: target.payload.toString("base64") });
  }
  const names = asked.map(({ machine }) => machine.metadata.name);
  const machineNames = namesByAddress(
    [...watch.machines.values()].map(({ metadata, spec }) => ({
      name: metadata.name,
      address: typeof spec?.address === "string" ? spec.address : undefined,
    })),
  );
  try {
    await inBatches(asked, ({ machine, payload }) => {
      const expires = timestampOf(Date.now() + timeoutMs + GRACE_MS);
      return ask(kube, machine, previewPatch(id, { payload, expires }));
    });
    const deadline = AbortSignal.timeout(timeoutMs);
    while (plans.size < targets.size && !deadline.aborted) {
      for (const name of names) {
        const answer = watch.machines.get(name)?.status?.previews?.find((each) => each.id === id);
        if (answer && !plans.has(name)) plans.set(name, withMachineNames(answer, machineNames));
      }
      progress(plans.size, targets.size);
      await pause(POLL_MS, deadline);
    }
  } finally {
    const removal = previewPatch(id, undefined);
    await inBatches(names, (name) => kube.patch(SECRETS, placeOfMachine(name), removal).catch(ignoring(404)));
  }
  const silence = (name: string): string =>
    watch.machines.get(name)?.status?.trouble ?? "the agent did not answer in time";
  return Array.from(targets.keys(), (machine) => ({
    machine,
    ...(plans.get(machine) ?? { ...NO_PLAN, error: silence(machine) }),
  }));
}

/** An agent is not told of the other Machines, so it knows their connections only by address. */
function withMachineNames(answer: PreviewAnswer, names: ReadonlyMap<string, string>): PreviewAnswer {
  const disruptions = answer.disruptions.map((each) =>
    each.clients ? { ...each, clients: mergedClients(each.clients, names) } : each,
  );
  return { ...answer, disruptions };
}

/** A machine that no pool has selected yet has no Secret. */
async function ask(kube: Kube, machine: MachineObject, patch: object): Promise<void> {
  const place = placeOfMachine(machine.metadata.name);
  if (await kube.patch(SECRETS, place, patch).catch(ignoring(404))) return;
  await kube.create(SECRETS, revisionSecretOf(machine)).catch(ignoring(409));
  await kube.patch(SECRETS, place, patch);
}
