// The takes and forces that wait on a Machine, in an annotation.
import * as z from "zod";
import { objectInJson } from "../../model/json.ts";
import type { KubeObject } from "../../model/kube-object.ts";
import { stillApplies, type MachineObject, type RemoteOverride } from "../../model/machine.ts";
import { once } from "../../model/once.ts";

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

/** Those whose evidence the machine still reports. */
export function liveOverrides(machine: MachineObject): RemoteOverride[] {
  return overridesOf(machine).filter((override) => stillApplies(override, machine.status?.modules ?? []));
}
