// The last look before something is disturbed: the plan may be minutes old, or from before a crash.
import { programUsed } from "#config/programs/index.ts";
import { addressOf, namesOfType, type Target } from "#model/address.ts";
import { Failure, unlessFailure } from "#model/diagnostic.ts";
import type { Disruption } from "#model/disruption.ts";
import { possibleActions } from "#model/decided.ts";
import { actionsOfIntent, failureOf, type Action, type Restorable } from "#model/intent.ts";
import { isOfFile, type ClaimRecord } from "#model/ledger.ts";
import { bytesOf, sameSubstance, stampOf } from "#model/node.ts";
import type { UnitAction } from "#model/unit.ts";
import { listed } from "#model/wording.ts";
import { restorable } from "../../container/blast.ts";
import { guestDisruptions, guestsOf } from "../../container/guests.ts";
import { fateOfDocker } from "../../container/runtime.ts";
import { openFile, partStamp } from "../../disk/shared-edit.ts";
import type { Pass } from "../../driver/pass.ts";
import { Stale, type Run } from "../../driver/run.ts";
import { holds } from "../../disk/group-edits.ts";
import type { Operation } from "#model/step.ts";
import type { Job } from "../../inverse.ts";
import { readNode } from "../../path/driver/disk.ts";
import { nameOfTarget } from "../../step-names.ts";
import { collateralOf, collateralOfReboot, pulledInBy, type Running } from "../blast.ts";
import { showUnit, systemOf } from "./controls.ts";
import { surveyLive } from "./live.ts";

/** A survey takes a good part of a second, so many restarts in a row share one. */
const SURVEY_LIFE_MS = 1000;

interface Blast {
  collateral: Disruption[];
  restore: Restorable;
}

const NO_BLAST: Blast = { collateral: [], restore: { units: [], containers: [] } };

