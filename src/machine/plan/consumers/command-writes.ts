// What an entry of `commands` writes is our write. Nobody knows beforehand what that will be, so the executor watches
// what is read, the ledger notes what changed, and the next plan turns that into restarts that are owed.
import type { Target } from "#model/address.ts";
import type { Reaction } from "#model/consumer.ts";
import { typeAt, followed } from "#model/disk.ts";
import { matchesGlob } from "#model/glob.ts";
import type { Action, Intent, Progress } from "#model/intent.ts";
import { actionsOfIntent, progressOn } from "#model/intent.ts";
import type { CommandWrite, ConsumerRecord, Ledger } from "#model/ledger.ts";
import { isWithin } from "#model/paths.ts";
import { listed } from "#model/wording.ts";
import type { PlanInput } from "../../primitives/input.ts";
import { environmentPatternsOf } from "../../primitives/service/units/environment.ts";
import { UNIT_FOLDER } from "../../primitives/service/units/names.ts";
import { nameOfTarget } from "../../primitives/step-names.ts";
import { baselineOf } from "./changes.ts";
import { filesRead } from "./files-read.ts";
import { Forecast } from "./forecast.ts";
import { strongestOf, UNIT_INPUT, type Input } from "./inputs.ts";
import type { Reader } from "./readers.ts";
import { hasChangedSince, inputsNotAsRecorded, loadTimeOf } from "./stale.ts";

export function runsCommands(actions: readonly Action[]): boolean {
  return actions.some(({ consumer, verb }) => consumer.type === "task" && verb === "restart");
}

/** The files, folders and patterns to compare before and after each command. */
export function pathsToWatch(forecast: Forecast, actions: readonly Action[]): string[] | undefined {
  if (!runsCommands(actions)) return undefined;
  const paths = new Set(forecast.readers.flatMap((reader) => pathsReadBy(forecast, reader)));
  return paths.size > 0 ? [...paths].toSorted() : undefined;
}

/** A folder that a container only mounts is left out: it may hold a database, which changes all the time. */
export function pathsReadBy(forecast: Forecast, reader: Reader): string[] {
  const { after } = forecast;
  const { consumer, program, unit } = reader;
  const reads = consumer.reads.filter(
    ({ path, mounted, isNamed }) => !mounted || isNamed || typeAt(after, followed(after, path)) === "file",
  );
  const paths = [...reads, ...(program?.reads ?? [])].flatMap(({ path, onChange }) =>
    onChange === "none" ? [] : path,
  );
  if (consumer.type !== "unit") return paths;
  const definition = forecast.inputsOf(reader).after.get(UNIT_INPUT)?.paths ?? [];
  return [
    ...paths,
    ...environmentPatternsOf(after, consumer.name, unit),
    ...definition,
    dropInFolderOf(reader),
  ];
}

function dropInFolderOf({ consumer }: Reader): string {
  return `${UNIT_FOLDER}/${consumer.name}.d`;
}

/** What the intent's commands wrote, and which consumers it has made load their files since. */
export function commandWritesIn(before: Ledger, intent: Intent, events: readonly Progress[]): CommandWrite[] {
  return events.flatMap((event, index) => {
    if (event.event !== "wrote") return [];
    const { target: command, paths, busy, begunMs } = event;
    const actions = actionsOfIntent(intent);
    const later = events.slice(index);
    const loaded = actions.flatMap(({ target, verb }) => {
      const tries = [false, true].map((undoing) => progressOn(later, target, { undoing }));
      const reaction: Reaction = verb === "reload" ? verb : "restart";
      return tries.some(({ begun, done }) => begun && done) ? [[target, reaction] as const] : [];
    });
    const record = new Map(intent.consumers).get(command) ?? before.consumers.get(command);
    return {
      command,
      modules: actions.find(({ target }) => target === command)?.modules ?? [],
      paths,
      busy,
      begunMs,
      loaded: Object.fromEntries(loaded),
      wasOwed: record?.owed && true,
      granted: actions.find(({ target }) => target === command)?.foreseen,
    };
  });
}

/** The records of the consumers whose inputs the commands wrote. Each has either loaded those since, or is owed that. */
export function recordsAfterCommands(
  input: PlanInput,
  writes: readonly CommandWrite[],
): [Target, ConsumerRecord][] {
  const forecast = new Forecast(
    input,
    [],
    writes.flatMap(({ paths }) => paths),
  );
  return forecast.readers.flatMap((reader): [Target, ConsumerRecord][] => {
    const own = writes.filter((write) => mayReact(forecast, reader, write));
    const record = own.length > 0 && reader.knownInstance !== undefined && recordAfter(forecast, reader, own);
    return record ? [[reader.target, record]] : [];
  });
}

/**
 * Commands that read the same folder could run each other again for ever. So a command reacts to an earlier one, and
 * to a later one only if that is another module's and was not itself reacting.
 */
