import { randomBytes } from "node:crypto";
import { timestampOf } from "../../model/condition.ts";
import type { Kube } from "./client.ts";
import type { KubeObject } from "../object.ts";
import { referenceTo, resource, type Resource } from "./resources.ts";

const EVENTS = resource("v1", "Event");
const MAX_MESSAGE = 1024;
const MAX_NAME_STEM = 200;

export interface Happening {
  type: "Normal" | "Warning";
  /** One word in CamelCase. */
  reason: string;
  message: string;
}

/** Leaves an Event for `kubectl describe`, which looks in `default` for those of a cluster-scoped object. */
export async function recordEvent(
  kube: Kube,
  kind: Resource,
  about: KubeObject,
  happening: Happening,
): Promise<void> {
  const { name, namespace } = about.metadata;
  const time = timestampOf(Date.now());
  const stem = name.slice(0, MAX_NAME_STEM).replace(/[.-]+$/, "");
  const event = {
    metadata: { name: `${stem}.${randomBytes(8).toString("hex")}`, namespace: namespace ?? "default" },
    involvedObject: { ...referenceTo(kind, about), namespace },
    ...happening,
    message: happening.message.slice(0, MAX_MESSAGE),
    source: { component: "lightfoot" },
    reportingComponent: "lightfoot",
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
  await kube.create(EVENTS, event);
}
