// The secrets of earlier documents, which may still be on the machine and so must stay hidden too.
import { InputError } from "#model/diagnostic.ts";
import { fingerprinter } from "#model/fingerprint.ts";
import type { Ledger } from "#model/ledger.ts";
import type { ModuleStatus, Plan } from "#model/plan.ts";
import { leavesOf, Redactor } from "#model/redaction.ts";
import type { Files } from "./host/files.ts";
import type { Host } from "./host/host.ts";
import { readKept, secretValues, type Documents } from "./kept.ts";
import { render, type Rendered } from "./render.ts";
import { StoreError } from "./store/private-files.ts";
import { readFormerValues, readGenerated, writeFormerValues } from "./store/secrets.ts";

/**
 * Until the requested documents are applied, the machine still uses the values of the kept ones, or even older values.
 */
export function withFormerSecrets(
  rendered: Rendered,
  host: Host,
  ledger: Ledger,
  wanted: Documents,
): Rendered {
  const outgoing = [...ledger.documents].filter(([id, kept]) => wanted.get(id)?.fingerprint !== kept);
  const secrets = outgoing.some(([id]) => id.startsWith("Secret/")) ? secretValues(host.files, outgoing) : [];
  const redactor = rendered.redactor
    .and(new Redactor({ secrets, values: [], open: [] }))
    .and(recordedIn(host.files, ledger));
  const wasSensitive = [...ledger.consumers.values()].some(({ declared }) => declared?.sensitive);
  const isNeeded = outgoing.length > 0 && (redactor.hasValues || wasSensitive || hasSensitiveClaim(ledger));
  return {
    ...rendered,
    redactor: isNeeded
      ? redactor.and(redactorOfKept(host, ledger, ledger.documents, wanted).asFormer())
      : redactor,
  };
}

/** For an intent that an earlier process opened. */
export function redactorOfIntent(host: Host, ledger: Ledger, documents: [string, string][]): Redactor {
  return redactorOfKept(host, ledger, ledger.documents)
    .asFormer()
    .and(redactorOfKept(host, ledger, documents));
}

/**
 * Records secret values before their documents are deleted, since they live on in volumes and in modules that were not
 * applied.
 */
export async function rememberFormerValues(
  files: Files,
  ledger: Ledger,
  statuses: ModuleStatus[],
  redactor: Redactor,
): Promise<void> {
  const { modules, volumes } = ledger;
  const secret = leavesOf([...volumes.values()]).filter((text) => redactor.sentence(text) !== text);
  ledger.secretVolumes = secret.length > 0 ? [...new Set(secret)] : undefined;
  const applied = new Set(statuses.flatMap(({ name, state }) => (state === "Ready" ? name : [])));
  const waiting = [...modules.keys()].filter((name) => redactor.hasValues && !applied.has(name));
  const former = waiting.map((name) => [name, redactor.formerValuesOf(name)] as const);
  await writeFormerValues(files, Object.fromEntries(former.filter(([, values]) => values.length > 0)));
}

/** The plan as it may be shown. Its work keeps the true values. */
export function redactedPlan<
  T extends Pick<Plan, "modules" | "steps" | "disruptions" | "warnings"> & Partial<Pick<Plan, "unhealthy">>,
>(plan: T, redactor: Redactor): T {
  const { modules, disruptions, warnings, unhealthy } = plan;
  // A path may come from a value, as that of a user's keys comes from the home.
  const steps = plan.steps.map((step) => ({ ...step, resource: redactor.sentence(step.resource) }));
  return { ...plan, ...redactor.report({ modules, disruptions, warnings, unhealthy }), steps };
}

/** `loaded` are not read again. */
export function redactorOfKept(
  { files, hostname, facts, clock }: Host,
  ledger: Ledger,
  listed: Iterable<[string, string]>,
  loaded?: Documents,
): Redactor {
  try {
    const setting = {
      hostname,
      facts,
      now: clock.now(),
      stored: readGenerated(files),
      ledger,
      asStored: true,
    };
    return render(readKept(files, listed, loaded), {
      ...setting,
      fingerprint: fingerprinter(ledger.key),
    }).redactor.and(recordedIn(files, ledger));
  } catch (error) {
    // Kept documents that are damaged or contradictory must not stop the run that replaces them.
    if (error instanceof StoreError || error instanceof InputError) return new Redactor();
    throw error;
  }
}

function hasSensitiveClaim({ claims }: Ledger): boolean {
  return [...claims.values()].some(({ record }) => "sensitive" in record);
}

function recordedIn(files: Files, { secretVolumes = [] }: Ledger): Redactor {
  const sources = Object.entries(readFormerValues(files)).map(([module, values]) => ({
    module,
    isFormer: true,
    secrets: [],
    values,
    open: [],
  }));
  return new Redactor({ secrets: [], values: secretVolumes, open: [] }, ...sources);
}
