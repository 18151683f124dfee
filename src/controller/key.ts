import { randomBytes } from "node:crypto";
import type { Kube } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import { KEY_TYPE, MANAGED_BY, SECRETS } from "../kube/resources.ts";
import { Failure } from "../model/diagnostic.ts";
import { fingerprinter, type Fingerprinter } from "../model/fingerprint.ts";

const NAME = "lightfoot-key";
const KEY_BYTES = 32;

/** Fingerprints that let nobody guess a password. The key is made once, and every controller then reads the same. */
export async function clusterFingerprinter(kube: Kube, namespace: string): Promise<Fingerprinter> {
  const place = { name: NAME, namespace };
  const fresh = {
    metadata: { ...place, labels: MANAGED_BY },
    type: KEY_TYPE,
    data: { key: randomBytes(KEY_BYTES).toString("base64") },
  };
  const secret =
    (await kube.find(SECRETS, place)) ??
    (await kube.create(SECRETS, fresh).catch(ignoring(409))) ??
    (await kube.get(SECRETS, place));
  const key = Buffer.from(secret.data?.key ?? "", "base64");
  if (key.length < KEY_BYTES)
    throw new Failure(
      "BadKey",
      `the Secret ${namespace}/${NAME} holds no key; delete it, and a new one is made`,
    );
  return fingerprinter(key.toString("hex"));
}
