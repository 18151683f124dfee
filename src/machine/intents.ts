// The two ends of an intent: the write that opens it, and the write that closes it.
import { removeIfEmpty } from "./primitives/path/driver/folders.ts";
import type { Files } from "./host/files.ts";
import type { Host } from "./host/host.ts";
import type { Bytes } from "#model/bytes.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { fingerprinter } from "#model/fingerprint.ts";
import type { Intent, Occasion, Progress, Work } from "#model/intent.ts";
import type { Ledger } from "#model/ledger.ts";
import { once } from "#model/once.ts";
import { abandonedPath, FORCE_FILE, isWithin, parentOf, savedPath } from "#model/paths.ts";
import type { Redactor } from "#model/redaction.ts";
import { ledgerAfter } from "./plan/commit.ts";
import { historyEntryOf } from "./plan/history.ts";
import { statusesAfter } from "./plan/progress.ts";
import { syncDocuments } from "./store/documents.ts";
import { writeHistoryEntry } from "./store/history.ts";
import { openIntent, type OpenIntent } from "./store/intent.ts";
import { writeLedger } from "./store/ledger.ts";
import { originalPath } from "./store/originals.ts";
import { removeTree, syncFolders, writePrivate } from "./store/private-files.ts";
import { tidyStore } from "./store/tidy.ts";
import { execute } from "./execute/index.ts";
import { Rebooting } from "./primitives/service/driver/reboot.ts";
import { Run } from "./primitives/driver/run.ts";
import { sentByPool, unstoredFiles } from "./kept.ts";
import type { Listener } from "#model/listener.ts";
import { rememberFormerValues } from "./redaction.ts";
import type { Request, Wanted } from "./request.ts";
import { exceeds } from "#model/disruption.ts";
import type { Decisions, Plan } from "#model/plan.ts";

/** An intent that has been taken as far as this process can. */
export interface Finished {
  intent: Intent;
  events: readonly Progress[];
  /** Undefined while it stays open for a reboot. */
  ledger: Ledger | undefined;
  warnings: Diagnostic[];
}

export function occasionOf(
  { user, clock, system }: Host,
  request: Request,
  plan: Plan,
  decisions: Decisions,
): Occasion {
  return {
    command: request.command,
    user: user.name,
    time: clock.now(),
    boot: system?.bootId(),
    reason: request.reason,
    approval: plan.approved ? decisions.approve : undefined,
    allow: exceeds(decisions.allow, "restart") ? decisions.allow : undefined,
    forceFile: decisions.forceBefore?.changedMs,
  };
}

/** Stores all that the work needs, and then the intent. Until that last write, nothing is spent. */
export async function begin(
  files: Files,
  ledger: Ledger,
  work: Work,
  wanted: Wanted,
  occasion: Occasion,
): Promise<OpenIntent> {
  const sequence = ledger.sequence + 1;
  const fingerprint = fingerprinter(ledger.key);
  const backups = new Map<string, Bytes>();
  const stages = work.stages.map((groups) =>
    groups.map((group) => ({
      ...group,
      steps: group.steps.map((step) => {
        if (step.backup === undefined) return step;
        const { shelf, path, bytes } = step.backup;
        const shelved =
          shelf === "originals"
            ? originalPath(fingerprint.bytes(bytes))
            : (shelf === "saved" ? savedPath : abandonedPath)(sequence, path);
        backups.set(shelved, bytes);
        return { ...step, backup: undefined };
      }),
    })),
  );
  await syncDocuments(files);
  // A run that was killed before it opened this same number may have saved other things under it.
  removeTree(files, savedPath(sequence));
  await writePrivate(files, new Map([...unstoredFiles(files, wanted.documents), ...backups]));
  const documents = [...wanted.documents].map(([id, kept]): [string, string] => [id, kept.fingerprint]);
  return openIntent(files, {
    ...work,
    stages,
    sequence,
    occasion,
    documents: [...documents, ...wanted.leaving],
  });
}

export async function finish(
  host: Host,
  before: Ledger,
  open: OpenIntent,
  { listener, redactor, isResumed }: { listener: Listener; redactor: Redactor; isResumed: boolean },
): Promise<Finished> {
  const { files } = host;
  const { intent, events } = open;
  if (isResumed) await open.makeDurable();
  await removeForceFile(files, intent.occasion.forceFile);
  const run = new Run(host, before, open, listener, redactor);
  try {
    await execute(run, { isResumed });
  } catch (error) {
    if (error instanceof Rebooting) return { intent, events, ledger: undefined, warnings: run.warnings };
    redactor.rethrow(error);
  }
  const ledger = ledgerAfter(before, intent, events);
  await rememberFormerValues(files, ledger, statusesAfter(intent, events), redactor);
  const mounted = once(() => host.system?.mountedPlaces());
  const isInUse = (folder: string): boolean =>
    mounted()?.(folder) === true ||
    [...ledger.claims.values()].some(
      ({ record }) =>
        (record.primitive === "path" && record.wrote.type !== "absent" && isWithin(record.path, folder)) ||
        (record.primitive === "artifact" && isWithin(folder, record.path)),
    );
  const gone = removeIfEmpty(files, ledger.folders, isInUse);
  for (const folder of gone) ledger.folders.delete(folder);
  if (gone.length > 0) await syncFolders(files, gone.map(parentOf));
  const entry = historyEntryOf(before, ledger, intent, events);
  if (entry) {
    for (const id of sentByPool(files, ledger.documents)) delete entry.documents[id];
    await writeHistoryEntry(files, redactor.report(entry));
  }
  await writeLedger(files, ledger);
  await tidyStore(files, ledger);
  return { intent, events, ledger, warnings: run.warnings };
}

/** Only the one that was seen: a newer one is a new decision. */
export async function removeForceFile(files: Files, changedMs: number | undefined): Promise<void> {
  if (changedMs === undefined) return;
  if (files.stat(FORCE_FILE)?.changedMs === changedMs) files.remove(FORCE_FILE);
  await syncFolders(files, [parentOf(FORCE_FILE)]);
}
