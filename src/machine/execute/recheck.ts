// The last look before something is disturbed: the plan may be minutes old, or from before a crash.
import { showUnit, systemOf } from "../primitives/service/driver/controls.ts";
import { readNode } from "../primitives/path/driver/disk.ts";
import { surveyLive } from "../observe/live.ts";
import { Failure, unlessFailure } from "../../model/diagnostic.ts";
import type { Disruption } from "../../model/disruption.ts";
import { actionsOfIntent, type Action, type Restorable } from "../../model/intent.ts";
import type { ClaimRecord } from "../../model/ledger.ts";
import { bytesOf, sameSubstance, stampOf } from "../../model/node.ts";
import type { UnitAction } from "../../model/unit.ts";
import { listed } from "../../model/wording.ts";
import {
  collateralOf,
  collateralOfReboot,
  fateOfDocker,
  pulledInBy,
  type Running,
} from "../plan/consumers/blast.ts";
import { restorable } from "../primitives/container/blast.ts";
import { guestDisruptions, guestsOf } from "../primitives/container/guests.ts";
import { openFile, partStamp } from "../primitives/disk/shared-edit.ts";
import { nameOfTarget } from "../primitives/step-names.ts";
import { isSocket } from "../primitives/service/units/sockets.ts";
import { Stale, type Run } from "./run.ts";

/** A survey takes a good part of a second, so many restarts in a row share one. */
const SURVEY_LIFE_MS = 1000;

export interface Blast {
  collateral: Disruption[];
  restore: Restorable;
}

export const NO_BLAST: Blast = { collateral: [], restore: { units: [], containers: [] } };

/** What else the job would disturb now. */
export async function blastNow(run: Run, action: Action, verb: UnitAction | "reboot"): Promise<Blast> {
  const { consumer, target, movesStorage } = action;
  if (consumer.type === "container" && verb !== "reload" && verb !== "reboot")
    return guestsNow(run, action, verb === "stop" ? verb : "restart");
  if (consumer.type !== "unit" && verb !== "reboot") return NO_BLAST;
  const { clock } = run.host;
  if (run.survey === undefined || clock.now() - run.survey.at > SURVEY_LIFE_MS) {
    const actions = actionsOfIntent(run.intent);
    const units = actions.flatMap((each) => (each.consumer.type === "unit" ? each.consumer.name : []));
    const live = await surveyLive(
      systemOf(run.host),
      { units, containers: [], made: new Set() },
      { withDocker: actions.some(reachesDocker) },
    );
    run.survey = { live, at: clock.now() };
  }
  const { live } = run.survey;
  if (live.systemdTrouble) throw new Failure("SystemdUnavailable", live.systemdTrouble.message);
  const running: Running = { ...live, liveRestore: live.daemon?.liveRestore === true && !movesStorage };
  // With live-restore they would run on, holding their ports, where no command can reach them.
  const isOrphaning = movesStorage && verb !== "reboot" && live.daemon?.liveRestore;
  const collateral =
    verb === "reboot" ? collateralOfReboot(running) : collateralOf(running, consumer.name, verb);
  const stopsDocker =
    verb === "reboot" || fateOfDocker([{ target, action: verb }, ...collateral]) !== undefined;
  if (stopsDocker && live.dockerTrouble?.absent === false)
    throw new Failure("DockerUnavailable", live.dockerTrouble.message);
  const units = collateral.filter((each) => each.action !== "reload" && each.target.startsWith("service:"));
  return {
    collateral,
    restore: {
      units: units.map((each) => each.target.slice("service:".length)),
      containers: stopsDocker ? restorable(live.containers) : [],
      stopFirst: isOrphaning ? live.containers.flatMap((each) => (each.running ? each.id : [])) : undefined,
    },
  };
}

async function guestsNow(
  run: Run,
  { consumer, container }: Action,
  verb: "restart" | "stop",
): Promise<Blast> {
  if (container && !container.before) return NO_BLAST;
  const containers = await systemOf(run.host).docker.containers();
  const guests = guestsOf(consumer.name, containers, container?.spec ? "recreate" : verb);
  // If a stopped container then failed to start, guests that were stopped for it could not start either.
  const early = containers.some(({ name, running }) => name === consumer.name && running) ? guests : [];
  const idsOf = (some: typeof guests): string[] => some.map((guest) => guest.container.id);
  return {
    collateral: guestDisruptions(guests),
    restore: {
      units: [],
      containers: idsOf(guests),
      // A stop would delete one that was run with --rm, and a restart afterwards does not.
      stopFirst: idsOf(early.filter((guest) => guest.isLost || !guest.container.autoRemove)),
      lost: idsOf(guests.filter(({ isLost }) => isLost)),
    },
  };
}

