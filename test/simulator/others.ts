// What other people and programs do. Each thing that they write bears a mark of its own, for the oracle to follow.
import { meddleWithContainer, recordEdit, runFoundContainers } from "./containers.ts";
import { keysIn, start, stop } from "./host/services.ts";
import { restartUnit, startUnit, stopUnit } from "./host/systemd.ts";
import { file, SPOTS, worldFor } from "./site.ts";
import { furnishSystem } from "./system.ts";

const DAY_MS = 24 * 60 * 60 * 1000;

const UNIT_JOBS = { start: startUnit, stop: stopUnit, restart: restartUnit };
const OTHER_JOBS = {
  start,
  stop,
  restart(world, name, by) {
    stop(world, name, by, "restart");
    start(world, name, by);
  },
};

/** The machine, booted, with the files that a module will find there. */
export function machineAsFound(machine) {
  const world = worldFor(machine);
  for (const { module, spot } of machine.found)
    if (!SPOTS[module][spot].isLate) edit(world, { module, spot, how: "write" });
  for (const path of machine.mounted) if (world.disk.at(path)) world.disk.mount(path);
  // What was written before the first boot is loaded by it, and is no later edit.
  world.witness.excused = {};
  world.startUp();
  for (const [name, { byHand }] of Object.entries(world.site.services))
    if (byHand) startUnit(world, name, "others");
  if (machine.system) furnishSystem(world, machine);
  for (const { module, spot } of machine.found)
    if (SPOTS[module][spot].isByTool) edit(world, { module, spot, how: "write" });
  if (machine.containers) runFoundContainers(world, machine);
  world.witness.sawFirst(world);
  return world;
}

export const OTHERS = {
  edit,
  wait: (world, { days }) => void (world.now += days * DAY_MS),
  service(world, { which, verb }) {
    const names = Object.keys(world.site.services);
    if (world.docker && (names.length === 0 || which % 3 > 0))
      return meddleWithContainer(world, Math.floor(which / 3), verb);
    const name = names[which % names.length];
    if (name === undefined) return;
    // Nobody could tell that a service with no status command had been stopped.
    if (verb === "stop" && world.site.services[name].hasNoStatus) return;
    world.note(`others ${verb} ${name}`);
    (name.endsWith(".service") ? UNIT_JOBS : OTHER_JOBS)[verb](world, name, "others");
  },
};

function edit(world, { module, spot: index, how }) {
  const spot = SPOTS[module][index];
  const there = world.disk.at(spot.path);
  const mark = `theirs-${++world.serial}x`;
  if (spot.applies?.(world) === false) return;
  if (spot.change) {
    world.note(`others change ${spot.path}`);
    return world.witness.watchOthers(world, module, spot, mark, () => spot.change(world, mark, how));
  }
  const node = how === "write" ? written(spot, there, mark) : deleted(spot, there);
  if (node === there) return;
  world.note(`others ${how} ${spot.path}`);
  world.witness.watchOthers(world, module, spot, mark, () => world.disk.put(spot.path, node, ++world.now));
  if (world.docker) recordEdit(world, spot.path);
}

function written({ key, line, isLink }, there, mark) {
  if (key) return withKey(there, key, mark);
  if (line) return file((there?.bytes ?? "") + line(mark));
  return isLink ? { type: "link", bytes: `/srv/${mark}` } : file(`${mark}\n`);
}

function deleted({ key, line }, there) {
  if (key) return there && withKey(there, key, undefined);
  return line || there?.mounted ? there : undefined;
}

/** They leave alone a file that does not parse. */
function withKey(there, [table, name], value) {
  const keys = keysIn(there?.bytes ?? "{}");
  if (keys === undefined) return there;
  return file(`${JSON.stringify({ ...keys, [table]: { ...keys[table], [name]: value } }, null, 2)}\n`);
}
