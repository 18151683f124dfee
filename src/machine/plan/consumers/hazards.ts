// What forbids disturbing a consumer.
import type { Disk } from "../../../model/disk.ts";
import type { Action } from "../../../model/intent.ts";
import { placeOf, type Step } from "../../../model/step.ts";
import { typeAt } from "../../primitives/disk/lookups.ts";
import type { Obstacle } from "../../primitives/input.ts";
import { contradictsItself } from "../../primitives/service/units/blast.ts";
import { fateOfDocker } from "./blast.ts";
import { fatalSetting } from "./docker-daemon.ts";
import { coversPart, partOf, type Inputs } from "./due.ts";
import { looksAt, type Input } from "./inputs.ts";
import type { Reader } from "./readers.ts";
import type { Scene } from "./scene.ts";

/** Whether the action makes something that is running load its files again. */
export function loadsInputs({ verb, instance, container }: Action): boolean {
  if (verb === "replace") return instance !== undefined && container?.spec !== undefined;
  return verb === "reload" || verb === "restart" || verb === "reboot";
}

/** `drifted` are the steps whose drift stays as it is. */
export function obstacleTo(
  scene: Scene,
  reader: Reader,
  action: Action,
  drifted: readonly Step[],
): Obstacle | undefined {
  const { live } = scene.input.observation;
  const { consumer, verb } = action;
  const needsDocker =
    consumer.type === "container" ||
    action.program?.name === "docker" ||
    verb === "reboot" ||
    fateOfDocker(action.disruptions);
  // Docker asks systemd for each container's cgroup, so it could stop the old one and hang on the new.
  const needsSystemd =
    consumer.type === "unit" ||
    verb === "reboot" ||
    (consumer.type === "container" && live?.systemdTrouble?.absent === false);
  if (verb !== "watch" && live?.systemdTrouble && needsSystemd) {
    return { reason: "SystemdUnavailable", message: live.systemdTrouble.message };
  }
  // To stop a daemon that does not answer is to stop containers that we cannot name.
  if (verb !== "watch" && needsDocker && live?.dockerTrouble?.absent === false) {
    return { reason: "DockerUnavailable", message: live.dockerTrouble.message };
  }
  const clash =
    action.program?.name === "docker" ? fatalSetting(live, scene.after, action.program.keys) : undefined;
  if (clash || !loadsInputs(action)) return clash;
  const refusal = verb === "restart" && reader.unit ? restartRefusal(scene, consumer.name) : undefined;
  if (refusal)
    return { reason: "CannotRestart", message: `${refusal}; give it reads with onChange: reboot or none` };
  const { before } = scene.inputsOf(reader);
  const drift = drifted.find(
    (step) =>
      inputsAt(before, placeOf(step)).some((input) => coversPart(input, partOf(step))) ||
      isUnlistedInput(scene.writes.before, reader, placeOf(step)),
  );
  if (drift === undefined) return undefined;
  const message = `${consumer.name} would load ${placeOf(drift)}, which has drifted; repair it, or force ${drift.module}`;
  return { reason: "InputDrifted", message };
}

/** By module. A container that is made again while Docker's storage changes would start without its data. */
export function storageObstacles(actions: readonly Action[]): [string, Obstacle][] {
  const move = actions.find(({ movesStorage }) => movesStorage);
  return actions.flatMap(({ container, verb, modules, consumer }) => {
    const needsFormer = container
      ? ((container.spec && container.before) ?? container.original)
      : verb === "start";
    if (!move || consumer.type !== "container" || !needsFormer) return [];
    const message = `container ${consumer.name} and its volumes would be out of Docker's sight once module ${move.modules.join(", ")} has changed its storage; make one of the two changes first`;
    return modules.map((module): [string, Obstacle] => [module, { reason: "StorageChanged", message }]);
  });
}

function restartRefusal(scene: Scene, name: string): string | undefined {
  const units = scene.running()?.units;
  const unit = units?.get(name);
  // One that has outlived its unit file is restarted only as it gets one again.
  if (unit?.canStart === false && unit.loadState !== "not-found")
    return `${name} refuses to be restarted by hand`;
  return units && contradictsItself(units, name, "restart")
    ? `systemd would refuse to restart ${name}, whose dependencies contradict each other`
    : undefined;
}

/** The claims among its inputs, once the steps are taken. */
export function guardsOf(scene: Scene, reader: Reader, steps: readonly Step[]): string[] {
  const used = [...scene.inputsOf(reader).after.values()].filter(({ reaction }) => reaction !== "none");
  const byPlace = new Map<string, Input[]>();
  for (const input of used)
    for (const place of input.places) byPlace.set(place, [...(byPlace.get(place) ?? []), input]);
  const records = new Map([...scene.input.ledger.claims].map(([id, { record }]) => [id, record] as const));
  for (const { id, record, heirs } of steps) {
    if (record) records.set(id, record);
    else if (!heirs) records.delete(id);
  }
  return [...records].flatMap(([id, record]) => {
    if (record.primitive !== "path" && record.primitive !== "part") return [];
    const part = record.primitive === "part" ? record.part : undefined;
    const isInput = byPlace.get(record.path)?.some((input) => coversPart(input, part));
    return isInput || isUnlistedInput(scene.after, reader, record.path) ? [id] : [];
  });
}

/** Inputs are files, so a link on the way to one is not among them, and nor is a file that is gone. */
function isUnlistedInput(disk: Disk, reader: Reader, place: string | undefined): boolean {
  return (
    place !== undefined && ["link", "absent"].includes(typeAt(disk, place)) && looksAt(reader, disk, place)
  );
}

function inputsAt(inputs: Inputs, place: string | undefined): Input[] {
  return [...inputs.values()].filter(
    (input) => input.reaction !== "none" && input.places.includes(place ?? ""),
  );
}
