// What the ledger holds of a consumer once the intent with its action is closed.
import { earlyWrites } from "#model/decided.ts";
import { failureOf, lastEvent, progressOn, type Action, type Group, type Progress } from "#model/intent.ts";
import type { ConsumerRecord, Ledger } from "#model/ledger.ts";
import { altersMachine } from "#model/step.ts";
import { UNWELL } from "./statuses.ts";

/**
 * What a service still owes if it was unwell with files that no undo could take back. Without a debt its module would
 * have nothing left to do, and would count as Ready.
 */
function debtOfUnwell(
  { target, reaction, because, modules, ifWritten, consumer }: Action,
  { owed }: ConsumerRecord,
  group: Group,
  events: readonly Progress[],
): ConsumerRecord["owed"] {
  const failed = failureOf(events, group);
  if (!failed || !UNWELL.includes(failed.failure.reason) || consumer.task) return undefined;
  if (!progressOn(events, target, { undoing: false }).begun) return undefined;
  if (owed && (owed.written || !group.steps.some(altersMachine))) return owed;
  const stays = earlyWrites(group.actions, events).some(
    (write) =>
      write.paths.some((path) => ifWritten?.includes(path)) &&
      !progressOn(events, write.target, { undoing: true }).done,
  );
  return stays ? { reaction, because, modules, written: [] } : undefined;
}

export function recordAction(
  ledger: Ledger,
  action: Action,
  group: Group,
  events: readonly Progress[],
): void {
  const undone = failureOf(events, group) !== undefined;
  const { target, reaction, modules, program } = action;
  const record = ledger.consumers.get(target) ?? { inputs: {} };
  const isRetired = record.declared?.modules.length === 0;
  const declared = isRetired ? undefined : record.declared;
  const last = events.findLast(
    (event) => (event.event === "acted" || event.event === "owed") && event.target === target,
  );
  // Another module's reload pays no debt of a restart.
  const harsher = action.verb === "reload" && record.owed?.reaction !== "reload" ? record.owed : undefined;
  const note = (next: ConsumerRecord): void => {
    const hadDaemon =
      lastEvent(events, "daemon", (event) => event.target === target) !== undefined ||
      (record.hadDaemon && next.instance === record.instance);
    ledger.consumers.set(target, {
      ...next,
      hadDaemon: hadDaemon || undefined,
      reloadsUnseen: record.reloadsUnseen,
    });
  };
  if (last?.event === "owed") {
    const { because, stops = record.owed?.stops } = last;
    const owed = harsher ?? {
      reaction: last.reaction ?? reaction,
      because,
      modules,
      keys: program?.keys,
      stops,
    };
    note({ declared: record.declared, instance: last.instance, inputs: {}, owed });
  } else if (last?.event === "acted") {
    const isUnknown = undone || lastEvent(events, "unsure", (event) => event.target === target);
    // An undo that leaves the instance as it found it has paid no earlier debt.
    const isUnpaid =
      undone &&
      last.instance === record.instance &&
      (record.owed?.stops === true || !progressOn(events, target, { undoing: true }).begun);
    note({
      declared,
      instance: last.instance,
      inputs: isUnknown ? {} : action.inputs,
      owed: isUnpaid ? record.owed : (harsher ?? debtOfUnwell(action, record, group, events)),
    });
  } else if (!undone && action.verb !== "watch") {
    note({
      declared,
      instance: action.skipped ? undefined : action.instance,
      inputs: action.inputs,
    });
  } else ledger.consumers.set(target, { ...record, declared });
}
