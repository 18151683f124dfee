// What the lab's Docker tests run on a host, through `onHost`.
import { existsSync, readFileSync } from "node:fs";
import type { Docker } from "../../src/machine/host/docker.ts";
import { listeningPorts, mountedPlaces } from "../../src/machine/host/proc.ts";
import { EngineClient } from "../../src/machine/host/real-docker.ts";
import { ensureImage } from "../../src/machine/primitives/container/driver/image.ts";
import {
  finishContainer,
  replaceContainer,
  undoContainer,
} from "../../src/machine/primitives/container/driver/replace.ts";
import { restoreContainers } from "../../src/machine/primitives/container/driver/restore.ts";
import { bytesOfBuffer } from "../../src/model/bytes.ts";
import type { ContainerStep } from "../../src/model/container.ts";
import { Failure } from "../../src/model/diagnostic.ts";

const docker = new EngineClient("/run/docker.sock");
const DRIVERS = { replace: replaceContainer, undo: undoContainer, finish: finishContainer };
const READS = new Set(["info", "containers", "image", "logs"]);

type Driver = keyof typeof DRIVERS;

export const info = () => docker.info();
export const containers = (names?: string[]) => docker.containers(names);
export const image = (reference: string) => docker.image(reference);
export const logs = (name: string) => docker.logs(name, 10);
export const hangUp = (name: string) => docker.signal(name, "SIGHUP");
export const reasonOfHangUp = (name: string) => hangUp(name).catch((error: Failure) => error.reason);
export const isMounted = (path: string) => mountedPlaces()(path);
export const ports = () => listeningPorts();
export const restart = (name: string) => docker.restart(name);
export const restore = (ids: string[]) => restoreContainers(docker, ids);

const explained = (error: unknown) => {
  if (error instanceof Failure) return `${error.reason}: ${error.message}`;
  throw error;
};

/** Gives "done", or the failure. */
export async function drive(step: ContainerStep, ...drivers: Driver[]) {
  try {
    for (const driver of drivers) await DRIVERS[driver](docker, step);
    return "done";
  } catch (error) {
    return explained(error);
  }
}

export function pull(reference: string) {
  const readFile = (path: string) => (existsSync(path) ? bytesOfBuffer(readFileSync(path)) : undefined);
  return ensureImage(docker, reference, readFile).then(
    (pulled) => (pulled ? "pulled" : "present"),
    explained,
  );
}

/** Runs a driver as if it were killed before its next change once it has made `changes`. Tells if it ended. */
async function driveUntil(driver: Driver, step: ContainerStep, changes: number) {
  const killed = new Error("killed");
  let left = changes;
  const mortal = new Proxy(docker, {
    get:
      (_target, method: keyof Docker) =>
      (...args: unknown[]) =>
        READS.has(method) || left-- > 0
          ? Reflect.apply(docker[method], docker, args)
          : Promise.reject(killed),
  });
  try {
    await DRIVERS[driver](mortal, step);
    return true;
  } catch (error) {
    if (error !== killed) throw error;
    return false;
  }
}

/** One line for each container that bears the step's name, or was set aside from it. */
async function outline({ name, before, original }: ContainerStep) {
  const roles = new Map([
    [before?.id, "before"],
    [original?.id, "original"],
  ]);
  return (await docker.containers())
    .filter((each) => each.name.split(".")[0] === name)
    .map(({ id, name: now, running, config }) => {
      const networks = config.networks.map((network) => network.name).join("+");
      const place = now === name ? "named" : "aside";
      return `${roles.get(id) ?? "made"} ${place} ${running ? "running" : "stopped"} ${config.restart} ${networks}`;
    })
    .toSorted()
    .join(", ");
}

/** Kills the driver after each one change and runs it again, and once more when it has ended. */
export async function stumble(driver: Driver, step: ContainerStep) {
  // A network is made sure of on every run, which is no progress.
  const changes = 1 + (driver === "replace" ? (step.spec?.networks?.length ?? 0) : 0);
  let runs = 1;
  while (!(await driveUntil(driver, step, changes)))
    if (++runs > 20) throw new Error("It makes no progress.");
  await DRIVERS[driver](docker, step);
  return { runs, outline: await outline(step) };
}

/** Kills the replacement at each point in turn, undoes it, and gives what was there after each undo. */
export async function undoFromEachPoint(step: ContainerStep) {
  const outlines: string[] = [];
  for (let changes = step.spec?.networks?.length ?? 0, ended = false; !ended; changes++) {
    ended = await driveUntil("replace", step, changes);
    outlines.push((await stumble("undo", step)).outline);
  }
  return outlines;
}

/** How a read, a read of many, a change and a pull each end, when made at once. */
export function callEveryWay() {
  const names = Array.from({ length: 50 }, (_, index) => `web${index}`);
  const calls = [
    docker.info(),
    docker.containers(names),
    docker.start("web"),
    docker.pull("127.0.0.1:1/web", undefined),
  ];
  return Promise.all(calls.map((call) => call.then(() => "answered", explained)));
}
