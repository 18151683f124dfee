// What a machine must hide beside the secrets of the documents in hand: those that it still has from earlier ones.
import type { Host } from "../host/host.ts";
import { InputError } from "../model/diagnostic.ts";
import { fingerprinter } from "../model/fingerprint.ts";
import type { ClaimRecord, Ledger } from "../model/ledger.ts";
import type { Plan } from "../model/plan.ts";
import { leavesOf, Redactor } from "../model/redaction.ts";
import { readGenerated } from "../store/generated.ts";
import { StoreError } from "../store/private-files.ts";
import { readKept, secretValues, type Documents } from "./kept.ts";
import { render, type Rendered } from "./render.ts";

/** Until the wanted documents are applied, the values in use are those of the kept ones, or older still. */
export function withFormerSecrets(
  rendered: Rendered,
  host: Host,
  ledger: Ledger,
  wanted: Documents,
): Rendered {
  const outgoing = [...ledger.documents].filter(([id, kept]) => wanted.get(id)?.fingerprint !== kept);
  const secrets = outgoing.some(([id]) => id.startsWith("Secret/")) ? secretValues(host.files, outgoing) : [];
  const redactor = rendered.redactor.and(new Redactor({ secrets, values: recordedIn(ledger), open: [] }));
  const wasSensitive = [...ledger.consumers.values()].some(({ declared }) => declared?.sensitive);
  const isNeeded = outgoing.length > 0 && (redactor.hasValues || wasSensitive || hasSensitiveClaim(ledger));
  return {
    ...rendered,
    redactor: isNeeded ? redactor.and(redactorOfKept(host, ledger, ledger.documents, wanted)) : redactor,
  };
}

/** For an intent that an earlier process opened. */
export function redactorOfIntent(host: Host, ledger: Ledger, documents: [string, string][]): Redactor {
  return new Redactor({ secrets: [], values: recordedIn(ledger), open: [] })
    .and(redactorOfKept(host, ledger, ledger.documents))
    .and(redactorOfKept(host, ledger, documents));
}

/** The plan as it may be shown. Its work keeps the true values. */
export function redactedPlan<T extends Pick<Plan, "modules" | "steps" | "disruptions" | "warnings">>(
  plan: T,
  redactor: Redactor,
): T {
  const { modules, disruptions, warnings } = plan;
  // A path may come from a value, as that of a user's keys comes from the home.
  const steps = plan.steps.map((step) => ({ ...step, resource: redactor.sentence(step.resource) }));
  return { ...plan, ...redactor.report({ modules, disruptions, warnings }), steps };
}

/** `loaded` are not read again. */
export function redactorOfKept(
  { files, hostname, clock }: Host,
  ledger: Ledger,
  listed: Iterable<[string, string]>,
  loaded?: Documents,
): Redactor {
  try {
    const setting = { hostname, now: clock.now(), stored: readGenerated(files), ledger, asStored: true };
    return render(readKept(files, listed, loaded), { ...setting, fingerprint: fingerprinter(ledger.key) })
      .redactor;
  } catch (error) {
    // Kept documents that are damaged or at odds must not stop the run that replaces them.
    if (error instanceof StoreError || error instanceof InputError) return new Redactor();
    throw error;
  }
}

function hasSensitiveClaim({ claims }: Ledger): boolean {
  return [...claims.values()].some(({ record }) => "sensitive" in record);
}

/** A change that failed or waits leaves the machine with values that no kept document holds. */
function recordedIn({ claims, consumers }: Ledger): string[] {
  return [...claims].flatMap(([id, { record }]) =>
    "sensitive" in record || (record.primitive === "container" && consumers.get(id)?.declared?.sensitive)
      ? leavesOf(valuesOf(record))
      : [],
  );
}

function valuesOf(record: ClaimRecord): unknown {
  if (record.primitive === "path") return record.wrote.type === "link" ? record.wrote.target : [];
  if (record.primitive === "setting") return [record.wrote, record.setting.item];
  if (record.primitive !== "container") return [];
  // The variables are named by their keys, and the other fields by a value, as in `volumes./data`.
  return record.fields.flatMap(
    (field) => /^(?!environment\.)\w+\.(.*)/.exec(field)?.[1]?.split(".aliases.") ?? [],
  );
}
