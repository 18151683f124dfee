import { type Bytes, bytesOfBuffer, bytesOfText } from "../../model/bytes.ts";
import { CONFIG_MAPS, type ConfigMap, type Resource, SECRETS, type Secret } from "./resources.ts";

/** By the names that annotations give them. */
export const DATA_RESOURCES = { secret: SECRETS, configmap: CONFIG_MAPS } as Record<
  "secret" | "configmap",
  Resource<Secret & ConfigMap>
>;

/** Even a list of metadata can be large: kubectl repeats each object in an annotation. */
export const SMALL_PAGE = 50;

/** Each key's bytes, whichever field holds them. */
export function dataOf(kind: keyof typeof DATA_RESOURCES, object: Secret & ConfigMap): Map<string, Bytes> {
  const [encoded, plain] = kind === "secret" ? [object.data] : [object.binaryData, object.data];
  const data = new Map<string, Bytes>();
  for (const [key, value] of Object.entries(encoded ?? {}))
    data.set(key, bytesOfBuffer(Buffer.from(value ?? "", "base64")));
  for (const [key, value] of Object.entries(plain ?? {})) data.set(key, bytesOfText(value));
  return data;
}
