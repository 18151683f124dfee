import { hasType, MACHINE, type Target } from "#model/address.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type { Disruption } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import type { Action } from "#model/intent.ts";
import type { Cause } from "#model/plan.ts";
import type { Obstacle } from "#model/reason.ts";
import { altersMachine, type Step } from "#model/step.ts";
import { storageLeftBehind, storageObstacles } from "../../primitives/container/runtime.ts";
import type { PlanInput } from "../../primitives/input.ts";
import type { Demand } from "../../primitives/primitive.ts";
import { guessMarker } from "../discovery/guesses.ts";
import type { ChangedInput } from "./changes.ts";
import { chainCommands, foreseenOf, type Demanded, type Foreseen } from "./declared-writes.ts";
import { actionOf, demandsOn, firstModuleOf, stepDemands } from "./demands.ts";
import { disruptionsOf } from "./disruptions.ts";
import { Forecast } from "./forecast.ts";
import { guardsOf, obstacleTo, pinnedFileWarnings, typeWideWarnings, warningsOf } from "./hazards.ts";
import { addOutputActions } from "./output-readers.ts";
import { scriptedActions } from "./package-scripts.ts";
import type { Reader } from "./readers.ts";
import { awaitedBy, recheckCommands, rerunSteps, runnableTasks } from "./tasks.ts";

/** What some modules' steps do to the things that are running. */
export interface Effects {
  forecast: Forecast;
  steps: Step[];
  actions: Action[];
  /** What the scripts of packages may do. */
  scripted: Action[];
  /** What the readers of commands' `writes` may need afterwards. */
  foreseen: Foreseen[];
  reruns: Step[];
  /** By module: what its own changes would disturb. */
  disruptions: Map<string, Disruption[]>;
  causes: Map<Target, Cause[]>;
  obstacles: Map<string, Obstacle>;
  warnings: Diagnostic[];
}

/** `steps` are all the steps. Only those of `modules` are taken. */
export function effectsOf(input: PlanInput, steps: readonly Step[], modules: ReadonlySet<string>): Effects {
  const own = steps
    .filter(({ module }) => modules.has(module))
    .map((step) => sparingOthers(step, input, modules));
  const forecast = new Forecast(input, own);
  const effects: Effects = {
    forecast,
    steps: own,
    actions: [],
    scripted: [],
    foreseen: [],
    reruns: [],
    disruptions: new Map(),
    causes: new Map(),
    obstacles: new Map(),
    warnings: [...pinnedFileWarnings(forecast), ...typeWideWarnings(forecast)],
  };
  const taken = new Set(forecast.steps.filter(({ verdict }) => verdict === "drift").map(({ id }) => id));
  const drifted = steps.filter(({ id, verdict }) => verdict === "drift" && !taken.has(id));
  const demanded = addActions(effects, modules, drifted);
  addScripted(effects, drifted);
  effects.foreseen = foreseenOf(forecast, effects.actions);
  addOutputActions(effects, demanded, drifted);
  for (const { modules: writers, disruptions } of effects.foreseen)
    for (const module of writers) attribute(effects, module, disruptions, undefined);
  for (const [module, obstacle] of storageObstacles(effects.actions))
    attribute(effects, module, [], obstacle);
  effects.reruns = rerunSteps(effects.actions, own, input);
  return effects;
}

