// An apt that knows `Depends`, and has dpkg do the work.
import { sawNeeded } from "../oracle/system-witness.ts";
import * as dpkg from "./dpkg.ts";
import { exit, lines, operandsOf, put, write } from "./tool.ts";

/** Until it is there, apt knows only the packages that dpkg has. */
export const LISTS = "/var/lib/apt/lists/packages";
const MARKS = "/var/lib/apt/extended_states";

class Refusal extends Error {}

/** A machine that has apt, and no package but dpkg itself. */
export function provideApt(actor) {
  write(actor, "/usr/bin/apt-get", "");
  write(actor, dpkg.STATUS, JSON.stringify({ dpkg: { status: "installed", version: "1" } }));
  for (const folder of ["dpkg/info", "dpkg/updates", "apt/lists"])
    put(actor, `/var/lib/${folder}`, { type: "directory", mode: 0o755 });
  write(actor, MARKS, "");
}

export const automaticIn = ({ disk }) => disk.text(MARKS).match(/(?<=^Package: ).+/gm) ?? [];

function mark(actor, { automatic = [], manual }) {
  const names = [...automaticIn(actor.world), ...automatic].filter((name) => !manual.includes(name));
  const stanza = (name) => `Package: ${name}\nArchitecture: amd64\nAuto-Installed: 1\n`;
  write(actor, MARKS, lines([...new Set(names)].toSorted().map(stanza)));
}

/** By name: the version to unpack, or nothing for a package that goes. Dependencies come first. */
function resolve(world, operands) {
  const database = dpkg.databaseOf(world);
  const changes = new Map();
  const versionOf = (name) => changes.get(name) ?? (dpkg.isThere(database[name]) && database[name].version);
  const install = (name, asked) => {
    const offered = world.site.repository.filter((each) => each.name === name && world.disk.at(LISTS));
    if (offered.length === 0 && !database[name]) throw new Refusal(`Unable to locate package ${name}`);
    const version = asked ?? offered.at(-1)?.version ?? database[name].version;
    const shipped = offered.find((each) => each.version === version);
    if (shipped === undefined && version === database[name]?.version) return;
    if (shipped === undefined) throw new Refusal(`Version '${version}' for '${name}' was not found`);
    for (const { name: other, least } of dpkg.dependenciesOf(shipped))
      if (!(Number.parseInt(versionOf(other)) >= least)) install(other);
    changes.set(name, version);
  };
  const remove = (name) => {
    for (const [other, entry] of Object.entries(database)) {
      const needs = dpkg.dependenciesOf(dpkg.packageOf(world, other, entry.version) ?? {});
      if (dpkg.isThere(entry) && needs.some((each) => each.name === name)) remove(other);
    }
    if (dpkg.isThere(database[name])) changes.set(name, undefined);
  };
  for (const operand of operands)
    if (operand.endsWith("-")) remove(operand.slice(0, -1));
    else install(...operand.split("="));
  return changes;
}

function simulation(world, changes) {
  const database = dpkg.databaseOf(world);
  const old = (name) => (dpkg.isThere(database[name]) ? ` [${database[name].version}]` : "");
  const pending = dpkg.pendingIn(world).filter((name) => !changes.has(name));
  return lines([
    ...[...changes].map(([name, version]) =>
      version ? `Inst ${name}${old(name)} (${version} lab)` : `Remv ${name}${old(name)}`,
    ),
    ...pending.map((name) => `Conf ${name} (${database[name].version} lab)`),
  ]);
}

function carryOut(actor, changes, named) {
  const { world } = actor;
  const needed = [...changes].flatMap(([name, version]) => (version && !named.includes(name) ? name : []));
  sawNeeded(world, needed);
  actor.effect("mark", named.join());
  mark(actor, {
    automatic: needed.filter((name) => !dpkg.isThere(dpkg.databaseOf(world)[name])),
    // A package that is only installed again keeps its mark.
    manual: named.filter((name) => !dpkg.isThere(dpkg.databaseOf(world)[name])),
  });
  const isDone = dpkg.runDpkg(actor, [
    ...[...changes].map(
      ([name, version]) =>
        () =>
          (version ? dpkg.unpack : dpkg.remove)(actor, name, version),
    ),
    () =>
      dpkg
        .pendingIn(world)
        .map((name) => dpkg.configure(actor, name))
        .every(Boolean),
  ]);
  return isDone ? exit(0) : exit(100, "E: Sub-process /usr/bin/dpkg returned an error code (1)\n");
}

function aptGet(actor, [verb, ...words]) {
  const { world } = actor;
  if (verb === "update") {
    actor.effect("fetch", LISTS);
    write(actor, LISTS, "");
    return exit(0);
  }
  const operands = operandsOf(words);
  if (words.includes("--simulate")) return exit(0, simulation(world, resolve(world, operands)));
  if (dpkg.isLocked(world))
    throw new Refusal("Could not get lock /var/lib/dpkg/lock-frontend. It is held by process 77");
  if (world.disk.at(dpkg.JOURNAL)) throw new Refusal("dpkg was interrupted");
  return carryOut(
    actor,
    resolve(world, operands),
    operands.map((operand) => operand.split("=")[0]),
  );
}

export const APT_TOOLS = {
  ...dpkg.DPKG_TOOLS,
  "apt-get"(actor, words) {
    try {
      return aptGet(actor, words);
    } catch (error) {
      if (error instanceof Refusal) return exit(100, `E: ${error.message}\n`);
      throw error;
    }
  },
  "apt-mark"(actor, words) {
    actor.effect("mark", words.at(-1));
    mark(actor, { manual: operandsOf(words) });
    return exit(0);
  },
};
