import type { Fingerprinter } from "../../model/fingerprint.ts";
import { canonicalJson } from "../../model/value.ts";
import type { References } from "./references.ts";
import type { Snapshots } from "./snapshots.ts";
import type { Workload } from "./workload.ts";

/** Covers the formula of the fingerprints too. */
const VERSION = 1;

/** What a workload's Pods were last started with. It is kept in an annotation. */
export interface WorkloadRecord {
  references: References;
  /** Where one is missing, the Pods are taken to have the present values. */
  snapshots?: Snapshots;
  lastRoll?: {
    /** In milliseconds since 1970. */
    at: number;
    /** It counts toward the limit on rolls at once. */
    takesSlot: boolean;
  };
}

/** Differs under another key, and for a copy of the workload. The fingerprints then say nothing of its Pods. */
export function sealFor({ metadata }: Workload, fingerprints: Fingerprinter): string {
  return fingerprints.value(["workload", metadata.uid]).slice(0, 8);
}

export function recordText({ references, snapshots = {}, lastRoll }: WorkloadRecord, seal: string): string {
  return canonicalJson({
    version: VERSION,
    seal,
    lastRoll,
    references: Object.fromEntries(references),
    snapshots: Object.keys(snapshots).length > 0 ? snapshots : undefined,
  });
}

/** One that cannot be compared is as good as none: the workload is recorded afresh, and does not roll. */
export function parseRecord(text: string | undefined, seal: string): WorkloadRecord | undefined {
  try {
    const written = JSON.parse(text ?? "") as Omit<WorkloadRecord, "references"> & {
      version: unknown;
      seal: unknown;
      references: Record<string, string>;
    };
    if (written.version !== VERSION || written.seal !== seal) return undefined;
    const lastRoll = typeof written.lastRoll?.at === "number" ? written.lastRoll : undefined;
    const snapshots = Object.entries(written.snapshots ?? {}).filter(
      ([, own]) => own && ("keys" in own ? own.keys : own.groups),
    );
    return {
      references: new Map(Object.entries(written.references)),
      snapshots: Object.fromEntries(snapshots),
      lastRoll,
    };
  } catch {
    return undefined;
  }
}