function mayReact(
  { readers }: Forecast,
  reader: Reader,
  { command, modules, wasOwed }: CommandWrite,
): boolean {
  if (reader.consumer.type !== "task") return true;
  const isEarlier = readers.findIndex(({ target }) => target === command) < readers.indexOf(reader);
  const isOthers =
    command !== reader.target && !reader.consumer.modules.some((name) => modules.includes(name));
  return isEarlier || (isOthers && !wasOwed);
}

function recordAfter(
  forecast: Forecast,
  reader: Reader,
  writes: readonly CommandWrite[],
): ConsumerRecord | undefined {
  const known = forecast.input.ledger.consumers.get(reader.target);
  const baseline = baselineOf(reader, known);
  const inputs = { ...baseline };
  const due: { id?: string; input: Written; write: CommandWrite }[] = [];
  const written = [...inputsNotAsRecorded(forecast, reader)].flatMap(([id, input]) => {
    const paths = id === UNIT_INPUT ? [...input.paths, dropInFolderOf(reader)] : input.paths;
    const write = writes.findLast((each) => hasWritten(each, { paths, places: input.places }));
    return write ? { id, input, write } : [];
  });
  for (const { id, input, write } of written) {
    if (hasLoaded(forecast, reader, { id, input, write })) inputs[id] = input.fingerprint();
    else due.push({ id, input, write });
  }
  for (const input of unlistedFolders(forecast, reader)) {
    const write = writes.findLast(({ paths }) => paths.includes(input.label));
    if (write && baseline && !isCoveredBy(write.loaded[reader.target], input.reaction))
      due.push({ input, write });
  }
  if (written.length + due.length === 0) return undefined;
  const earlier = baseline && known?.owed;
  return {
    declared: known?.declared,
    instance: reader.knownInstance,
    inputs,
    owed: due.length > 0 ? debtOf(due, earlier) : earlier,
  };
}

type Written = Pick<Input, "label" | "reaction" | "setting">;

function hasWritten(
  { paths, busy }: CommandWrite,
  { paths: own, places }: Pick<Input, "paths" | "places">,
): boolean {
  const isWatched = (path: string): boolean =>
    paths.some((each) => isWithin(path, each) || matchesGlob(path, each));
  return own.some(isWatched) && !places.some((place) => busy.includes(place));
}

/** By a job of ours that came later, or by a start or a reload that the command itself gave. */
function hasLoaded(
  forecast: Forecast,
  reader: Reader,
  { id, input, write }: { id: string; input: Input; write: CommandWrite },
): boolean {
  if (id === UNIT_INPUT && reader.unit?.needDaemonReload) return false;
  if (isCoveredBy(write.loaded[reader.target], input.reaction)) return true;
  const isSameRun = baselineOf(reader, forecast.input.ledger.consumers.get(reader.target)) !== undefined;
  const loadedAt = loadTimeOf(forecast, reader, input.reaction);
  if (loadedAt === undefined) return !isSameRun;
  const hasReloaded = input.reaction === "reload" && loadedAt >= write.begunMs;
  return (!isSameRun || hasReloaded) && !hasChangedSince(forecast.writes.before, reader, id, input, loadedAt);
}

function isCoveredBy(done: Reaction | undefined, needed: Reaction): boolean {
  return done !== undefined && needed !== "reboot" && (done !== "reload" || needed === "reload");
}

/** The declared folders that are too large to follow file by file, or that a container mounts. */
function unlistedFolders({ writes }: Forecast, { consumer }: Reader): Written[] {
  return consumer.reads
    .filter((read) => read.onChange !== "none" && (!read.mounted || read.isNamed))
    .filter((read) => filesRead(writes.before, read, []).unlisted !== undefined)
    .map(({ path, onChange }) => ({ label: path, reaction: onChange }));
}

function debtOf(
  due: readonly { id?: string; input: Written; write: CommandWrite }[],
  earlier: ConsumerRecord["owed"],
): ConsumerRecord["owed"] {
  const commands = listed(due.map(({ write }) => nameOfTarget({ target: write.command })));
  const keys = [...(earlier?.keys ?? []), ...due.flatMap(({ input }) => input.setting ?? [])];
  return {
    ...earlier,
    reaction: strongestOf([earlier?.reaction ?? "none", ...due.map(({ input }) => input.reaction)]),
    because: `${commands} changed ${listed(due.map(({ input }) => input.label))}`,
    modules: [...new Set([...(earlier?.modules ?? []), ...due.flatMap(({ write }) => write.modules)])],
    keys: keys.length > 0 ? [...new Set(keys)] : undefined,
    written: [...new Set([...(earlier?.written ?? []), ...due.flatMap(({ id }) => id ?? [])])],
  };
}