function reachesDocker({ verb, disruptions }: Action): boolean {
  return verb === "reboot" || fateOfDocker(disruptions) !== undefined;
}

/** What would be disturbed although the plan did not name it. What we started ourselves was not running then. */
export function unplannedStops({ intent }: Run, { collateral }: Blast): string[] {
  const actions = actionsOfIntent(intent);
  const ours = new Set(
    actions.filter(({ verb }) => verb === "start" || verb === "replace").map(({ target }) => target),
  );
  const named = actions.flatMap(({ disruptions }) => disruptions);
  const isNamed = ({ target, action }: Disruption): boolean =>
    ours.has(target) ||
    named.some((each) => each.target === target && (action === "reload" || each.action !== "reload"));
  return collateral.filter((each) => !isNamed(each)).map(({ target }) => target);
}

/** The blast of a job that must be planned again if it would stop more than the plan named. */
export async function blastAsPlanned(run: Run, action: Action, verb: UnitAction): Promise<Blast> {
  const blast = await blastNow(run, action, verb);
  const surprises = unplannedStops(run, blast);
  if (surprises.length === 0) return blast;
  throw new Stale(`to ${verb} ${nameOfTarget(action)} would now also stop ${listed(surprises)}`);
}

/** Why an undo spares it. `others` are named as in a sentence. */
export function leftRunning(action: Action, verb: UnitAction, others: readonly string[]): Failure {
  const message = `${nameOfTarget(action)} is left running, since to ${verb} it would now also stop ${listed(others)}`;
  return new Failure("LeftRunning", message);
}

/** What others, or a boot, have started since we started a unit, and would stop with it. What it pulls in is ours. */
export async function startedOnTopOf(run: Run, action: Action): Promise<string[]> {
  run.survey = undefined;
  const others = unplannedStops(run, await blastNow(run, action, "stop"));
  if (others.length === 0) return [];
  const unit = action.consumer.type === "unit" ? await showUnit(run.host, action.consumer.name) : undefined;
  const pulled = unit ? pulledInBy(unit) : [];
  return others.map((target) => nameOfTarget({ target })).filter((other) => !pulled.includes(other));
}

/**
 * The action cannot be taken as planned. If its group has disturbed nothing yet, the writes are taken back: a restart
 * that is only owed would have no old files to go back to.
 */
export function refuseIfUntouched(run: Run, action: Action): void {
  const actions = run.intent.stages.flat().find((group) => group.actions.includes(action))?.actions ?? [];
  if (!actions.some(({ target }) => run.progressOn(target, false).begun))
    throw new Stale(
      `what the ${action.verb} of ${nameOfTarget(action)} would stop or load has changed since the plan`,
    );
}

/** Whether someone has changed one of our claims among the consumer's inputs. */
export function hasDriftedInput(run: Run, { guards }: Action): boolean {
  if (guards.length === 0) return false;
  const guarded = new Set(guards);
  const steps = run.intent.stages.flat().flatMap((group) => group.steps.filter(({ id }) => guarded.has(id)));
  const planned = new Map(steps.map(({ id, record }) => [id, record]));
  run.host.files.refresh();
  return guards.some(
    (id) =>
      ![planned.get(id), run.ledger.claims.get(id)?.record].some(
        (record) => record && isAsRecorded(run, record),
      ),
  );
}

function isAsRecorded({ host, fingerprint }: Run, record: ClaimRecord): boolean {
  if (record.primitive !== "path" && record.primitive !== "part") return true;
  const node = readNode(host.files, record.path);
  if (record.primitive === "path") return sameSubstance(stampOf(node, fingerprint), record.wrote);
  const { path, format, part, wrote } = record;
  return (
    unlessFailure(() => partStamp(openFile(path, format, bytesOf(node)).read(part), fingerprint)) === wrote
  );
}

/** What a connection to our new socket may have started, as a health check's does. It holds the new ports. */
export async function activatedBy(run: Run, action: Action): Promise<string[]> {
  if (!isSocket(action.target) || !run.progressOn(action.target, false).begun) return [];
  return (await showUnit(run.host, action.consumer.name))?.dependencies.Triggers ?? [];
}
