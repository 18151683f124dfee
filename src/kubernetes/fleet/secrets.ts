// The fleet's passwords and certificates, one Secret each, so that a key and its certificate are stored together.
import { badInput } from "#os/errors.ts";
import type { Kube } from "../client/client.ts";
import { MANAGED_BY, SECRETS, SYSTEM_NAMESPACE, type Secret } from "../client/resources.ts";
import type { Metadata, OwnerReference } from "../object.ts";
import { Failure } from "#model/diagnostic.ts";
import { digestsOf, lineagesAfter, type GeneratedSecret, type Lineages } from "#model/generated.ts";
import { objectInJson } from "#model/value.ts";
import type { GeneratedDescription } from "#secrets/index.ts";
import { describeGenerated, requestRotation, valuesOfRecord } from "#secrets/index.ts";
import { MODULES, noSuch, notInstalled, objectName } from "./resources.ts";

export const GENERATED_TYPE = "lightfoot.dev/generated";
const RECORD = ".record";

export interface StoredGenerated {
  record: GeneratedSecret;
  lineages: Lineages;
  /** The Machine that owns it, for a leaf certificate. */
  owner?: OwnerReference;
  metadata: Metadata;
}

/** `values` are there for kubectl and for Pods. Only the record is read back. */
export function generatedSecret(
  record: GeneratedSecret,
  values: Record<string, string>,
  owner: OwnerReference | undefined,
  before?: StoredGenerated,
): Secret {
  const unique = owner?.uid ?? (record.name.startsWith("lightfoot-") ? "generated" : "");
  const fresh = {
    name: objectName(record.name, unique),
    namespace: SYSTEM_NAMESPACE,
    labels: MANAGED_BY,
    ownerReferences: owner && [owner],
  };
  const lineages = lineagesAfter(record, before?.lineages);
  const data = Object.entries({ ...values, [RECORD]: JSON.stringify({ version: 1, record, lineages }) });
  return {
    metadata: before?.metadata ?? fresh,
    type: GENERATED_TYPE,
    data: Object.fromEntries(data.map(([key, value]) => [key, Buffer.from(value).toString("base64")])),
  };
}

function withUnknownPast(record: GeneratedSecret): Lineages {
  return Object.fromEntries(Object.entries(digestsOf(record)).map(([name, digest]) => [name, { digest }]));
}

/** An unreadable Secret gives a Failure, since skipping it would mint another value in its place. */
export function storedGeneratedOf({ metadata, data }: Secret): StoredGenerated | Failure {
  const stored = objectInJson(Buffer.from(data?.[RECORD] ?? "", "base64").toString()) as
    { version?: number; record: GeneratedSecret; lineages?: Lineages } | undefined;
  if (stored?.version === 1)
    return {
      record: stored.record,
      lineages: stored.lineages ?? withUnknownPast(stored.record),
      owner: metadata.ownerReferences?.find(({ kind }) => kind === "Machine"),
      metadata,
    };
  const problem = stored?.version
    ? "is from a newer Lightfoot"
    : "is damaged: restore it from a backup, or delete it";
  return new Failure("BadSecret", `the generated Secret ${SYSTEM_NAMESPACE}/${metadata.name} ${problem}`);
}

const declaredName = (name: string): string => name.replace(/@.*/, "");

async function readAll(kube: Kube): Promise<StoredGenerated[]> {
  const secrets = await kube.list(SECRETS, {
    namespace: SYSTEM_NAMESPACE,
    fieldSelector: `type=${GENERATED_TYPE}`,
  });
  return secrets.map(storedGeneratedOf).map((stored) => {
    if (stored instanceof Failure) throw stored;
    return stored;
  });
}

/** A leaf's bare name stands for that of every machine. */
async function matching(kube: Kube, name: string): Promise<StoredGenerated[]> {
  const all = await readAll(kube);
  const chosen = all.filter(({ record }) => record.name === name || declaredName(record.name) === name);
  if (chosen.length > 0) return chosen;
  const names = all.map(({ record }) => record.name);
  throw noSuch("generated secret or certificate", name, names);
}

/** Maps the name of each secret to a Module that declares it. */
async function declarers(kube: Kube): Promise<Map<unknown, string>> {
  const modules = await kube.list(MODULES).catch(notInstalled);
  return new Map(
    modules.flatMap(({ metadata, spec }) =>
      [spec?.secrets, spec?.certificates]
        .flat()
        .map((entry) => [(entry as { name?: unknown } | undefined)?.name, metadata.name] as const),
    ),
  );
}

export async function listSecrets(kube: Kube): Promise<(GeneratedDescription & { module?: string })[]> {
  const [modules, all] = [await declarers(kube), await readAll(kube)];
  return all.map(({ record }) => ({
    ...describeGenerated(record),
    module: modules.get(declaredName(record.name)),
  }));
}

export async function secretValuesOf(kube: Kube, name: string): Promise<Record<string, string>> {
  const { record } = (await matching(kube, name))[0]!;
  if (record.name === name) return valuesOfRecord(record);
  throw badInput(`each machine has its own ${name}`, `Name one, such as ${record.name}.`);
}

/** Only marks the secrets, and gives their names. The controller makes the new values, and the pools roll them out. */
export async function rotateSecret(kube: Kube, name: string, keys: string[]): Promise<string[]> {
  const chosen = await matching(kube, name);
  for (const stored of chosen) {
    const record = requestRotation(stored.record, keys);
    await kube.replace(SECRETS, generatedSecret(record, valuesOfRecord(record), stored.owner, stored));
  }
  return chosen.map(({ record }) => record.name);
}

export async function deleteSecret(kube: Kube, name: string): Promise<void> {
  const chosen = await matching(kube, name);
  const module = (await declarers(kube)).get(declaredName(name));
  if (module)
    throw badInput(
      `${name} cannot be deleted while module ${module} declares it`,
      `To replace its value, use lightfoot secret rotate ${name}.`,
    );
  for (const { metadata } of chosen) await kube.delete(SECRETS, metadata);
}
