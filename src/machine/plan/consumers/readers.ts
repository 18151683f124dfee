import type { Program } from "#config/programs/program.ts";
import { addressOf, hasType, nameIn, type Target } from "#model/address.ts";
import { targetOf, type Consumer, type Read } from "#model/consumer.ts";
import { followed, type Disk } from "#model/disk.ts";
import type { Evidence } from "#model/disruption.ts";
import { recordAt } from "#model/ledger.ts";
import type { Answers } from "#model/program.ts";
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
import { filesMatching } from "../../primitives/service/units/environment.ts";
import { unitFilesOf, unitNamedBy } from "../../primitives/service/units/files.ts";
import { dropInNamesOf, ownNameOf } from "../../primitives/service/units/names.ts";
import { isSkipped } from "../skipped.ts";
import { programBehind, programsConcerned } from "./programs.ts";

/** Stands in for the instance of something that we cannot ask about, and so assume to be running. */
const ASSUMED = "assumed";

export interface Discovered extends Evidence {
  onChange: "reload" | "restart";
}

/** A consumer, with what the machine and the ledger tell of it. */
export interface Reader {
  target: Target;
  consumer: Consumer;
  /** Reads that are no longer declared. They count only for what is being given back. */
  former: Read[];
  /** The files that it seems to read, of which nobody has told. */
  discovered?: Discovered[];
  program?: Program;
  answers?: Answers;
  /** A module declares it or the unit that it is part of, or did until this plan. */
  isDeclared?: boolean;
  unit?: Unit;
  /** A oneshot job counts as not running, even during a run. */
  isJob?: boolean;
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
  for (const consumer of unexpanded(input)) add(consumer);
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
  const declared = new Map(
    [...consumers].filter(
      ([target, { consumer }]) => consumer.modules.length > 0 || ledger.consumers.get(target)?.declared,
    ),
  );
  const programs = programsConcerned(input, places, after, supervised);
  const found = [
    ...programs.flatMap(({ unit }) => unit ?? []),
    ...unitsDefinedBy(observation, places, after),
    ...servicesLeftDown(ledger),
  ];
  for (const name of found) if (!supervised.has(name)) add(undeclared(name));
  const readers = [...consumers].map(([target, each]): Reader => {
    const state = stateOf(input, each.consumer, after);
    // As with Debian's postgresql.service, which stands for all of its clusters.
    const wholes = (state.program ? (state.unit?.dependencies.PartOf ?? []) : []).flatMap(
      (name) => declared.get(addressOf("service", name)) ?? [],
    );
    const spared = wholes.flatMap(({ consumer }) =>
      consumer.reads.filter(({ onChange }) => onChange === "none"),
    );
    return {
      target,
      ...each,
      ...(spared.length > 0 && {
        consumer: { ...each.consumer, reads: [...each.consumer.reads, ...spared] },
      }),
      ...state,
      answers: observation.answers?.get(target),
      isDeclared: declared.has(target) || wholes.length > 0,
      knownInstance: isSkipped(observation, each.consumer) ? undefined : state.instance,
    };
  });
  return [...readers, ...programs.flatMap(({ unit, program }) => (unit ? [] : readerWithNoUnit(program)))];
}

/** A module whose loop or condition is blocked cannot say all that it runs, and what it ran still reads its files. */
function unexpanded({ revision, ledger }: Known): Consumer[] {
  const blocked = new Set(
    revision.modules.flatMap(({ name, blocked, expansion }) => (blocked && expansion ? name : [])),
  );
  if (blocked.size === 0) return [];
  const current = new Map(revision.consumers.map((consumer) => [targetOf(consumer), consumer]));
  const beyond = <T>(all: T[], known: T[] = []): T[] =>
    all.filter((one) => !known.some((each) => sameValue(each, one)));
  return [...ledger.consumers].flatMap(([target, { declared }]) => {
    const modules = declared?.modules.filter((name) => blocked.has(name)) ?? [];
    if (!declared || modules.length === 0) return [];
    const { reads, validate, health } = current.get(target) ?? {};
    return {
      ...declared,
      modules,
      reads: beyond(declared.reads, reads),
      validate: beyond(declared.validate, validate),
      health: beyond(declared.health, health),
    };
  });
}

/** It reads its files at each use, so it counts as a service that is not running, whose files are only validated. */
function readerWithNoUnit(program: Program): Reader {
  const consumer: Consumer = { ...undeclared(program.name), type: "commands" };
  return {
    target: targetOf(consumer),
    consumer,
    former: [],
    program,
    instance: undefined,
    knownInstance: undefined,
  };
}

/** A unit that no module names. */
export function undeclaredReader(input: Known, name: string, after: Disk): Reader {
  const consumer = undeclared(name);
  const state = stateOf(input, consumer, after);
  return { target: targetOf(consumer), consumer, former: [], ...state, knownInstance: state.instance };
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
): Pick<Reader, "instance" | "unit" | "isJob" | "program"> {
  const { live, statuses, checks, disk } = input.observation;
  if (type === "task") {
    // One whose check passes is in effect, as if it had run.
    const [known, checked] = [
      recordAt(input.ledger, "setting", addressOf("command", name)),
      checks?.get(name),
    ];
    const hasRun = (known && !known.skipped) || (checked && "passes" in checked && checked.passes);
    return { instance: hasRun ? RAN : undefined };
  }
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
      program: programBehind(input, name, undefined, after),
    };
  }
  const unit = live.units.get(name);
  // A oneshot job reads its files afresh at its next run, and a restart would only cut this run short.
  // One that loses its file is stopped, so the plan must name it.
  const isJob = unit?.type === "oneshot" && !unit.remainAfterExit && !losesFile(disk, after, name);
  return {
    unit,
    isJob,
    instance: isJob ? undefined : instanceOfUnit(unit),
    program: programBehind(input, name, unit, after),
  };
}

function losesFile(before: Disk, after: Disk, unit: string): boolean {
  return unitFilesOf(before, unit).fragment !== undefined && unitFilesOf(after, unit).fragment === undefined;
}
