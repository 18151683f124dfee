// Seeded graphs of real units. Each graph has names of its own, so many can run on one host at once.
import fc from "fast-check";
import type { UnitAction } from "../../../src/model/unit.ts";
import type { Host } from "./host.ts";
import { installUnits, untilIdle } from "./systemd.ts";

export interface GraphUnit {
  name: string;
  /** Its file, by section and key. */
  sections: Record<string, Record<string, string[]>>;
}

export interface UnitGraph {
  seed: number;
  units: GraphUnit[];
  /** Started one by one, to set the scene. They pull in, and push out, others. */
  start: string[];
  /** Then stopped. */
  stop: string[];
  /** The job to try. The subject is a long-running service that can reload, and is stopped only for a start. */
  subject: string;
  action: UnitAction;
}

const SERVICE = { ExecStart: ["/bin/sleep infinity"] };
/** A reload, and a run of a oneshot, leave no trace in systemd. So each writes its unit's name down. */
const RELOADS = "/run/graph-reloads";
const RUNS = "/run/graph-runs";
const RELOADABLE = { ...SERVICE, ExecReload: [`/bin/sh -c "echo %n >>${RELOADS}"`] };

// A choice that is listed twice is twice as likely.
const KINDS = [
  "reloadable",
  "reloadable",
  "reloadable",
  "plain",
  "plain",
  "lasting",
  "oneshot",
  "target",
  "socket",
];
const ACTIONS = ["restart", "restart", "restart", "restart", "stop", "stop", "start", "reload"] as const;
const NEEDS = ["Requires", "Requires", "BindsTo", "BindsTo", "PartOf", "PartOf", "Requisite", "Wants"];
const ODDITIES = [
  ["RefuseManualStart", "yes"],
  ["StopWhenUnneeded", "yes"],
  ["Wants", "missing.service"],
] as const;

/** Gives a whole number from 0 up to, but not including, `sides`. */
type Roll = (sides: number) => number;

const pick = <T>(roll: Roll, choices: readonly T[]) => choices[roll(choices.length)]!;

export function unitGraph(seed: number): UnitGraph {
  const dice = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 200 });
  const roll: Roll = (sides) => dice.pop()! % sides;
  const action = pick(roll, ACTIONS);
  const count = 5 + roll(3);
  const place = action === "start" ? count - 1 - roll(2) : roll(3);
  const units = Array.from({ length: count }, (_, index) =>
    unitsOf(index === place ? "reloadable" : pick(roll, KINDS), `g${seed}-${index}`),
  ).flat();
  const subject = units.find(({ name }) => name === `g${seed}-${place}.service`)!;
  for (const [index, unit] of units.entries()) {
    for (let edges = index === 0 ? 0 : 1 + roll(2); edges > 0; edges--) {
      const isOnSubject = index > units.indexOf(subject) && roll(5) < 2;
      join(roll, action, isOnSubject ? subject : units[roll(index)]!, unit);
    }
    const [key, value] = pick(roll, ODDITIES);
    if (unit !== subject && roll(8) === 0) declare(unit, key, value);
  }
  const others = units.filter((unit) => unit !== subject).map((unit) => unit.name);
  const start = others.filter(() => roll(10) > 0);
  const stop = others.filter(() => roll(16) === 0);
  return { seed, units, start, stop, subject: subject.name, action };
}

/** Units are only ordered after earlier ones: which job systemd drops to break a cycle is left to chance. */
function join(roll: Roll, action: UnitAction, earlier: GraphUnit, later: GraphUnit): void {
  const sort = roll(16);
  if (sort < (action === "reload" ? 10 : 1)) {
    declare(earlier, "PropagatesReloadTo", later.name);
  } else if (sort < 3) {
    if (roll(2) === 0) declare(earlier, "PropagatesStopTo", later.name);
    else declare(later, "StopPropagatedFrom", earlier.name);
  } else if (sort > (action === "start" ? 10 : 14)) {
    if (roll(2) === 0) declare(earlier, "Conflicts", later.name);
    else declare(later, "Conflicts", earlier.name);
  } else {
    declare(later, pick(roll, NEEDS), earlier.name);
    // As a target does with its parts.
    if (roll(8) === 0) declare(earlier, "Wants", later.name);
  }
  declare(later, "After", earlier.name);
}

