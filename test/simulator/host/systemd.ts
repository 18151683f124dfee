// A systemd that knows Requires= and WantedBy=multi-user.target. It shares no code with the planner's model.
import { Failure } from "../../../src/model/diagnostic.ts";
import { absentUnit } from "../../../src/model/unit.ts";
import { reload, start, stop } from "./services.ts";

export const UNIT_FOLDERS = ["/etc/systemd/system", "/usr/lib/systemd/system"];
export const WANTS = "/etc/systemd/system/multi-user.target.wants";

const unitsOf = ({ site }) => Object.keys(site.services).filter((name) => name.endsWith(".service"));
const requiresOf = (world, name) => /^Requires=(.*)/m.exec(world.unitFiles[name] ?? "")?.[1].split(" ") ?? [];

export const isEnabled = ({ disk }, name) => disk.text(`${WANTS}/${name}`) !== undefined;

export function readUnitFiles(world) {
  const textOf = (name) => UNIT_FOLDERS.map((folder) => world.disk.text(`${folder}/${name}`)).find(Boolean);
  world.unitFiles = Object.fromEntries(unitsOf(world).map((name) => [name, textOf(name)]));
}

export function startUnit(world, name, by) {
  if (world.unitFiles[name] === undefined) return false;
  return requiresOf(world, name).every((other) => startUnit(world, other, by)) && start(world, name, by);
}

/** Gives the dependents that were running. */
export function stopUnit(world, name, by, how = "stop", cause = name) {
  const dependents = unitsOf(world)
    .filter((other) => world.services[other].running && requiresOf(world, other).includes(name))
    .flatMap((other) => [other, ...stopUnit(world, other, by, how, cause)]);
  stop(world, name, by, how, cause);
  return dependents;
}

export function restartUnit(world, name, by) {
  if (world.unitFiles[name] === undefined) return false;
  const dependents = stopUnit(world, name, by, "restart");
  if (!startUnit(world, name, by)) return false;
  for (const other of dependents) startUnit(world, other, by);
  return true;
}

function unitOf(world, name) {
  const [text, service] = [world.unitFiles[name], world.services[name]];
  const unit = absentUnit(name);
  if (service?.running) Object.assign(unit, { activeState: "active", subState: "running" });
  if (service?.failed)
    Object.assign(unit, { activeState: "failed", subState: "failed", result: "exit-code" });
  if (service?.running || service?.failed) unit.invocationId = `invocation-${service.run}`;
  if (text === undefined) return unit;
  unit.dependencies.Requires = unit.dependencies.After = requiresOf(world, name);
  return Object.assign(unit, {
    loadState: "loaded",
    canStart: true,
    canReload: text.includes("ExecReload="),
    type: text.includes("Type=notify") ? "notify" : "simple",
    enablement: isEnabled(world, name) ? "enabled" : "disabled",
  });
}

const reloadUnit = (world, name, by) => unitOf(world, name).canReload && reload(world, name, by);

const JOBS = { start: startUnit, stop: stopUnit, restart: restartUnit, reload: reloadUnit };

export function simulatedSystemd(process) {
  const { world } = process;
  const show = async (names) => new Map(names.map((name) => [name, unitOf(world, name)]));
  return {
    show,
    states: async (names) => new Map(names.map((name) => [name, unitOf(world, name).activeState])),
    survey: (names) => show([...unitsOf(world).filter((name) => world.unitFiles[name]), ...names]),
    lastWords: async () => "",
    async daemonReload() {
      process.effect("reload", "systemd");
      readUnitFiles(world);
      process.wait();
    },
    async act(verb, name, timeoutMs) {
      process.effect(verb, name);
      const fault = process.commandFault(name, verb);
      const isDone = fault !== "fails" && fault !== "hangs" && JOBS[verb](world, name, "lightfoot");
      if (fault && fault !== "fails") world.now += timeoutMs;
      process.wait();
      // A simple unit's job succeeds as soon as it has forked.
      const hasForked =
        verb !== "reload" && world.services[name].failed && unitOf(world, name).type === "simple";
      if (fault || !(isDone || hasForked)) throw new Failure("UnitFailed", `the ${verb} of ${name} failed`);
    },
    async resetFailed(names) {
      for (const name of names.filter((each) => world.services[each]?.failed)) {
        process.effect("reset", name);
        world.services[name] = { ...world.services[name], failed: false };
      }
    },
    async reboot() {
      process.effect("reboot", "the machine");
      world.witness.sawDisturbed("machine", "reboot", false);
      world.isRebooting = true;
    },
  };
}
