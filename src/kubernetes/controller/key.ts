import { randomBytes } from "node:crypto";
import type { Kube } from "../client/client.ts";
import { ignoring } from "../client/errors.ts";
import { KEY_TYPE, MANAGED_BY, SECRETS, type Secret } from "../client/resources.ts";
import { Failure } from "#model/diagnostic.ts";
import { fingerprinter, type Fingerprinter } from "#model/fingerprint.ts";

const NAME = "lightfoot-key";
const KEY_BYTES = 32;

/** Fingerprints are keyed, so that nobody can guess a password from one. All controllers share the one key. */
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
  const fingerprints = fingerprinterOf(secret);
  if (fingerprints) return fingerprints;
  throw new Failure(
    "BadKey",
    `the Secret ${namespace}/${NAME} holds no key; delete it, and a new one is made`,
  );
}

/** For a command that only looks. Undefined where there is no key, or no right to read it. */
export async function findFingerprinter(kube: Kube, namespace: string): Promise<Fingerprinter | undefined> {
  const secret = await kube.find(SECRETS, { name: NAME, namespace }).catch(ignoring(403));
  return secret && fingerprinterOf(secret);
}

function fingerprinterOf({ data }: Secret): Fingerprinter | undefined {
  const key = Buffer.from(data?.key ?? "", "base64");
  return key.length < KEY_BYTES ? undefined : fingerprinter(key.toString("hex"));
}
