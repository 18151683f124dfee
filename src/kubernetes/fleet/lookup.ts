import { didYouMean } from "../../config/documents/nearest.ts";
import { badInput } from "../../os/errors.ts";
import type { Kube } from "../client/client.ts";
import { hasCode } from "../client/errors.ts";
import type { ApiResource } from "../client/resources.ts";
import { Failure, InputError } from "../../model/diagnostic.ts";
import type { KubeObject } from "../object.ts";
import { listed } from "../../model/wording.ts";

/** For `.catch`, on a request that gives 404 only if the kind itself is unknown. */
export function notInstalled(error: unknown): never {
  if (hasCode(error, 404))
    throw new Failure("NotInstalled", "Lightfoot is not installed in this cluster; run lightfoot install");
  throw error;
}

export async function getExisting<T extends KubeObject>(
  kube: Kube,
  resource: ApiResource<T>,
  name: string,
): Promise<T> {
  const found = name === "" ? undefined : await kube.find(resource, { name });
  if (found) return found;
  const others = await kube.list(resource, { metadataOnly: true }).catch(notInstalled);
  const names = others.map(({ metadata }) => metadata.name);
  throw noSuch(resource.kind, name, names);
}

export function noSuch(kind: string, name: string, known: readonly string[]): InputError {
  const hint = didYouMean(name, known) ?? (known.length > 0 ? `It has ${listed(known)}.` : "It has none.");
  return badInput(`the cluster has no ${kind} ${name}`, hint);
}
