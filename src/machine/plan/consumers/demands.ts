// What each module needs done to a consumer, and the one action that covers it all.
import { catalogOf } from "#config/programs/index.ts";
import { reloadsByKey } from "#config/programs/program.ts";
import type { Target } from "#model/address.ts";
import { must } from "#model/bug.ts";
import type { Reaction } from "#model/consumer.ts";
import type { Disruption } from "#model/disruption.ts";
import type { Action } from "#model/intent.ts";
import type { Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import { PRIMITIVES } from "../../primitives/index.ts";
import { instanceOfUnit } from "../../primitives/input.ts";
import type { Demand } from "../../primitives/primitive.ts";
import { hadDaemon } from "../../primitives/service/trouble.ts";
import { unitFilesOf } from "../../primitives/service/units/files.ts";
import { isSkipped } from "../skipped.ts";
import { baselineOf, changedInputs, fingerprintOf, fingerprintsOf, type ChangedInput } from "./changes.ts";
import { Forecast } from "./forecast.ts";
import { isReadByProgram, strength, strongestOf } from "./inputs.ts";
import { keyDemands } from "./key-demands.ts";
import { newPorts } from "./programs.ts";
import type { Reader } from "./readers.ts";
import { isHarmedByReload, stopsContainersFirst } from "../../primitives/container/runtime.ts";
import { loadedInputs } from "./stale.ts";
import { unloadedInputs } from "./unloaded.ts";

export interface ModuleDemand extends Demand {
  module: string;
}

/** The demand of a step on the consumer itself. */
export interface StepDemand extends ModuleDemand {
  target: Target;
  step: Step;
}

export function stepDemands({ steps, input }: Forecast): StepDemand[] {
  return steps.flatMap((step) => {
    const demand = step.operation && PRIMITIVES[step.operation.type].demand?.(step.operation, step, input);
    return demand ? { ...demand, module: step.module, step } : [];
  });
}

export interface Demands {
  /** The strongest demand, which covers all the others, comes first. */
  demands: ModuleDemand[];
  changed: ChangedInput[];
}

/** From weakest to strongest. Each verb makes those before it unnecessary. */
const VERBS: Action["verb"][] = ["watch", "reload", "restart", "start", "reboot", "replace", "stop"];

/** `direct` are the demands of steps on the consumer itself. `modules` are those that may go ahead. */
export function demandsOn(
  forecast: Forecast,
  reader: Reader,
  direct: readonly StepDemand[],
  modules: ReadonlySet<string>,
): Demands {
  const record = forecast.input.ledger.consumers.get(reader.target);
  const baseline = baselineOf(reader, record);
  let changed: ChangedInput[] = [];
  if (forecast.writes.byPlace.size > 0) {
    const { before, after } = forecast.inputsOf(reader);
    changed = changedInputs(reader, baseline ?? {}, before, after, forecast.writes);
  }
  changed.push(...unloadedInputs(forecast, reader, changed));
  const demands = [
    ...direct,
    ...inputDemands(forecast, reader, changed),
    ...validationDemands(forecast, reader),
    ...keyDemands(forecast, reader),
  ];
  const owed = baseline && record?.owed;
  if (owed) {
    const { reaction, because } = owed;
    const isUnwanted = reader.consumer.modules.length === 0 || hasNoUnitFile(forecast, reader);
    const verb = owed.stops && isUnwanted ? "stop" : verbFor(forecast, reader, reaction);
    for (const module of owed.modules)
      if (modules.has(module)) demands.push({ module, verb, reaction, because });
  }
  const ordered = demands.toSorted(
    (a: ModuleDemand, b: ModuleDemand) =>
      VERBS.indexOf(b.verb) - VERBS.indexOf(a.verb) ||
      strength(b.reaction) - strength(a.reaction) ||
      Number(a.risk !== undefined) - Number(b.risk !== undefined),
  );
  return { demands: ordered, changed };
}

function inputDemands(forecast: Forecast, reader: Reader, changed: readonly ChangedInput[]): ModuleDemand[] {
  const modules = new Set(changed.flatMap(({ steps }) => steps.map(({ module }) => module)));
  return [...modules].map((module): ModuleDemand => {
    const own = changed.filter(({ steps }) => steps.some((step) => step.module === module));
    const reaction = strongestOf(own.map((each) => each.reaction));
    const verb = verbFor(forecast, reader, reaction);
    const reasons = own.filter((each) => each.reaction === reaction);
    const because = verb === "stop" ? "its unit file is removed" : reasonOf(reader, reasons);
    const fallback = verb === "restart" && reaction === "reload" ? ", and it cannot reload" : "";
    const risk = reasons.every(({ unloaded }) => unloaded === "likely")
      ? "may have loaded that already"
      : undefined;
    return { module, verb, reaction, because: because + fallback, risk };
  });
}

/** A read with `onChange: none` calls for no reload, but a known program's files are still validated. */
function validationDemands({ writes, after }: Forecast, reader: Reader): ModuleDemand[] {
  const { consumer, program } = reader;
  const reads = [...consumer.reads, ...(program?.reads.filter(({ ignored }) => !ignored) ?? [])];
  if (!program?.validate || !reads.some(({ onChange }) => onChange === "none")) return [];
  return [...writes.byPlace]
    .flatMap(([place, steps]) => (isReadByProgram(reader, after, place) ? steps : []))
    .map(({ module }) => ({ module, verb: "watch", reaction: "none", because: "its files changed" }));
}

/** The mildest action that works. */
export function verbFor(forecast: Forecast, reader: Reader, reaction: Reaction): Action["verb"] {
  const { consumer, instance, program } = reader;
  // What is only observed, as a kernel module is, reads its files when someone else starts it.
  const isOnlyObserved = Object.keys(consumer.commands ?? {}).join() === "status";
  if (reaction === "reboot" && (instance !== undefined || !isOnlyObserved)) return "reboot";
  if (instance === undefined || reaction === "none") return "watch";
  if (consumer.type === "unit") {
    const { fragment, masked } = unitFilesOf(forecast.after, consumer.name);
    // Masking a unit does not stop it, but systemd then refuses to restart it.
    if (masked) return "watch";
    if (!fragment && unitFilesOf(forecast.writes.before, consumer.name).fragment) return "stop";
    if (hasNoUnitFile(forecast, reader)) return "watch";
  }
  if (reaction !== "reload" || isHarmedByReload(reader.target, forecast.writes.before, forecast.after))
    return "restart";
  if (consumer.type === "commands") return consumer.commands?.reload ? "reload" : "restart";
  const unit = consumer.type === "unit" ? forecast.running()?.units.get(consumer.name) : undefined;
  if (program?.listens?.sockets?.some((name) => instanceOfUnit(forecast.running()?.units.get(name))))
    return "restart";
  return unit?.canReload === false && !program?.reload ? "restart" : "reload";
}

/** A unit can outlive its file, and then cannot be restarted. */
export function hasNoUnitFile({ after }: Forecast, { unit }: Reader): boolean {
  return unit?.loadState === "not-found" && !unitFilesOf(after, unit.name).fragment;
}

function reasonOf({ program }: Reader, changed: readonly ChangedInput[]): string {
  const [first] = changed;
  const labels = listed(changed.map(({ input }) => input.label));
  if (changed.every(({ wasShadowed }) => wasShadowed)) return `${labels} was overridden while it was running`;
  if (changed.every(({ unloaded }) => unloaded)) return `someone changed ${labels} while it was running`;
  if (changed.every(({ input }) => input.isReadAtStart)) {
    const subject = `${labels} ${changed.length > 1 ? "are" : "is"}`;
    // Such a program may be able to take a key that its document does not set.
    return `${subject} ${reloadsByKey(program) ? "not among the keys that Lightfoot can set live" : "read only at start"}`;
  }
  const path = first?.input.paths[0];
  const inOneFile = changed.every(({ input }) => input.key && input.paths[0] === path);
  return inOneFile ? `${labels} changed in ${path}` : `${labels} changed`;
}

export function actionOf(
  forecast: Forecast,
  reader: Reader,
  lead: Demand,
  { demands, changed }: Demands,
  disruptions: Disruption[],
): Action {
  const { target, consumer, instance, program } = reader;
  const { verb, because } = lead;
  // The run of a job that is under way, or that starts amid the writes, is left to end.
  const isSpared = reader.isJob === true && verb === "watch";
  const reaction = isSpared ? "none" : lead.reaction;
  const skipped = isSkipped(forecast.input.observation, consumer, verb) || undefined;
  const owedKeys = forecast.input.ledger.consumers.get(target)?.owed?.keys ?? [];
  const keys = [...new Set([...changed.flatMap(({ input }) => input.setting ?? []), ...owedKeys])];
  const action: Action = {
    target,
    verb,
    consumer,
    because,
    modules: [...new Set(demands.map(({ module }) => module))],
    instance,
    reaction,
    disruptions,
    inputs: inputsAfter(forecast, reader, lead, keys),
    guards: [],
    container: lead.container?.step,
    skipped,
  };
  if (hadDaemon(reader.unit, forecast.input.ledger.consumers.get(target))) action.hadDaemon = true;
  const startsRuntime = verb === "reboot" || disruptions.some(({ hidesData }) => hidesData);
  if (startsRuntime && forecast.running()?.newStorage) action.movesStorage = true;
  else if (stopsContainersFirst(forecast.running(), disruptions)) action.stopsContainers = true;
  // Our own writes of a unit's files bring their daemon-reload with them.
  const isWrittenEarlier =
    changed.some(({ unloaded }) => unloaded) || forecast.input.ledger.consumers.get(target)?.owed;
  if (verb === "restart" && isWrittenEarlier && reader.unit?.needDaemonReload)
    action.needsDaemonReload = true;
  const strongest = strongestOf(changed.map(({ input }) => input.reaction));
  if (!isSpared && verb !== "stop" && verb !== "replace" && strength(strongest) > strength(reaction))
    action.ifStarted = strongest;
  if (program) {
    const { input, writes, after } = forecast;
    const paths = changed.flatMap((each) => each.input.paths);
    action.consumer = { ...consumer, ports: newPorts(program, paths, writes.before, after) };
    action.program = {
      name: program.name,
      spec: catalogOf(input.revision).own.find(({ name }) => name === program.name)?.spec,
      keys,
      files: program.validate ? filesToValidate(forecast, reader, changed) : undefined,
    };
  }
  return action;
}

/** An original that comes back is not ours to refuse, as with a script that its owner had turned off. */
function filesToValidate(
  { writes, after }: Forecast,
  reader: Reader,
  changed: readonly ChangedInput[],
): string[] {
  const linked = new Set(changed.flatMap(({ input }) => (input.source === "program" ? input.places : [])));
  return [...writes.byPlace]
    .filter(([, steps]) => steps.some(({ verdict }) => verdict !== "giveBack"))
    .map(([place]) => place)
    .filter((place) => linked.has(place) || isReadByProgram(reader, after, place));
}

function inputsAfter(
  forecast: Forecast,
  reader: Reader,
  { verb }: Demand,
  keys: string[],
): Record<string, string> {
  if (verb === "stop" || verb === "watch" || isSkipped(forecast.input.observation, reader.consumer))
    return {};
  const { before, after } = forecast.inputsOf(reader);
  if (verb !== "reload") return fingerprintsOf(after);
  // A reload does not load the inputs that are read only at start.
  const loaded = loadedInputs(forecast, reader);
  for (const [id, { reaction, setting = "" }] of [...before, ...after])
    if (reaction === "reload" && (!reloadsByKey(reader.program) || keys.includes(setting)))
      loaded[id] = fingerprintOf(after, id);
  return loaded;
}

export function firstModuleOf({ modules }: Action): string {
  return must(modules[0], "the module that calls for an action");
}
