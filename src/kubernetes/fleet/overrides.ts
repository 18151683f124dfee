import * as z from "zod";
import { awaitingOverride, refuseUnreported } from "#fleet/steer.ts";
import type { Kube } from "../client/client.ts";
import { hasCode } from "../client/errors.ts";
import { resource } from "../client/resources.ts";
import type { KubeObject } from "../object.ts";
import { objectInJson } from "#model/value.ts";
import { stillApplies, type OverrideType, type RemoteOverride } from "#model/machine.ts";
import { once } from "#model/once.ts";
import { selects } from "#model/pool.ts";
import { getExisting, type MachineObject, MACHINES, POOLS } from "./resources.ts";
import { specOf } from "./reading.ts";

const SELF_REVIEWS = resource<KubeObject & { status?: { userInfo?: { username?: string } } }>(
  "authentication.k8s.io/v1",
  "SelfSubjectReview",
);

interface OverrideRequest {
  type: OverrideType;
  modules: string[];
  machine?: string;
  pool?: string;
  reason?: string;
}

/** `covers` is what the machine had reported. The override covers nothing else. */
type Requested = { machine: string; module: string; covers: string };

/** Stores each override on its Machine, with the evidence last reported. The pool paces it like any change. */
export async function requestOverrides(kube: Kube, request: OverrideRequest): Promise<Requested[]> {
  const { type, modules, reason } = request;
  const machines = await machinesOf(kube, request);
  refuseUnreported(
    modules,
    machines.map(({ status }) => status),
  );
  const user =
    (await kube.create(SELF_REVIEWS, { metadata: { name: "" } })).status?.userInfo?.username ?? "unknown";

  const requested: Requested[] = [];
  for (const machine of machines) {
    const waiting = awaitingOverride(machine.status, type, modules);
    if (waiting.length === 0) continue;
    await addOverrides(
      kube,
      machine,
      waiting.map(({ module, saw }) => ({ type, module, saw, user, reason })),
    );
    requested.push(
      ...waiting.map(({ module, covers }) => ({ machine: machine.metadata.name, module, covers })),
    );
  }
  return requested;
}

async function machinesOf(kube: Kube, { machine, pool = "" }: OverrideRequest): Promise<MachineObject[]> {
  if (machine !== undefined) return [await getExisting(kube, MACHINES, machine)];
  const { machineSelector } = specOf(await getExisting(kube, POOLS, pool));
  return (await kube.list(MACHINES)).filter(({ metadata }) => selects(machineSelector, metadata.labels));
}

async function addOverrides(
  kube: Kube,
  machine: MachineObject,
  added: readonly RemoteOverride[],
): Promise<void> {
  const isReplaced = (old: RemoteOverride): boolean =>
    added.some(({ type, module }) => type === old.type && module === old.module);
  const others = liveOverrides(machine).filter((old) => !isReplaced(old));
  try {
    await kube.patch(MACHINES, machine.metadata, overridesPatch(machine, [...others, ...added]));
  } catch (error) {
    if (!hasCode(error, 409)) throw error;
    await addOverrides(kube, await kube.get(MACHINES, machine.metadata), added);
  }
}

export const OVERRIDES = "lightfoot.dev/overrides";

const overridesSchema = once(() =>
  z.object({
    version: z.literal(1),
    overrides: z.array(
      z.object({
        type: z.enum(["take", "force"]),
        module: z.string(),
        saw: z.string(),
        user: z.string(),
        reason: z.string().optional(),
      }),
    ),
  }),
);

export function overridesOf({ metadata }: KubeObject): RemoteOverride[] {
  const annotation = metadata.annotations?.[OVERRIDES];
  return annotation === undefined
    ? []
    : (overridesSchema().safeParse(objectInJson(annotation)).data?.overrides ?? []);
}

/** A merge patch, which is refused if the Machine has changed since it was read. */
export function overridesPatch({ metadata }: KubeObject, overrides: readonly RemoteOverride[]): object {
  const annotation = overrides.length === 0 ? null : JSON.stringify({ version: 1, overrides });
  return {
    metadata: { resourceVersion: metadata.resourceVersion, annotations: { [OVERRIDES]: annotation } },
  };
}

/** The overrides whose evidence the machine still reports. */
export function liveOverrides(machine: MachineObject): RemoteOverride[] {
  return overridesOf(machine).filter((override) => stillApplies(override, machine.status?.modules ?? []));
}
