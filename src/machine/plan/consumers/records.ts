import type { Target } from "#model/address.ts";
import { targetOf } from "#model/consumer.ts";
import type { Action, Work } from "#model/intent.ts";
import type { ConsumerRecord } from "#model/ledger.ts";
import { sameValue } from "#model/value.ts";
import { hadDaemon } from "../../primitives/service/trouble.ts";
import { baselineOf } from "./changes.ts";
import { hasNoUnitFile } from "./demands.ts";
import type { Effects } from "./index.ts";
import { runsCommands } from "./command-writes.ts";
import type { Forecast } from "./forecast.ts";
import type { Reader } from "./readers.ts";
import { loadedInputs } from "./stale.ts";

/** What the ledger should hold of each consumer before anything is written. */
export function consumerRecords(
  { forecast, actions }: Effects,
  going: ReadonlySet<string>,
): Pick<Work, "consumers" | "retired"> {
  const { ledger, revision } = forecast.input;
  const records = new Map<Target, ConsumerRecord>();
  const acted = new Set(actions.map(({ target }) => target));
  for (const reader of forecast.readers) {
    const known = ledger.consumers.get(reader.target);
    const isFollowed = known ?? (acted.has(reader.target) || readsOurs(forecast, reader, actions));
    if (reader.consumer.modules.length === 0 && !isFollowed) continue;
    const baseline = baselineOf(reader, known);
    const instance = reader.knownInstance;
    const inputs = instance === undefined ? {} : loadedInputs(forecast, reader);
    records.set(reader.target, {
      declared: known?.declared,
      instance,
      inputs,
      hadDaemon: hadDaemon(reader.unit, known) || undefined,
      reloadsUnseen: reader.program?.reload && true,
      owed: baseline && (known?.owed?.stops || !hasNoUnitFile(forecast, reader)) ? known?.owed : undefined,
    });
  }
  const declared = new Set<string>();
  for (const consumer of revision.consumers) {
    const target = targetOf(consumer);
    const record = records.get(target) ?? { inputs: {}, ...ledger.consumers.get(target) };
    // The old declaration stays while one of its modules waits, since that module may still give back files that it reads.
    const concerned = [...consumer.modules, ...(record.declared?.modules ?? [])];
    const isSettled = record.declared
      ? concerned.every((name) => going.has(name))
      : concerned.some((name) => going.has(name));
    records.set(target, isSettled ? { ...record, declared: consumer } : record);
    declared.add(target);
  }
  const retired = [...ledger.consumers].flatMap(([target, record]): [Target, string[]][] => {
    const modules = declared.has(target) ? undefined : record.declared?.modules;
    return modules?.every((name) => going.has(name) || !ledger.modules.has(name)) ? [[target, modules]] : [];
  });
  return {
    consumers: [...records].filter(([target, record]) => !sameValue(record, ledger.consumers.get(target))),
    retired,
  };
}

/** Whether a known program that no module declares reads what is adopted, or what a command may write. */
function readsOurs(forecast: Forecast, reader: Reader, actions: readonly Action[]): boolean {
  if (reader.program === undefined || reader.knownInstance === undefined) return false;
  if (runsCommands(actions)) return true;
  const inputs = forecast.adopted.size > 0 ? [...forecast.inputsOf(reader).before.values()] : [];
  return inputs.some(({ places }) => places.some((place) => forecast.adopted.has(place)));
}