function addActions(effects: Effects, modules: ReadonlySet<string>, drifted: readonly Step[]): Demanded[] {
  const { forecast, steps } = effects;
  const direct = groupBy(stepDemands(forecast), ({ target }) => target);
  const demanded = runnableTasks(forecast, modules).map((reader): Demanded => ({
    reader,
    ...demandsOn(forecast, reader, direct.get(reader.target) ?? [], modules),
  }));
  recheckCommands(forecast, demanded);
  chainCommands(forecast, demanded);
  const restarting = new Set(
    demanded
      .filter(({ demands }) => demands[0]?.verb === "restart" || demands[0]?.verb === "replace")
      .map(({ reader }) => reader.target),
  );
  const replaced = new Map(
    demanded.flatMap(({ reader, demands: [lead] }) =>
      lead?.verb === "replace" ? [[reader.target, disruptionsOf(forecast, reader, lead)[0]] as const] : [],
    ),
  );
  // A service that restarts for its own change is not also listed as collateral.
  const disturbed = (reader: Reader, demand: Demand): Disruption[] =>
    disruptionsOf(forecast, reader, demand).map((each) => {
      if (each.action === "restart" && restarting.has(each.target)) return { ...each, collateral: false };
      return (reader.consumer.type === "container" && replaced.get(each.target)) || each;
    });

  for (const { reader, demands, changed, ifWritten, isRecheck } of demanded) {
    const [lead] = demands;
    if (lead === undefined) continue;
    const action = actionOf(forecast, reader, lead, { demands, changed }, disturbed(reader, lead));
    if (lead.verb !== "stop" && lead.verb !== "watch" && !action.skipped)
      action.guards = guardsOf(forecast, reader, steps);
    const marked = guessMarker(forecast, reader, changed, direct.get(reader.target) ?? [], modules);
    effects.actions.push({
      ...action,
      ifWritten,
      isRecheck,
      awaits: awaitedBy(forecast, reader),
      disruptions: marked(action.disruptions, action.modules),
    });
    addCauses(effects, action, direct.get(reader.target)?.map(({ step }) => step) ?? [], changed);
    effects.warnings.push(...warningsOf(forecast, reader, action, changed));

    const obstacle = obstacleTo(forecast, reader, action, drifted);
    const isStopped = forecast.input.observation.live && reader.instance === undefined;
    const hidden = isStopped ? storageLeftBehind(reader.target, forecast.writes.before, forecast.after) : [];
    for (const [module, [demand = lead]] of groupBy(demands, (each) => each.module)) {
      const isMoot = lead.verb === "stop" && demand.verb !== "stop";
      const own = demand === lead ? action.disruptions : isMoot ? [] : disturbed(reader, demand);
      attribute(
        effects,
        module,
        [...marked(own, [module]), ...hidden],
        demand.verb === lead.verb ? obstacle : undefined,
      );
    }
  }
  return demanded;
}

/** Attributes the disruptions to the module. Only its first obstacle is reported. */
function attribute(
  { disruptions, obstacles }: Effects,
  module: string,
  own: readonly Disruption[],
  obstacle: Obstacle | undefined,
): void {
  disruptions.set(module, [...(disruptions.get(module) ?? []), ...own]);
  if (obstacle && !obstacles.has(module)) obstacles.set(module, obstacle);
}

function addCauses(
  { causes }: Effects,
  action: Action,
  direct: readonly Step[],
  changed: readonly ChangedInput[] = [],
): void {
  const target = action.verb === "reboot" ? MACHINE : action.target;
  causes.set(target, [
    ...(causes.get(target) ?? []),
    ...direct.map((step) => ({ step, reaction: action.reaction })),
    ...changed.flatMap(({ steps, reaction }) =>
      reaction === "none" ? [] : steps.map((step) => ({ step, reaction })),
    ),
  ]);
}

/** A service that a package restarts gets its declared checks, unless a later action on it will run them. */
function addScripted(effects: Effects, drifted: readonly Step[]): void {
  const { forecast, actions } = effects;
  for (const action of scriptedActions(effects.steps, () => forecast.running())) {
    const module = firstModuleOf(action);
    const reader = forecast.readers.find(({ target }) => target === action.target);
    const isLast = reader && !actions.some(({ target }) => target === action.target);
    effects.scripted.push(isLast ? { ...action, consumer: reader.consumer } : action);

    const packages = effects.steps.filter(
      (step) => step.module === module && hasType(step.resource, "package"),
    );
    addCauses(effects, action, packages.filter(altersMachine));
    const obstacle = reader && obstacleTo(forecast, reader, action, drifted);
    attribute(
      effects,
      module,
      action.disruptions,
      obstacle?.reason === "CannotRestart" ? undefined : obstacle,
    );
  }
}

/** A resource that several modules own is given back only when all of them can go ahead. */
function sparingOthers(step: Step, { ledger }: PlanInput, modules: ReadonlySet<string>): Step {
  if (step.record ?? step.heirs) return step;
  const heirs = ledger.claims.get(step.id)?.owners.filter((owner) => !modules.has(owner)) ?? [];
  return heirs.length === 0
    ? step
    : { id: step.id, resource: step.resource, module: step.module, verdict: "leave", heirs };
}
