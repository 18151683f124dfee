// A reader that has loaded an override keeps it when the override goes, although no file of ours changes.
import { reloadsByKey } from "#config/programs/program.ts";
import type { Work } from "#model/intent.ts";
import { isOfFile, type Shadow } from "#model/ledger.ts";
import type { PlanDraft } from "../../primitives/draft.ts";
import { coversPart, type ChangedInput } from "./changes.ts";
import type { Forecast } from "./forecast.ts";
import type { Input } from "./inputs.ts";
import type { Reader } from "./readers.ts";
import { hasChangedSince, loadTimeOf } from "./stale.ts";

/** The overrides that the ledger has yet to note. The note goes when the module is next applied. */
export function newShadows({ shadowed, input: { ledger } }: PlanDraft): Work["shadowed"] {
  const fresh = [...shadowed].flatMap(([id, by]): NonNullable<Work["shadowed"]> => {
    const record = ledger.claims.get(id)?.record;
    if (!isOfFile(record) || record.shadow?.by === by) return [];
    const readers = [...ledger.consumers.values()].filter(({ inputs }) =>
      Object.keys(inputs).some((input) => input.split("#")[0] === record.path),
    );
    return [
      [id, { by, earlier: record.shadow?.earlier ?? readers.flatMap(({ instance }) => instance ?? []) }],
    ];
  });
  return fresh.length > 0 ? fresh : undefined;
}

/** The inputs whose override the reader may still have. */
export function unshadowedInputs(forecast: Forecast, reader: Reader): ChangedInput[] {
  if (reader.knownInstance === undefined || reader.consumer.type === "task") return [];
  return [...forecast.inputsOf(reader).before].flatMap(([id, input]): ChangedInput[] => {
    const { reaction, places } = input;
    if (reaction === "none" || input.source === "former") return [];
    const steps = places
      .flatMap((place) => forecast.adopted.get(place) ?? [])
      .filter((step) => {
        const held = forecast.input.ledger.claims.get(step.id)?.record;
        if (!isOfFile(held) || held.shadow === undefined) return false;
        const part = held.primitive === "part" ? held.part : undefined;
        return coversPart(input, part) && mayHaveLoaded(forecast, reader, input, held.shadow);
      });
    // A needless reload does no harm. A restart waits for an approval, since the override may never have been loaded.
    const unloaded = reaction === "reload" ? "known" : "likely";
    return steps.length > 0 ? [{ id, input, steps, reaction, unloaded, wasShadowed: true }] : [];
  });
}

function mayHaveLoaded(forecast: Forecast, reader: Reader, input: Input, { by, earlier }: Shadow): boolean {
  const isReadAtStart = input.reaction !== "reload" || reloadsByKey(reader.program);
  const loadedAt = loadTimeOf(forecast, reader, isReadAtStart ? "restart" : "reload");
  if (loadedAt === undefined) return true;
  if (isReadAtStart && earlier.some((instance) => instance === reader.knownInstance)) return false;
  // An override also ends when its file is no longer included.
  const files = { ...input, places: [...input.places, by] };
  return hasChangedSince(forecast.writes.before, reader, by, files, loadedAt);
}
