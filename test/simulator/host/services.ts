// The programs that run on the simulated machine. Each remembers what it loaded, which no real one would tell.
import { childOf } from "../../../src/model/paths.ts";

export const STOPPED = { running: false, failed: false, run: 0, loaded: [], downBy: "nobody" };

/**
 * What the input holds now, by name: each file of a folder that a glob would find, or under the name "", a file or
 * a key of a JSON file.
 */
export function valuesOf(disk, { path, key }) {
  const inode = disk.at(path, true);
  if (key) return { "": String(keysIn(inode?.bytes ?? "{}")?.[key[0]]?.[key[1]]) };
  if (!inode?.entries) return inode ? { "": inode.bytes } : {};
  const names = [...inode.entries.keys()].filter((name) => !name.startsWith("."));
  return Object.fromEntries(names.map((name) => [name, disk.text(childOf(path, name)) ?? ""]));
}

/** The names at which two readings of an input differ. */
export const differing = (a, b) => Object.keys({ ...a, ...b }).filter((name) => a[name] !== b[name]);

export function keysIn(json) {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** By position among the service's inputs. A unit's own file counts as systemd last read it. */
function readAll(world, name) {
  return world.site.services[name].inputs.map((input) =>
    input.isUnitFile ? { "": world.unitFiles[name] ?? "" } : valuesOf(world.disk, input),
  );
}

/** Of these, only "invalid" is one that a validator finds. */
const isDeadly = (values) => hasFlaw(values, "fatal") || hasFlaw(values, "invalid");

function hasFlaw(values, flaw) {
  return values.flatMap(Object.values).some((value) => value.includes(flaw));
}

/** False where it dies of what it read. `by` is "lightfoot", "others" or "boot". */
export function start(world, name, by) {
  if (world.services[name].running) return true;
  const loaded = readAll(world, name);
  const dies = isDeadly(loaded);
  const downBy = dies ? "its configuration" : undefined;
  world.services[name] = { running: !dies, failed: dies, run: ++world.serial, loaded, downBy, startedBy: by };
  world.witness.sawStarted(name, by, dies);
  world.witness.sawLoaded(world, name, by, () => true);
  return !dies;
}

/** `how` is the job that stops it, and `cause` the service that the job was for. */
export function stop(world, name, by, how = "stop", cause = name) {
  const service = world.services[name];
  if (service.running && by === "lightfoot") world.witness.sawDisturbed(name, how, cause !== name);
  if (by === "others" && how === "stop") world.witness.sawStoppedByOthers(name);
  const downBy = by === "lightfoot" && how !== "stop" ? "a restart" : by;
  if (service.running || how === "stop") world.services[name] = { ...service, running: false, downBy };
}

/** It refuses what would kill it, and keeps all that it reads only at start. */
export function reload(world, name, by) {
  const service = world.services[name];
  const { inputs } = world.site.services[name];
  const loaded = readAll(world, name).map((value, index) =>
    inputs[index].reloads ? value : service.loaded[index],
  );
  if (!service.running || isDeadly(loaded)) return false;
  if (by === "lightfoot") world.witness.sawDisturbed(name, "reload", false);
  world.services[name] = { ...service, loaded };
  world.witness.sawLoaded(world, name, by, (input) => input.reloads);
  return true;
}

export function isHealthy(world, name) {
  const { running, loaded } = world.services[name];
  return running && !hasFlaw(loaded, "unhealthy");
}

export function isValid(world, name) {
  return !hasFlaw(readAll(world, name), "invalid");
}
