// The inputs that have changed since a running consumer loaded them, whoever changed them.
import type { Reaction } from "#model/consumer.ts";
import { followed, typeAt, type Disk, type Times } from "#model/disk.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import { ancestorsOf } from "#model/paths.ts";
import { sameValue } from "#model/value.ts";
import { FSTAB } from "../../primitives/service/units/mounts.ts";
import { baselineOf, fingerprintsOf, isRecordedAs } from "./changes.ts";
import type { Forecast } from "./forecast.ts";
import { reactionAt, UNIT_INPUT, type Input } from "./inputs.ts";
import type { Reader } from "./readers.ts";
import { ABSENT_INPUT } from "./values.ts";

export interface StaleInput {
  id: string;
  input: Input;
  /** The ledger knows what this very run loaded. Otherwise the only evidence is the time of the file. */
  isCertain: boolean;
}

/** A file's time must bear a difference out, since a newer Lightfoot may take another fingerprint of the same file. */
export function staleInputs(forecast: Forecast, reader: Reader): StaleInput[] {
  if (reader.knownInstance === undefined) return [];
  const record = forecast.input.ledger.consumers.get(reader.target);
  const baseline = baselineOf(reader, record);
  const hadSameReads = sameValue(record?.declared?.reads, reader.consumer.reads);
  return [...inputsNotAsRecorded(forecast, reader)].flatMap(([id, input]): StaleInput[] => {
    const isCertain = baseline?.[id] !== undefined;
    // A time does not tell which key was edited. Whoever edited a program's file and then reloaded it has likely finished.
    const isUnknownKey = input.source === "program" && input.key && record?.inputs[id] === undefined;
    const loadedAt = loadTimeOf(forecast, reader, isUnknownKey ? "reload" : input.reaction);
    // The time of a folder moves with every file that is made in it.
    if (id.endsWith("/") && !isCertain) return [];
    // That of fstab moves with the line of every other mount.
    if (input.source === "unit" && input.paths.includes(FSTAB) && !isCertain) return [];
    if (loadedAt === undefined) {
      const isNewFile = hadSameReads && Object.keys(baseline ?? {}).length > 0;
      return isCertain || isNewFile ? [{ id, input, isCertain: true }] : [];
    }
    // A change time also moves for a new mode or owner, so it counts only where the contents are known to differ.
    const isNewer = isCertain
      ? hasChangedSince(forecast.writes.before, reader, id, input, loadedAt)
      : timesOf(forecast.writes.before, input).some(
          ({ modifiedMs, changedMs }) => Math.min(modifiedMs, changedMs) > loadedAt,
        );
    return isNewer ? [{ id, input, isCertain }] : [];
  });
}

/** The fingerprints that the running instance is known to have loaded, or can be taken to have. */
export function loadedInputs(forecast: Forecast, reader: Reader): Record<string, string> {
  const present = fingerprintsOf(forecast.inputsOf(reader).before);
  for (const { id } of staleInputs(forecast, reader)) delete present[id];
  return { ...baselineOf(reader, forecast.input.ledger.consumers.get(reader.target)), ...present };
}

/** By id: each input that the ledger has another fingerprint of, or none, and each that this run loaded and is gone. */
export function inputsNotAsRecorded(forecast: Forecast, reader: Reader): Map<string, Input> {
  const record = forecast.input.ledger.consumers.get(reader.target);
  const { before } = forecast.inputsOf(reader);
  const isAsRecorded = (id: string, input: Input): boolean => {
    const recorded = record?.inputs[id];
    return recorded !== undefined && isRecordedAs(input, recorded);
  };
  const differing = new Map(
    [...before].filter(
      ([id, input]) => input.reaction !== "none" && input.source !== "former" && !isAsRecorded(id, input),
    ),
  );
  for (const [id, fingerprint] of Object.entries(baselineOf(reader, record) ?? {})) {
    const input =
      before.has(id) || fingerprint === ABSENT_INPUT ? undefined : goneInput(forecast, reader, id);
    if (input) differing.set(id, input);
  }
  return differing;
}

/** An id is a path, and then perhaps `#` and a key. It also goes when a declaration changes, which is no change of the file. */
function goneInput(forecast: Forecast, reader: Reader, id: string): Input | undefined {
  const [, path = "", label] = /^(\/[^#]*[^#/])(?:#(.*))?$/s.exec(id) ?? [];
  if (path === "") return undefined;
  const disk = forecast.writes.before;
  const place = followed(disk, path);
  const read = label === undefined ? undefined : reader.program?.reads.find((each) => each.path === path);
  const key = label !== undefined && read?.byKey ? label.split(".") : undefined;
  const isByKey = key && !reader.consumer.reads.some((each) => each.path === path);
  if (typeAt(disk, place) !== "absent" && !isByKey) return undefined;
  const reaction = isByKey ? read?.byKey?.(key, reader.answers) : reactionAt(reader, disk, path);
  if (reaction === undefined || reaction === "none") return undefined;
  return {
    paths: [path],
    places: [place],
    label: key ? key.join(".") : path,
    key,
    setting: key?.at(-1),
    reaction,
    source: isByKey ? "program" : "declared",
    fingerprint: () => ABSENT_INPUT,
  };
}

/** When it last loaded the inputs that need this reaction. Only systemd and Docker tell, and Docker sees no reload. */
export function loadTimeOf(
  { input }: Forecast,
  { consumer, unit }: Reader,
  reaction: Reaction,
): number | undefined {
  if (consumer.type !== "container") return reaction === "reload" ? unit?.stateChangedMs : unit?.startedMs;
  const startedAt = input.observation.live?.containers.find(({ name }) => name === consumer.name)?.startedAt;
  return startedAt === undefined ? undefined : Date.parse(startedAt);
}

/** A file that is gone has left its time on its folder. */
export function hasChangedSince(
  disk: Disk,
  { unit }: Reader,
  id: string,
  input: Input,
  time: number,
): boolean {
  if (id === UNIT_INPUT && unit?.needDaemonReload) return true;
  const gone = input.places.filter((place) => typeAt(disk, place) === "absent");
  const folders = gone.flatMap((place) => [...ancestorsOf(place)].find((each) => disk.times(each)) ?? []);
  return timesOf(disk, { paths: input.paths, places: [...input.places, ...folders] }).some(
    ({ changedMs }) => changedMs > time,
  );
}

/** Those of the files, and of the links that lead to them. */
function timesOf(disk: Disk, { paths, places }: Pick<Input, "paths" | "places">): Times[] {
  const links = paths
    .flatMap((path) => [path, ...ancestorsOf(path)])
    .filter((path) => typeAt(disk, path) === "link");
  return [...places, ...links].flatMap((path) => unlessFailure(() => disk.times(path)) ?? []);
}
