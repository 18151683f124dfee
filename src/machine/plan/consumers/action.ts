import { bytesAt, type Disk } from "../../../model/disk.ts";
import type { Disruption } from "../../../model/disruption.ts";
import type { Action } from "../../../model/intent.ts";
import type { Program } from "../../../config/programs/program.ts";
import type { Demand, Demands } from "./demands.ts";
import { baselineOf, fingerprintOf, fingerprintsOf } from "./due.ts";
import { strength, strongestOf } from "./inputs.ts";
import type { Reader } from "./readers.ts";
import { Scene } from "./scene.ts";

export function actionOf(
  scene: Scene,
  reader: Reader,
  lead: Demand,
  { demands, changed }: Demands,
  disruptions: Disruption[],
): Action {
  const { target, consumer, instance, program } = reader;
  const { verb, reaction, because } = lead;
  const action: Action = {
    target,
    verb,
    consumer,
    because,
    modules: [...new Set(demands.map(({ module }) => module))],
    instance,
    reaction,
    disruptions,
    inputs: inputsAfter(scene, reader, lead),
    guards: [],
    container: lead.container?.step,
    skipped: reader.skipped || (verb === "reboot" && !scene.input.observation.live) || undefined,
  };
  const startsDocker = verb === "reboot" || disruptions.some(({ hidesData }) => hidesData);
  if (startsDocker && scene.running()?.newStorage) action.movesStorage = true;
  const strongest = strongestOf(changed.map(({ input }) => input.reaction));
  if (verb !== "stop" && verb !== "replace" && strength(strongest) > strength(reaction))
    action.ifStarted = strongest;
  if (program) {
    action.consumer = { ...consumer, ports: newPorts(scene, program, changed) };
    const keys = changed.flatMap(({ input }) => input.key?.slice(0, 1) ?? []);
    action.program = {
      name: program.name,
      keys: [...new Set([...keys, ...(scene.input.ledger.consumers.get(target)?.owed?.keys ?? [])])],
    };
  }
  return action;
}

/** The ports that the changed files name, and did not name before. */
function newPorts(scene: Scene, { portsIn }: Program, changed: Demands["changed"]): number[] | undefined {
  if (portsIn === undefined) return undefined;
  const portsOn = (disk: Disk): number[] =>
    changed.flatMap(({ input }) => input.paths).flatMap((path) => portsIn(bytesAt(disk, path) ?? ""));
  const before = portsOn(scene.writes.before);
  const ports = portsOn(scene.after).filter((port) => !before.includes(port));
  return ports.length > 0 ? ports : undefined;
}

function inputsAfter(scene: Scene, reader: Reader, { verb }: Demand): Record<string, string> {
  if (verb === "stop" || verb === "watch" || reader.skipped) return {};
  const { before, after } = scene.inputsOf(reader);
  if (verb !== "reload") return fingerprintsOf(after);
  // A reload leaves what is read only at start as it was.
  const loaded = {
    ...fingerprintsOf(before),
    ...baselineOf(reader, scene.input.ledger.consumers.get(reader.target)),
  };
  for (const [id, { reaction }] of [...before, ...after])
    if (reaction === "reload") loaded[id] = fingerprintOf(after, id);
  return loaded;
}
