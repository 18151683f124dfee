import { programOf, PROGRAMS } from "#config/programs/index.ts";
import type { Program } from "#config/programs/program.ts";
import { addressOf, hasType, nameIn, type Target } from "#model/address.ts";
import { targetOf, type Consumer, type Read } from "#model/consumer.ts";
import { followed, typeAt, type Disk } from "#model/disk.ts";
import { isWithin } from "#model/paths.ts";
import { containerId, runId } from "#model/step.ts";
import { isRunning, isTemplate, type Unit } from "#model/unit.ts";
import { sameValue } from "#model/value.ts";
import { canSeeContainers } from "../../primitives/container/runtime.ts";
import {
  instanceOfCommands,
  instanceOfContainer,
  instanceOfUnit,
  RAN,
  type Observation,
  type PlanInput,
} from "../../primitives/input.ts";
import { servicesLeftDown } from "../../primitives/left-down.ts";
import { commandLineOf } from "../../primitives/service/units/command-line.ts";
import { filesMatching } from "../../primitives/service/units/environment.ts";
import { unitFilesOf, unitNamedBy } from "../../primitives/service/units/files.ts";
import { dropInNamesOf, ownNameOf } from "../../primitives/service/units/names.ts";
import { isSkipped } from "../skipped.ts";

/** Stands in for the instance of something that we cannot ask about, and so assume to be running. */
const ASSUMED = "assumed";

/** A consumer, with what the machine and the ledger tell of it. */
export interface Reader {
  target: Target;
  consumer: Consumer;
  /** Reads that are no longer declared. They count only for what is being given back. */
  former: Read[];
  program?: Program;
  unit?: Unit;
  /** Undefined where it is not running. */
  instance: string | undefined;
  /** The instance that the ledger may note. Under `--root`, that of a unit or a container is only a guess. */
  knownInstance: string | undefined;
}

type Known = Pick<PlanInput, "revision" | "ledger" | "observation">;

/** Every consumer that is or was declared, and each that the machine shows to read one of the places. */
export function readersOf(input: Known, places: ReadonlySet<string>, after: Disk): Reader[] {
  const { revision, ledger, observation } = input;
  const consumers = new Map<Target, { consumer: Consumer; former: Read[] }>();
  const add = (given: Consumer, former: Read[] = []): void => {
    const consumer = withOwnName(given, observation);
    const known = consumers.get(targetOf(consumer));
    if (known === undefined) consumers.set(targetOf(consumer), { consumer, former });
    else {
      known.consumer = merged(known.consumer, consumer);
      known.former = [...known.former, ...former].filter(
        (read) => !known.consumer.reads.some((each) => sameValue(each, read)),
      );
    }
  };
  for (const consumer of revision.consumers) add(consumer);
  for (const [target, { declared, owed }] of ledger.consumers) {
    // Its validators and health checks are dropped, since they were written for the old configuration.
    if (declared) add({ ...declared, modules: [], reads: [], validate: [], health: [] }, declared.reads);
    else if (owed && hasType(target, "service")) add(undeclared(nameIn(target)));
  }
  const supervised = new Set(
    [...consumers.values()].flatMap(({ consumer }) =>
      consumer.type === "commands" ? [consumer.name, `${consumer.name}.service`] : [],
    ),
  );
  const found = [
    ...programUnits(input, places, after, supervised),
    ...unitsDefinedBy(observation, places, after),
    ...servicesLeftDown(ledger),
  ];
  for (const name of found) if (!supervised.has(name)) add(undeclared(name));
  return [...consumers].map(([target, each]) => {
    const state = stateOf(input, each.consumer, after);
    return {
      target,
      ...each,
      ...state,
      knownInstance: isSkipped(observation, each.consumer) ? undefined : state.instance,
    };
  });
}

export function undeclared(name: string): Consumer {
  return { type: "unit", name, modules: [], reads: [], validate: [], health: [], sensitive: false };
}

/** Resolves an alias, so that a unit with two names is restarted only once. */
function withOwnName(consumer: Consumer, { live }: Observation): Consumer {
  const name = consumer.type === "unit" ? live?.units.get(consumer.name)?.name : undefined;
  return name === undefined || name === consumer.name ? consumer : { ...consumer, name };
}

function merged(a: Consumer, b: Consumer): Consumer {
  if (b.modules.length === 0) return a;
  return {
    ...a,
    modules: [...new Set([...a.modules, ...b.modules])],
    reads: [...a.reads, ...b.reads],
    validate: [...a.validate, ...b.validate],
    health: [...a.health, ...b.health],
    sensitive: a.sensitive || b.sensitive,
  };
}

