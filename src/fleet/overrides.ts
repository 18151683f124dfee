import { didYouMean } from "../config/documents/nearest.ts";
import type { Kube } from "../kubernetes/client/client.ts";
import { hasCode } from "../kubernetes/client/errors.ts";
import { MACHINES, POOLS } from "../kubernetes/client/fleet.ts";
import { liveOverrides, overridesPatch } from "../kubernetes/client/overrides.ts";
import { resource } from "../kubernetes/client/resources.ts";
import { InputError } from "../model/diagnostic.ts";
import type { KubeObject } from "../model/kube-object.ts";
import { type MachineObject, type OverrideType, type RemoteOverride } from "../model/machine.ts";
import { selects } from "../model/selector.ts";
import { named } from "./lookup.ts";
import { specOf } from "./revisions/readings.ts";

const SELF_REVIEWS = resource<KubeObject & { status?: { userInfo?: { username?: string } } }>(
  "authentication.k8s.io/v1",
  "SelfSubjectReview",
);

export interface OverrideRequest {
  type: OverrideType;
  modules: string[];
  machine?: string;
  pool?: string;
  reason?: string;
}

export interface Requested {
  machine: string;
  module: string;
  /** What the machine had reported, which is all that it covers. */
  covers: string;
}

/** Leaves each on its Machine, naming what the machine last reported. It goes through the pool like any change. */
export async function requestOverrides(kube: Kube, request: OverrideRequest): Promise<Requested[]> {
  const { type, modules, reason } = request;
  const machines = await machinesOf(kube, request);
  const known = new Set(machines.flatMap(({ status }) => status?.modules.map(({ name }) => name) ?? []));
  const stray = modules.find((module) => !known.has(module));
  if (stray)
    throw new InputError([
      {
        message: `no machine there has reported a module ${stray}`,
        hint: didYouMean(stray, known) ?? "See lightfoot pool status.",
      },
    ]);
  const user =
    (await kube.create(SELF_REVIEWS, { metadata: { name: "" } })).status?.userInfo?.username ?? "unknown";

  const requested: Requested[] = [];
  for (const machine of machines) {
    const waiting = (machine.status?.modules ?? []).filter(
      ({ name, evidence }) => modules.includes(name) && evidence?.[type],
    );
    if (waiting.length === 0) continue;
    await add(
      kube,
      machine,
      waiting.map(({ name, evidence }) => ({ type, module: name, saw: evidence![type]!, user, reason })),
    );
    requested.push(
      ...waiting.map(({ name, message }) => ({
        machine: machine.metadata.name,
        module: name,
        covers: message,
      })),
    );
  }
  return requested;
}

async function machinesOf(kube: Kube, { machine, pool = "" }: OverrideRequest): Promise<MachineObject[]> {
  if (machine !== undefined) return [await named(kube, MACHINES, machine)];
  const { machineSelector } = specOf(await named(kube, POOLS, pool));
  return (await kube.list(MACHINES)).filter(({ metadata }) => selects(machineSelector, metadata.labels));
}

async function add(kube: Kube, machine: MachineObject, added: readonly RemoteOverride[]): Promise<void> {
  const isReplaced = (old: RemoteOverride): boolean =>
    added.some(({ type, module }) => type === old.type && module === old.module);
  const kept = liveOverrides(machine).filter((old) => !isReplaced(old));
  try {
    await kube.patch(MACHINES, machine.metadata, overridesPatch(machine, [...kept, ...added]));
  } catch (error) {
    if (!hasCode(error, 409)) throw error;
    await add(kube, await kube.get(MACHINES, machine.metadata), added);
  }
}