/** What else the job would disturb now. */
export async function blastNow(run: Run, action: Action, verb: UnitAction | "reboot"): Promise<Blast> {
  const { consumer, target, movesStorage } = action;
  if (consumer.type === "container" && verb !== "reboot") {
    const blast = await guestsNow(run, action, verb === "stop" ? verb : "restart");
    const { containers } = blast.restore;
    // A reload cuts its guests off only if it dies of it, which the undo then repairs.
    return verb === "reload"
      ? { collateral: [], restore: { units: [], containers, lost: containers } }
      : blast;
  }
  if (consumer.type !== "unit" && verb !== "reboot") return NO_BLAST;
  const { clock } = run.host;
  // These stop all that runs, and so also what we have started since the last survey.
  if (reachesDocker(action)) run.survey = undefined;
  if (run.survey === undefined || clock.now() - run.survey.at > SURVEY_LIFE_MS) {
    const actions = actionsOfIntent(run.intent).flatMap(possibleActions);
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
  // With live-restore they would keep the old bridge, or run on with their ports where no command can reach them.
  const mustStop = movesStorage ?? action.stopsContainers;
  const running: Running = { ...live, liveRestore: live.daemon?.liveRestore === true && !mustStop };
  const stopsFirst = mustStop && verb !== "reboot" && live.daemon?.liveRestore;
  const collateral =
    verb === "reboot" ? collateralOfReboot(running) : collateralOf(running, consumer.name, verb);
  const stopsDocker =
    verb === "reboot" || fateOfDocker([{ target, action: verb }, ...collateral]) !== undefined;
  if (stopsDocker && live.dockerTrouble?.absent === false)
    throw new Failure("DockerUnavailable", live.dockerTrouble.message);
  const stopped = collateral.flatMap((each) => (each.action === "reload" ? [] : each.target));
  return {
    collateral,
    restore: {
      units: namesOfType(stopped, "service"),
      containers: stopsDocker ? restorable(live.containers) : [],
      stopFirst: stopsFirst ? live.containers.flatMap((each) => (each.running ? each.id : [])) : undefined,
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
function unplannedStops({ intent }: Run, { collateral }: Blast): Target[] {
  const actions = actionsOfIntent(intent).flatMap(possibleActions);
  const ours = new Set(
    actions.filter(({ verb }) => verb === "start" || verb === "replace").map(({ target }) => target),
  );
  const named = actions.flatMap(({ disruptions }) => disruptions);
  const isNamed = ({ target, action }: Disruption): boolean =>
    ours.has(target) ||
    named.some((each) => each.target === target && (action === "reload" || each.action !== "reload"));
  return collateral.filter((each) => !isNamed(each)).map(({ target }) => target);
}

/**
 * What the job will take down. It throws if that is more than the plan named, or if the job would load someone's drift.
 * Going forward the group is then undone and planned again, since files that no service has tried must not stay.
 */
export async function approvedBlast(pass: Pass, job: Job, verb: UnitAction | "reboot"): Promise<Restorable> {
  const { run, group, undoing } = pass;
  if (undoing) run.survey = undefined;
  const hasOwnReload = verb === "reload" && programUsed(job.program, job.consumer)?.reload !== undefined;
  const blast = hasOwnReload ? NO_BLAST : await blastNow(run, job, verb);
  const surprises = unplannedStops(run, blast);
  const ours = undoing && surprises.length > 0 ? await startedWith(pass, job) : [];
  const others = surprises.filter((target) => !ours.includes(target));
  const loads = verb !== "start" && verb !== "stop";
  if (others.length === 0 && !(loads && hasDriftedInput(pass, job))) return blast.restore;
  const name = nameOfTarget(job);
  if (undoing && !failureOf(run.events, group)?.stale) {
    const names = listed(others.map((target) => nameOfTarget({ target })));
    const harm = others.length > 0 ? `now also stop ${names}` : "load a file that someone has changed";
    throw new Failure("LeftRunning", `${name} is left running, since to ${verb} it would ${harm}`);
  }
  throw new Stale(
    loads
      ? `what the ${verb} of ${name} would stop or load has changed since the plan`
      : `to ${verb} ${name} would now also stop ${listed(others)}`,
  );
}

/** What a unit pulls in is ours to stop again if we started it, or made it start. */
async function startedWith(pass: Pass, job: Job): Promise<string[]> {
  if (job.consumer.type !== "unit" || (job.verb !== "stop" && !pass.hasTouched(job))) return [];
  const unit = await showUnit(pass.run.host, job.consumer.name);
  return (unit ? pulledInBy(unit) : []).map((name) => addressOf("service", name));
}

/**
 * A boot, or someone's restart, can make a service load our writes before we have checked them, and die of them.
 * For a consumer that is down, this gives what went down with it, or undefined if someone stopped it.
 */
export async function diedWith({ run, isIdle }: Pass, job: Job): Promise<Restorable | undefined> {
  const { consumer, target, disruptions } = job;
  if (isIdle && !run.hasBooted()) return undefined;
  const { type, name } = consumer;
  // A status command cannot tell a death from a stop, but no stop outlasts a boot.
  const hasDied =
    type === "unit"
      ? (await systemOf(run.host).systemd.states([name])).get(name) === "failed"
      : type === "commands" && run.hasBooted();
  const along = disruptions.filter((each) => each.target !== target && each.action === "restart");
  const units = namesOfType(
    along.map((each) => each.target),
    "service",
  );
  return hasDied ? { units, containers: [] } : undefined;
}

/** Whether someone has changed one of our claims among the consumer's inputs. */
export function hasDriftedInput({ run, undoing }: Pass, { guards }: Action): boolean {
  if (guards.length === 0) return false;
  const guarded = new Set(guards);
  const steps = run.intent.stages.flat().flatMap((group) => group.steps.filter(({ id }) => guarded.has(id)));
  const planned = new Map(steps.map((step) => [step.id, step]));
  run.host.files.refresh();
  return guards.some((id) => {
    const step = planned.get(id);
    const records = [step?.record, run.ledger.claims.get(id)?.record];
    const isAsFound = undoing && step?.operation !== undefined && isAsBefore(run, step.operation);
    return !isAsFound && !records.some((record) => record && isAsRecorded(run, record));
  });
}

/** An undo also puts back what was never ours, or what had drifted, and the consumer ran with that. */
function isAsBefore({ host }: Run, operation: Operation): boolean {
  if (operation.type !== "path" && operation.type !== "part") return false;
  const node = readNode(host.files, operation.path);
  return operation.type === "path"
    ? sameSubstance(node, operation.before)
    : holds(bytesOf(node), operation, operation.before);
}

function isAsRecorded({ host, fingerprint }: Run, record: ClaimRecord): boolean {
  if (!isOfFile(record)) return true;
  const node = readNode(host.files, record.path);
  if (record.primitive === "path") return sameSubstance(stampOf(node, fingerprint), record.wrote);
  const { path, format, part, wrote } = record;
  return (
    unlessFailure(() => partStamp(openFile(path, format, bytesOf(node)).read(part), fingerprint)) === wrote
  );
}
