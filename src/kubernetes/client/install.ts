import { setTimeout as sleep } from "node:timers/promises";
import { isTrue, type Condition } from "#model/condition.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Kube } from "./client.ts";
import { keyOf, type KubeObject } from "../object.ts";
import { resourceOf } from "./resources.ts";
import { dump } from "js-yaml";

const ESTABLISH = { tries: 300, pauseMs: 100 };

export interface Applied {
  /** `Kind/name` or `Kind/namespace/name`. */
  object: string;
  action: "create" | "update" | "delete" | "none";
}

/** Applies each in turn, and returns once any new kind can be used. */
export async function applyAll(kube: Kube, manifests: readonly KubeObject[]): Promise<Applied[]> {
  const applied: Applied[] = [];
  for (const manifest of manifests) {
    const before = await kube.find(resourceOf(manifest), manifest.metadata);
    const { metadata } = await kube.apply(manifest);
    const isSame = metadata.resourceVersion === before?.metadata.resourceVersion;
    applied.push({
      object: `${manifest.kind}/${keyOf(metadata)}`,
      action: isSame ? "none" : before ? "update" : "create",
    });
  }
  for (const manifest of manifests)
    if (manifest.kind === "CustomResourceDefinition") await established(kube, manifest);
  return applied;
}

async function established(kube: Kube, definition: KubeObject): Promise<void> {
  for (let tries = 0; tries < ESTABLISH.tries; tries++) {
    const { status } = (await kube.get(resourceOf(definition), definition.metadata)) as {
      status?: { conditions?: Condition[] };
    };
    if (isTrue(status?.conditions, "Established")) return;
    await sleep(ESTABLISH.pauseMs);
  }
  const { name } = definition.metadata;
  throw new Failure(
    "NotEstablished",
    `the API server does not serve ${name}; see kubectl describe crd ${name}`,
  );
}

/** As kubectl reads them. Fields that are undefined are left out, and no line is folded. */
export function yamlOf(objects: readonly object[]): string {
  return objects.map((object) => dump(JSON.parse(JSON.stringify(object)), { lineWidth: -1 })).join("---\n");
}