function declare(unit: GraphUnit, key: string, value: string): void {
  (unit.sections.Unit![key] ??= []).push(value);
}

function unitsOf(kind: string, stem: string): GraphUnit[] {
  const unit = (suffix: string, sections: GraphUnit["sections"]) => ({
    name: `${stem}.${suffix}`,
    sections: { Unit: { DefaultDependencies: ["no"], StartLimitIntervalSec: ["0"] }, ...sections },
  });
  const oneshot = { Type: ["oneshot"], ExecStart: [`/bin/sh -c "echo %n >>${RUNS}"`] };
  if (kind === "target") return [unit("target", {})];
  if (kind === "oneshot") return [unit("service", { Service: oneshot })];
  if (kind === "lasting") return [unit("service", { Service: { ...oneshot, RemainAfterExit: ["yes"] } })];
  const service = unit("service", { Service: kind === "reloadable" ? RELOADABLE : SERVICE });
  if (kind !== "socket") return [service];
  return [unit("socket", { Socket: { ListenStream: [`/run/${stem}.sock`] } }), service];
}

export function unitText({ sections }: GraphUnit): string {
  const lines = Object.entries(sections).flatMap(([section, keys]) => [
    `[${section}]`,
    ...Object.entries(keys).flatMap(([key, values]) => values.map((value) => `${key}=${value}`)),
  ]);
  return `${lines.join("\n")}\n`;
}

/** Writes the units, and brings each graph to the state in which its job is to be tried. */
export async function setScenes(host: Host, graphs: readonly UnitGraph[]): Promise<void> {
  const files = graphs.flatMap(({ units }) => units.map((unit) => [unit.name, unitText(unit)]));
  await installUnits(host, Object.fromEntries(files));
  const subjects = (isToStart: boolean) =>
    graphs.filter(({ action }) => (action === "start") === isToStart).map(({ subject }) => [subject]);
  await inRounds(
    host,
    "start",
    graphs.map(({ start }) => start),
  );
  await inRounds(host, "start", subjects(false));
  await inRounds(
    host,
    "stop",
    graphs.map(({ stop }) => stop),
  );
  await inRounds(host, "stop", subjects(true));
  await host.run(`: >${RELOADS}; : >${RUNS}`);
}

/** Gives the job to each list's first unit, then to each one's second, and so on. A job may fail or be refused. */
export async function inRounds(host: Host, action: UnitAction, lists: readonly string[][]): Promise<void> {
  for (let round = 0; lists.some((list) => round < list.length); round++) {
    await host.attempt(["systemctl", action, "--no-block", ...lists.flatMap((list) => list[round] ?? [])]);
    await untilIdle(host);
  }
}

export interface Sighting {
  /** The InvocationID of each unit that is up. */
  running: Map<string, string>;
  /** Since the scene was set. */
  reloaded: Set<string>;
  ran: Set<string>;
}

/** Looks at the graphs' units, with none of Lightfoot's code. */
export async function sight(host: Host): Promise<Sighting> {
  const shown = await host.run("systemctl show --state=active --property=Id,InvocationID 'g[0-9]*'");
  const pairs = [...shown.matchAll(/^Id=(.+)\nInvocationID=(.+)$/gm)];
  const namesIn = async (path: string) => new Set((await host.read(path)).match(/.+/g));
  return {
    running: new Map(pairs.map(([, name, id]) => [name!, id!])),
    reloaded: await namesIn(RELOADS),
    ran: await namesIn(RUNS),
  };
}
