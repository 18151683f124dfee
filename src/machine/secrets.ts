import { didYouMean } from "#config/documents/nearest.ts";
import { declaredGenerated } from "#config/render/index.ts";
import { InputError } from "#model/diagnostic.ts";
import type { GeneratedSecret, GeneratedSpec } from "#model/generated.ts";
import type { Ledger } from "#model/ledger.ts";
import type { Listener } from "#model/listener.ts";
import { FLEET_LABEL } from "#model/machine.ts";
import {
  requestRotation,
  valuesOfRecord,
  workableSpecs,
  type GeneratedDescription,
  type Stored,
} from "#secrets/index.ts";
import type { Host } from "./host/host.ts";
import { readableKept, readKept } from "./kept.ts";
import { redactorOfKept } from "./redaction.ts";
import { DEFAULT_LOCK_WAIT_MS, withLock } from "./state.ts";
import { readOpenIntent } from "./store/intent.ts";
import { readLedger } from "./store/ledger.ts";
import { deleteGenerated, readGenerated } from "./store/secrets.ts";
import type { Outcome } from "#model/outcome.ts";
import { describedInUse } from "./certificates-in-use.ts";

function generatedNamed(stored: Stored, name: string): GeneratedSecret {
  const record = stored.get(name);
  if (record) return record;
  const hint =
    didYouMean(name, stored.keys()) ??
    "See lightfoot secret list. A Secret document is changed by applying it again.";
  throw new InputError([{ message: `this machine has no generated secret or certificate ${name}`, hint }]);
}

/** The stored secrets, with the requested rotation marked. A declared secret that is lost has no record to mark. */
export function withRotation(host: Host, rotate: { name: string; keys: string[] } | undefined): Stored {
  const stored = readGenerated(host.files);
  if (rotate === undefined) return stored;
  if (!stored.has(rotate.name) && keptSpecs(host).some(({ name }) => name === rotate.name)) return stored;
  return new Map(stored).set(rotate.name, requestRotation(generatedNamed(stored, rotate.name), rotate.keys));
}

/** What the kept modules declare, including those of an open intent. */
function keptSpecs({ files, hostname, facts }: Host): GeneratedSpec[] {
  const ledger = readLedger(files);
  if (ledger === undefined) return [];
  const listed = readOpenIntent(files, ledger.sequence)?.intent.documents ?? ledger.documents;
  return declaredGenerated(
    [...readKept(files, listed).values()].map(({ document }) => document),
    { hostname, facts },
  );
}

/** `status` tells which certificates have yet to reach their files. */
export function listSecrets(host: Host, status?: Outcome): (GeneratedDescription & { module?: string })[] {
  const modules = new Map(keptSpecs(host).map(({ name, module }) => [name, module]));
  const listed = describedInUse(readGenerated(host.files), status).map((each) => ({
    ...each,
    module: modules.get(each.name),
  }));
  const ledger = readLedger(host.files);
  return ledger ? redactorOfKept(host, ledger, ledger.documents).report(listed) : listed;
}

export function secretValuesOf(host: Host, name: string): Record<string, string> {
  return valuesOfRecord(generatedNamed(readGenerated(host.files), name));
}

export async function deleteSecret(
  host: Host,
  name: string,
  {
    listener,
    dryRun,
    lockWaitMs = DEFAULT_LOCK_WAIT_MS,
  }: { listener: Listener; dryRun: boolean; lockWaitMs?: number },
): Promise<void> {
  const check = (): void => {
    generatedNamed(readGenerated(host.files), name);
    const spec = keptSpecs(host).find((each) => each.name === name);
    if (spec === undefined) return;
    const hint = `Apply ${spec.module} without it, or release ${spec.module}. To replace its value, use lightfoot secret rotate ${name}.`;
    throw new InputError([
      { message: `${name} cannot be deleted while module ${spec.module} declares it`, hint },
    ]);
  };
  check();
  if (dryRun) return;
  await withLock(host, listener, lockWaitMs, async () => {
    check();
    await deleteGenerated(host.files, name);
  });
}

/**
 * Marks generated values that are missing from the store although the machine may be using them, unless their rotation
 * is requested. A value is always stored before its module, so any that a kept module declares once existed.
 */
export function lossMarker(
  { files, hostname, facts }: Host,
  ledger: Ledger,
  stored: Stored,
  rotated: string | undefined,
): (specs: GeneratedSpec[]) => GeneratedSpec[] {
  return (specs) => {
    const isMissing = ({ name }: GeneratedSpec): boolean => !stored.has(name) && name !== rotated;
    if (!specs.some(isMissing)) return specs;
    const kept = readableKept(files, ledger.documents);
    const documents = Array.from(kept.values(), ({ document }) => document);
    const made = madeFor(() => declaredGenerated(documents, { hostname, facts }));
    // A module from a pool came with the pool's values, which were never stored here.
    const wasSent = (module: string): boolean =>
      kept.get(`Module/${module}`)?.document.labels[FLEET_LABEL] !== undefined;
    return specs.map((spec) =>
      isMissing(spec) && (made.has(spec.name) || wasSent(spec.module)) ? { ...spec, lost: true } : spec,
    );
  };
}

/** Invalid kept documents count as declaring nothing, so that they cannot block the corrected ones. */
function madeFor(declared: () => GeneratedSpec[]): Set<string> {
  try {
    return new Set(workableSpecs(declared(), new Map()).map(({ name }) => name));
  } catch (error) {
    if (error instanceof InputError) return new Set();
    throw error;
  }
}
