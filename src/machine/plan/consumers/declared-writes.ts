// What the `writes` of the commands that are due may disturb. The plan names that first. Whether it happens is decided
// later, by what the commands really wrote.
import type { Reaction } from "#model/consumer.ts";
import { followed } from "#model/disk.ts";
import { keyOfDisruption, type Disruption } from "#model/disruption.ts";
import type { Action } from "#model/intent.ts";
import { overlaps } from "#model/paths.ts";
import { listed } from "#model/wording.ts";
import { nameOfTarget } from "../../primitives/step-names.ts";
import type { ChangedInput } from "./changes.ts";
import { pathsReadBy } from "./command-writes.ts";
import { verbFor, type ModuleDemand } from "./demands.ts";
import { disruptionsOf } from "./disruptions.ts";
import type { Forecast } from "./forecast.ts";
import { reactionAt, strongestOf } from "./inputs.ts";
import type { Reader } from "./readers.ts";

export interface Foreseen {
  modules: string[];
  disruptions: Disruption[];
}

export interface Demanded {
  reader: Reader;
  demands: ModuleDemand[];
  changed: ChangedInput[];
  ifWritten?: string[];
  isRecheck?: boolean;
}

export type Writer = Pick<Action, "target" | "consumer">;

/** Makes each command that reads an earlier one's `writes` due in the same run, if the earlier one does change them. */
export function chainCommands(forecast: Forecast, demanded: readonly Demanded[]): void {
  const writers: (Writer & { modules: string[] })[] = [];
  for (const each of demanded) {
    const { target, consumer, instance } = each.reader;
    if (!consumer.task) continue;
    if (each.demands[0]?.verb !== "restart" && instance !== undefined) {
      // A read of single keys is left to the next plan, which compares those keys.
      const whole = consumer.reads.flatMap(({ path, keys }) => (keys ? [] : path));
      const feeding = writers.filter(
        (writer) =>
          (consumer.task?.after || !writer.consumer.task?.after) &&
          writtenAmong(forecast, writer, whole).length > 0,
      );
      const demands = feeding.flatMap((writer) =>
        writer.modules.map((module): ModuleDemand => {
          const because = reasonOf(writer, writtenAmong(forecast, writer, whole), "changes");
          return { module, verb: "restart", reaction: "restart", because };
        }),
      );
      if (demands.length > 0) Object.assign(each, { demands, ifWritten: whole });
    }
    if (each.demands[0]?.verb === "restart" && consumer.task.writes)
      writers.push({ target, consumer, modules: each.demands.map(({ module }) => module) });
  }
}

/** What the services and containers that read the actions' `writes` may need, beyond what the actions do to them. */
export function foreseenOf(forecast: Forecast, actions: Action[]): Foreseen[] {
  const writers = actions.filter(({ verb, consumer }) => verb === "restart" && consumer.task?.writes);
  return writers.map((writer) => {
    const disruptions = forecast.readers.flatMap((reader) => {
      const planned = actions.find(({ target }) => target === reader.target)?.verb ?? "watch";
      const isEarly = !writer.consumer.task?.after;
      // One that is only started by this plan is running by the time that a command with `after` writes.
      const instance =
        !isEarly && (planned === "start" || planned === "replace") ? "started" : reader.instance;
      if (reader.consumer.task || instance === undefined || planned === "stop") return [];
      const paths = writtenAmong(forecast, writer, pathsReadBy(forecast, reader));
      const reaction = reactionTo(forecast, reader, paths);
      const verb = verbFor(forecast, { ...reader, instance }, reaction);
      const isCovered = isEarly && planned !== "watch" && (planned !== "reload" || verb === "reload");
      const because = reasonOf(writer, paths, "may change");
      return isCovered ? [] : disruptionsOf(forecast, { ...reader, instance }, { verb, reaction, because });
    });
    // What was really written may call for no more than a reload.
    writer.foreseen = disruptions.flatMap((each) =>
      [each, { ...each, action: "reload" as const }].map(keyOfDisruption),
    );
    return { modules: writer.modules, disruptions };
  });
}

/** Those of its `writes` that are, hold or lie in one of the paths. */
export function writtenAmong({ after }: Forecast, { consumer }: Writer, paths: readonly string[]): string[] {
  return (consumer.task?.writes ?? []).filter((written) =>
    paths.some(
      (path) => overlaps(path, written) || overlaps(followed(after, path), followed(after, written)),
    ),
  );
}

function reactionTo(forecast: Forecast, reader: Reader, paths: readonly string[]): Reaction {
  if (paths.length === 0) return "none";
  const places = paths.map((path) => followed(forecast.after, path));
  const inputs = [...forecast.inputsOf(reader).after.values()].filter((input) =>
    input.places.some((place) => places.some((written) => overlaps(place, written))),
  );
  return strongestOf([
    ...inputs.map(({ reaction }) => reaction),
    ...places.map((place) => reactionAt(reader, forecast.after, place)),
  ]);
}

export function reasonOf(writer: Writer, paths: string[], verb: string): string {
  return `${nameOfTarget(writer)} ${verb} ${writer.consumer.sensitive ? "what it reads" : listed(paths)}`;
}
