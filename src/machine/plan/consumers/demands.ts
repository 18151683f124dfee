import type { Reaction } from "../../../model/consumer.ts";
import type { Action } from "../../../model/intent.ts";
import { instanceOfUnit } from "../../../model/observation.ts";
import type { ContainerOperation, Step } from "../../../model/step.ts";
import { listed } from "../../../model/wording.ts";
import { unitFilesOf } from "../../primitives/service/units/files.ts";
import { baselineOf, changedInputs, type ChangedInput } from "./due.ts";
import { looksAt, strength, strongestOf } from "./inputs.ts";
import type { Reader } from "./readers.ts";
import type { Scene } from "./scene.ts";

/** What one module needs done to one consumer. */
export interface Demand {
  module: string;
  verb: Action["verb"];
  reaction: Reaction;
  because: string;
  container?: ContainerOperation;
}

export interface Demands {
  /** The one that covers all the others comes first. */
  demands: Demand[];
  changed: ChangedInput[];
}

/** Each covers those before it. */
const VERBS: Action["verb"][] = ["watch", "reload", "restart", "start", "reboot", "replace", "stop"];

/** `stateSteps` start, stop or replace it. `modules` are those that may go ahead. */
export function demandsOn(
  scene: Scene,
  reader: Reader,
  stateSteps: readonly Step[],
  modules: ReadonlySet<string>,
): Demands {
  const record = scene.input.ledger.consumers.get(reader.target);
  const baseline = baselineOf(reader, record);
  let changed: ChangedInput[] = [];
  if (scene.writes.byPlace.size > 0) {
    const { before, after } = scene.inputsOf(reader);
    changed = changedInputs(reader, baseline ?? {}, before, after, scene.writes);
  }
  const demands = [
    ...stateSteps.map((step) => stateDemand(scene, step)),
    ...inputDemands(scene, reader, changed),
    ...validationDemands(scene, reader),
  ];
  const owed = baseline && record?.owed;
  if (owed) {
    const { reaction, because } = owed;
    const verb = verbFor(scene, reader, reaction);
    for (const module of owed.modules)
      if (modules.has(module)) demands.push({ module, verb, reaction, because });
  }
  const ordered = demands.toSorted(
    (a, b) => VERBS.indexOf(b.verb) - VERBS.indexOf(a.verb) || strength(b.reaction) - strength(a.reaction),
  );
  return { demands: ordered, changed };
}

function stateDemand({ input }: Scene, step: Step): Demand {
  const { id, module, verdict, operation } = step;
  const isReleased = verdict === "giveBack";
  if (operation?.type === "container") {
    const because = isReleased
      ? "it is no longer declared"
      : whyReplace(operation, input.ledger.claims.has(id));
    return { module, verb: "replace", reaction: "recreate", because, container: operation };
  }
  if (operation?.type === "setting") {
    const { type, name } = operation.setting;
    if (type === "command")
      return { module, verb: "restart", reaction: "restart", because: "it is declared" };
    const because = `${name} ${isReleased ? "leaves" : "joins"} the command line`;
    return { module, verb: "reboot", reaction: "reboot", because };
  }
  const running = operation?.type === "run" && operation.running;
  const because = whyBecome(running ? "running" : "stopped", step);
  return { module, verb: running ? "start" : "stop", reaction: "restart", because };
}

function whyReplace({ step, fields }: ContainerOperation, isOurs: boolean): string {
  if (!step.before && !isOurs) return "it is declared";
  return fields.length > 0 ? `${listed(fields)} changed` : "its declaration changed";
}

function whyBecome(state: "running" | "stopped", { verdict, down }: Step): string {
  if (verdict === "giveBack") return `it was ${state} before it was declared`;
  return down ? "it is down" : `it is declared ${state}`;
}

function inputDemands(scene: Scene, reader: Reader, changed: readonly ChangedInput[]): Demand[] {
  const modules = new Set(changed.flatMap(({ steps }) => steps.map(({ module }) => module)));
  return [...modules].map((module): Demand => {
    const own = changed.filter(({ steps }) => steps.some((step) => step.module === module));
    const reaction = strongestOf(own.map((each) => each.reaction));
    const verb = verbFor(scene, reader, reaction);
    const reasons = own.filter((each) => each.reaction === reaction);
    const because = verb === "stop" ? "its unit file is removed" : reasonOf(reasons, reader);
    const fallback = verb === "restart" && reaction === "reload" ? ", and it cannot reload" : "";
    return { module, verb, reaction, because: because + fallback };
  });
}

/** A read with `onChange: none` spares a known program its reload, but not the check of its files. */
function validationDemands({ writes, after }: Scene, reader: Reader): Demand[] {
  const { consumer, program } = reader;
  if (!program?.validate || !consumer.reads.some(({ onChange }) => onChange === "none")) return [];
  const asKnown = { ...reader, consumer: { ...consumer, reads: [] }, former: [] };
  return [...writes.byPlace]
    .flatMap(([place, steps]) => (looksAt(asKnown, after, place) ? steps : []))
    .map(({ module }) => ({ module, verb: "watch", reaction: "none", because: "its files changed" }));
}

/** The mildest action that works. */
export function verbFor(scene: Scene, reader: Reader, reaction: Reaction): Action["verb"] {
  const { consumer, instance, program } = reader;
  if (reaction === "reboot") return "reboot";
  if (instance === undefined || reaction === "none") return "watch";
  if (consumer.type === "unit") {
    const { fragment, masked } = unitFilesOf(scene.after, consumer.name);
    // A mask stops nothing, and forbids a restart.
    if (masked) return "watch";
    if (!fragment && unitFilesOf(scene.writes.before, consumer.name).fragment) return "stop";
    if (hasNoUnitFile(scene, reader)) return "watch";
  }
  if (reaction !== "reload") return "restart";
  if (consumer.type === "commands") return consumer.commands?.reload ? "reload" : "restart";
  const unit = consumer.type === "unit" ? scene.running()?.units.get(consumer.name) : undefined;
  if (program?.reloadFailsUnder?.some((name) => instanceOfUnit(scene.running()?.units.get(name))))
    return "restart";
  return unit?.canReload === false && !program?.reload ? "restart" : "reload";
}

/** A unit can outlive its file, and then cannot be restarted. */
export function hasNoUnitFile({ after }: Scene, { unit }: Reader): boolean {
  return unit?.loadState === "not-found" && !unitFilesOf(after, unit.name).fragment;
}

function reasonOf(changed: readonly ChangedInput[], { program }: Reader): string {
  const [first] = changed;
  const labels = listed(changed.map(({ input }) => input.label));
  if (
    program &&
    changed.every(({ input }) => input.source === "program" && input.key && input.reaction === "restart")
  ) {
    return `${labels} ${changed.length > 1 ? "are" : "is"} read only at start`;
  }
  const path = first?.input.paths[0];
  const inOneFile = changed.every(({ input }) => input.key && input.paths[0] === path);
  return inOneFile ? `${labels} changed in ${path}` : `${labels} changed`;
}