/**
 * The units of known programs that may read the places. A stopped program counts only if one of its own paths is
 * written, so that the file is validated. If systemd cannot be asked, that rule holds for every program.
 */
function programUnits(
  input: Known,
  places: ReadonlySet<string>,
  after: Disk,
  supervised: Set<string>,
): string[] {
  const { live, disk } = input.observation;
  const isTouched = ({ path }: Read): boolean => {
    const reached = followed(after, path);
    return [...places].some((place) => isWithin(place, reached) || isWithin(place, path));
  };
  // Such a path may be read by another copy of the program, as in a container.
  const isReadElsewhere = ({ path }: Read): boolean =>
    input.revision.consumers.some(
      ({ type, reads }) =>
        (type === "container" || type === "commands") &&
        reads.some((read) => isWithin(read.path, path) || isWithin(path, read.path)),
    );
  return PROGRAMS.flatMap((program) => {
    const { name, units, reads, generator } = program;
    if (places.size === 0 || [name, ...units].some((each) => supervised.has(each))) return [];
    if (!isInstalled(program, disk)) return [];
    if (live && !live.systemdTrouble) {
      const running = units.filter((unit) => instanceOfUnit(live.units.get(unit)) !== undefined);
      if (running.length > 0 || generator || reads.some(isReadElsewhere)) return running;
    }
    if (live?.systemdTrouble?.absent || !reads.some(isTouched)) return [];
    const declared = units.find((unit) => input.revision.consumers.some((each) => each.name === unit));
    return declared ?? units.find((unit) => unitFilesOf(disk, unit).fragment) ?? units.slice(0, 1);
  });
}

/** The running units whose own files change. A drop-in for all services restarts only declared and known ones. */
function unitsDefinedBy({ live, disk }: Observation, places: ReadonlySet<string>, after: Disk): string[] {
  const named = new Set(
    [...places].flatMap((place) => (place.includes("/systemd/") && unitNamedBy(place)) || []),
  );
  if (places.size === 0 || live?.systemdTrouble?.absent) return [];
  if (live === undefined || live.systemdTrouble)
    return [...named]
      .filter((name) => !isTemplate(name) && !/-\.\w+$/.test(name))
      .map((name) => ownNameOf(disk, name));
  const isConcerned = ({ name, aliases, environmentFiles }: Unit): boolean =>
    [name, ...aliases].flatMap(dropInNamesOf).some((each) => named.has(each)) ||
    [disk, after].some((side) =>
      filesMatching(side, environmentFiles).some((path) => places.has(followed(side, path))),
    );
  return [...new Set(live.units.values())]
    .filter((unit) => isRunning(unit) && isConcerned(unit))
    .map(({ name }) => name);
}

function stateOf(
  input: Known,
  { type, name }: Consumer,
  after: Disk,
): Pick<Reader, "instance" | "unit" | "program"> {
  const { live, statuses, disk } = input.observation;
  if (type === "task")
    return { instance: input.ledger.claims.has(addressOf("command", name)) ? RAN : undefined };
  const record = input.ledger.claims.get(type === "container" ? containerId(name) : runId(name))?.record;
  const left = record?.primitive === "run" ? record.running : undefined;
  if (type === "commands")
    return { instance: instanceOfCommands(statuses.get(name) ?? left ?? true, live?.boot) };
  if (type === "container") {
    if (!canSeeContainers(live)) return { instance: record && ASSUMED };
    return { instance: instanceOfContainer(live.containers.find((each) => each.name === name)) };
  }
  if (live === undefined || live.systemdTrouble) {
    const isNew = !unitFilesOf(disk, name).fragment && unitFilesOf(after, name).fragment !== undefined;
    return {
      instance: (left ?? !isNew) ? ASSUMED : undefined,
      program: programBehind(disk, name),
    };
  }
  const unit = live.units.get(name);
  // A oneshot job reads its files afresh at its next run, and a restart would only cut this run short.
  const isJob = unit?.type === "oneshot" && !unit.remainAfterExit;
  return {
    unit,
    instance: isJob ? undefined : instanceOfUnit(unit),
    program:
      programBehind(disk, name) && programOf(name, [commandLineOf(disk, name), ...(unit?.execStart ?? [])]),
  };
}

function programBehind(disk: Disk, unit: string): Program | undefined {
  const program = programOf(unit);
  return program && isInstalled(program, disk) ? program : undefined;
}

function isInstalled({ generator }: Program, disk: Disk): boolean {
  return generator === undefined || typeAt(disk, generator) !== "absent";
}
