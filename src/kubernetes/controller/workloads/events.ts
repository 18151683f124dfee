// The Events of a workload. They name keys, and never a value.
import type { KubeEvent } from "../term.ts";
import type { Judgement } from "../../workloads/judge.ts";
import { spellReferences } from "../../workloads/record.ts";
import type { Workload } from "../../workloads/workload.ts";

const normal = (reason: string, message: string): KubeEvent => ({ type: "Normal", reason, message });
const warning = (reason: string, message: string): KubeEvent => ({ type: "Warning", reason, message });
const cause = ({ changed }: Judgement): string => `${spellReferences(changed)} changed`;

export const invalid = (error: string): KubeEvent =>
  warning("InvalidAnnotation", `${error} Nothing rolls it until then.`);

export const doubtful = (doubt: string): KubeEvent => warning("IneffectiveAnnotation", doubt);

export const blocked = (judgement: Judgement): KubeEvent =>
  warning(
    "RollBlocked",
    `Not rolling while ${spellReferences(judgement.missing)} is missing, though ${cause(judgement)}.`,
  );

export const paused = (judgement: Judgement): KubeEvent =>
  normal("RollPending", `The roll is pending until the Deployment is no longer paused: ${cause(judgement)}.`);

export const queued = (judgement: Judgement): KubeEvent =>
  normal("RollQueued", `Waiting for other workloads to finish rolling: ${cause(judgement)}.`);

export const refused = (why: string): KubeEvent =>
  warning("PatchRefused", `It cannot be recorded or rolled: ${why}`);

export const recordLost = (): KubeEvent =>
  warning(
    "RecordLost",
    "Its fingerprints are damaged, or were made with another lightfoot-key or for another workload, so it is recorded afresh. If a value that it uses changed while no controller ran, use kubectl rollout restart.",
  );

export const slow = (): KubeEvent =>
  warning(
    "RollSlow",
    "The roll has not finished within --roll-timeout, so other workloads no longer wait for it.",
  );

export function rolled({ hold, partition }: Workload, judgement: Judgement): KubeEvent {
  if (hold === "OnDelete")
    return normal(
      "RollPending",
      `The roll is pending until its Pods are deleted, since its strategy is OnDelete: ${cause(judgement)}.`,
    );
  const spared = partition > 0 ? ` Pods below the partition, ${partition}, keep the old values.` : "";
  return normal("Rolled", `Rolling, because ${cause(judgement)}.${spared}`);
}
