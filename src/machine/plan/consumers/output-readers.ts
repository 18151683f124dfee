// A service that reads a command's `writes` loads them in the command's own group, so that it is verified and undone
// with the rest. The executor sees only whether a watched path changed, so what needs a closer look is left to the next plan.
import { reloadsByKey, type ProgramRead } from "#config/programs/program.ts";
import type { Reaction } from "#model/consumer.ts";
import type { Action } from "#model/intent.ts";
import { isWithin, overlaps } from "#model/paths.ts";
import type { Step } from "#model/step.ts";
import { pathsReadBy } from "./command-writes.ts";
import { reasonOf, writtenAmong, type Demanded, type Writer } from "./declared-writes.ts";
import { actionOf, verbFor } from "./demands.ts";
import { disruptionsOf } from "./disruptions.ts";
import type { Forecast } from "./forecast.ts";
import { guardsOf, obstacleTo } from "./hazards.ts";
import type { Effects } from "./index.ts";
import { strength, strongestOf } from "./inputs.ts";
import type { Reader } from "./readers.ts";

/** Gives each such reader the actions that it takes `instead` of its own, if the commands do change what it reads. */
export function addOutputActions(
  { forecast, actions, steps }: Effects,
  demanded: readonly Demanded[],
  drifted: readonly Step[],
): void {
  const writers = actions.filter(
    ({ verb, consumer: { task } }) => verb === "restart" && task?.writes && task.after === undefined,
  );
  for (const each of writers.length > 0 ? demanded : []) {
    const { reader } = each;
    const own = actions.find(({ target }) => target === reader.target);
    if (reader.consumer.task || reader.knownInstance === undefined) continue;
    if (own && own.verb !== "watch" && own.verb !== "reload") continue;
    const reads = wholeReads(forecast, reader, writers);
    const paths = reads.map(({ path }) => path);
    const feeding = writers.filter((writer) => writtenAmong(forecast, writer, paths).length > 0);
    const modules = [...new Set([...(own?.modules ?? []), ...feeding.flatMap((writer) => writer.modules)])];
    const instead = (["restart", "reload"] as const).flatMap((reaction): Action | [] => {
      const ifWritten = reads.filter((read) => read.reaction === reaction).map(({ path }) => path);
      const writer = feeding.find((one) => writtenAmong(forecast, one, ifWritten).length > 0);
      const verb = verbFor(forecast, reader, reaction);
      if (writer === undefined || (verb !== "restart" && verb !== "reload")) return [];
      const because = reasonOf(writer, writtenAmong(forecast, writer, ifWritten), "changed");
      const demand = { verb, reaction, because };
      const action = actionOf(forecast, reader, demand, each, disruptionsOf(forecast, reader, demand));
      if (obstacleTo(forecast, reader, action, drifted)) return [];
      return { ...action, modules, ifWritten, guards: guardsOf(forecast, reader, steps) };
    });
    const [first] = instead;
    if (first === undefined) continue;
    if (own) Object.assign(own, { modules, instead });
    else actions.push({ ...idleAction(first), instead });
  }
}

/** What is done if the commands change nothing that it reads. */
function idleAction({ target, consumer, because, modules, instance }: Action): Action {
  const nothing = { disruptions: [], inputs: {}, guards: [] };
  const unchecked = { ...consumer, validate: [] };
  return {
    target,
    verb: "watch",
    consumer: unchecked,
    because,
    modules,
    instance,
    reaction: "none",
    ...nothing,
  };
}

/** The watched paths that the commands may write, and where any change of the bytes calls for the reaction. */
function wholeReads(
  forecast: Forecast,
  reader: Reader,
  writers: readonly Writer[],
): { path: string; reaction: Reaction }[] {
  const { consumer, program } = reader;
  const isWritten = ({ path }: ProgramRead): boolean =>
    writers.some((writer) => writtenAmong(forecast, writer, [path]).length > 0);
  const isUntold = ({ path }: ProgramRead): boolean =>
    !consumer.reads.some((read) => overlaps(read.path, path));
  const reads: ProgramRead[] = [...consumer.reads, ...(program?.reads.filter(isUntold) ?? [])].filter(
    isWritten,
  );
  if (reads.length === 0) return [];
  const watched = pathsReadBy(forecast, reader);
  const isPartial = ({ keys, byKey, names }: ProgramRead): boolean => (keys ?? byKey ?? names) !== undefined;
  const hasException = (read: ProgramRead): boolean =>
    reads.some(
      (other) =>
        isWithin(other.path, read.path) &&
        (isPartial(other) || strength(other.onChange) < strength(read.onChange)),
    );
  const inputs = [...forecast.inputsOf(reader).after.values()];
  return reads
    .filter((read) => watched.includes(read.path) && !hasException(read))
    .filter(({ onChange }) => onChange !== "reload" || !reloadsByKey(program))
    .map(({ path, onChange }) => {
      const pinned = inputs.filter(({ isPinned, paths }) => isPinned && paths.includes(path));
      return { path, reaction: strongestOf([onChange, ...pinned.map(({ reaction }) => reaction)]) };
    });
}
