// The `secret` command, for a fleet. A machine's own leaf is NAME@MACHINE.
import type { Kube } from "../client/client.ts";
import { MODULES } from "./resources.ts";
import {
  GENERATED_TYPE,
  generatedSecret,
  storedGeneratedOf,
  type StoredGenerated,
} from "./generated-secrets.ts";
import { SECRETS, SYSTEM_NAMESPACE } from "../client/resources.ts";
import {
  describeGenerated,
  requestRotation,
  valuesOfRecord,
  type GeneratedDescription,
} from "../../secrets/index.ts";
import { Failure, InputError } from "../../model/diagnostic.ts";
import { notInstalled, noSuch } from "./lookup.ts";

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
  if (chosen.length === 0)
    throw noSuch(
      "generated secret or certificate",
      name,
      all.map(({ record }) => record.name),
    );
  return chosen;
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
  throw new InputError([
    { message: `each machine has its own ${name}`, hint: `Name one, such as ${record.name}.` },
  ]);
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
    throw new InputError([
      {
        message: `${name} cannot be deleted while module ${module} declares it`,
        hint: `To replace its value, use lightfoot secret rotate ${name}.`,
      },
    ]);
  for (const { metadata } of chosen) await kube.delete(SECRETS, metadata);
}
