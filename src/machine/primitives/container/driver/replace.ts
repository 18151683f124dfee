// Each function looks before it acts, so a run that was killed can call it again with the same step.
import type { Docker } from "../../../host/docker.ts";
import {
  STEP_LABEL,
  VOLUMES_LABEL,
  type Container,
  type ContainerSpec,
  type ContainerStep,
  type FormerContainer,
  type Mount,
} from "#model/container.ts";
import { Failure } from "#model/diagnostic.ts";
import { formerOf, mountsAfter } from "../adoption.ts";
import { differences } from "../differences.ts";
import { asideName } from "./aside-names.ts";
import { stopContainers } from "./restore.ts";

const POLL_MS = 200;
const CREATION_POLLS = 50;
const PORT_POLLS = 25;

/**
 * Puts the step's container in place of the one that was there, which is set aside, stopped, until
 * `finishContainer` or `undoContainer`. With no spec, the kept original takes the place, if there is one.
 */
export async function replaceContainer(
  docker: Docker,
  step: ContainerStep,
  guests: readonly string[] = [],
): Promise<void> {
  const { id, original } = await makeWay(docker, step, guests);
  if (id !== undefined) await oncePortsAreFree(step.awaitsPort, () => docker.start(id));
  else if (original !== undefined && step.original) {
    const as = step.original;
    await oncePortsAreFree(step.awaitsPort, () => reinstate(docker, original.id, step.name, as));
  }
}

/** It runs on under another name, and nothing starts it again. */
export async function setAside(docker: Docker, step: ContainerStep, container: Container): Promise<void> {
  await rename(docker, container, asideName(step.name, container.id, step.keepBefore));
  await docker.setRestartPolicy(container.id, "no");
}

/** All of a replacement but the start. Gives the new container's id, or the original that is to return. */
export async function makeWay(
  docker: Docker,
  step: ContainerStep,
  guests: readonly string[],
): Promise<{ id?: string; original?: Container }> {
  const { before, original, made, stranger } = await survey(docker, step);
  if (stranger !== undefined && (step.spec ?? original) !== undefined) throw inTheWay(step.name);
  if (step.original && original === undefined)
    throw new Failure(
      "ContainerGone",
      `someone has removed the original of container ${step.name} since the plan`,
    );
  for (const { name } of step.spec?.networks ?? []) await docker.ensureNetwork(name);

  if (before !== undefined) await rename(docker, before, asideName(step.name, before.id, step.keepBefore));
  // Made before the old one stops, so that a spec which Docker refuses stops nothing.
  const id = step.spec && (await make(docker, step, step.spec, made));
  if (step.spec && before?.autoRemove) await holdVolumes(docker, step, step.spec, before);
  await stopContainers(docker, guests);
  if (before !== undefined) await retire(docker, before);
  return { id, original };
}

/** Docker deletes a `--rm` container's volumes with it, unless another container mounts them. This one never starts. */
async function holdVolumes(
  docker: Docker,
  step: ContainerStep,
  { image }: ContainerSpec,
  before: Container,
): Promise<void> {
  const name = holderName(step);
  if ((await docker.containers([name])).length === 0)
    await docker.create({ name, image, command: ["true"], volumes: formerOf(before).volumes });
}

function holderName({ name, token }: ContainerStep): string {
  return `${name}.lightfoot-holder-${token.slice(0, 12)}`;
}

/**
 * Takes away what the step put in place, and gives the anonymous volumes that only it had. The former container
 * gets its name back. Where it is gone, one that runs is left, unless it has what another container needs to come back.
 */
export async function withdrawContainer(docker: Docker, step: ContainerStep): Promise<Mount[]> {
  for (const { id } of await docker.containers([holderName(step)])) await docker.remove(id);
  const { before, original, made, stranger } = await survey(docker, step);
  const isAllThereIs = step.before && before === undefined && (made ?? original)?.status === "running";
  if (isAllThereIs && !step.takesOver) return [];
  if (original !== undefined) {
    await retire(docker, original);
    await rename(docker, original, asideName(step.name, original.id, true));
  }
  if (made !== undefined) await discard(docker, made);
  if (before !== undefined && stranger === undefined) await rename(docker, before, step.name);
  const inherited = new Set(inheritedBy(step).map(({ source }) => source));
  return made?.startedAt ? formerOf(made).volumes.filter(({ source }) => !inherited.has(source)) : [];
}

/** Brings back the former container, with its name, restart policy and running state. */
export async function undoContainer(docker: Docker, step: ContainerStep): Promise<void> {
  await withdrawContainer(docker, step);
  const as = step.before;
  if (as === undefined) return;
  const { before, stranger } = await survey(docker, step);
  if (before === undefined) {
    const message = `the former container ${step.name} cannot be brought back: it was run with --rm, or someone removed it`;
    throw new Failure("ContainerGone", message);
  }
  if (stranger !== undefined) throw inTheWay(step.name);
  await oncePortsAreFree(step.freesPort, () => reinstate(docker, before.id, step.name, as));
}

/** A service that was reloaded closes its old ports a moment after the reload has returned. */
async function oncePortsAreFree(
  isHandedOver: boolean | undefined,
  start: () => Promise<void>,
): Promise<void> {
  for (let polls = 0; ; polls++) {
    try {
      return await start();
    } catch (error) {
      const isBusy = error instanceof Failure && error.message.includes("address already in use");
      if (!isHandedOver || !isBusy || polls === PORT_POLLS) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

function inheritedBy({ returning = [], before }: ContainerStep): Mount[] {
  return [...returning, ...(before?.volumes ?? [])];
}

/** Removes the container that was set aside, without its volumes, unless it is the original. */
export async function finishContainer(docker: Docker, step: ContainerStep): Promise<void> {
  const former = step.before && !step.keepBefore ? [step.before.id] : [];
  for (const each of await docker.containers([...former, holderName(step)])) await discard(docker, each);
}

/** The containers that a step concerns, as they are now. */
interface Survey {
  before: Container | undefined;
  original: Container | undefined;
  made: Container | undefined;
  /** It bears the step's name, and is none of the others. */
  stranger: Container | undefined;
}

async function survey(docker: Docker, step: ContainerStep): Promise<Survey> {
  const beforeId = step.before?.id;
  const originalId = step.spec === undefined ? step.original?.id : undefined;
  const all = await docker.containers([step.name, beforeId, originalId].filter((each) => each !== undefined));
  const other = all.find(({ id }) => id !== beforeId && id !== originalId);
  const isOurs = step.spec !== undefined && other?.config.labels[STEP_LABEL] === step.token;
  return {
    before: all.find(({ id }) => id === beforeId),
    original: all.find(({ id }) => id === originalId),
    made: isOurs ? other : undefined,
    stranger: isOurs ? undefined : other,
  };
}

async function make(
  docker: Docker,
  step: ContainerStep,
  spec: ContainerSpec,
  made: Container | undefined,
): Promise<string> {
  const id = made?.id ?? (await create(docker, step, spec));
  for (const network of spec.networks?.slice(1) ?? []) {
    if (!made?.config.networks.some(({ name }) => name === network.name)) await docker.connect(id, network);
  }
  if (made?.startedAt === undefined) await confirm(docker, id, spec, step.environment);
  return id;
}

/** Docker drops some settings that it cannot honour, and a container without them would never match. */
async function confirm(
  docker: Docker,
  id: string,
  spec: ContainerSpec,
  environment: Record<string, string>,
): Promise<void> {
  const dropped = (await docker.containers([id])).flatMap((each) => differences(spec, environment, each));
  if (dropped.length === 0) return;
  const message = `Docker made container ${spec.name} without its ${dropped.join(", ")}, which this kernel or version of Docker does not support. See the warnings of docker info`;
  throw new Failure("SettingUnsupported", message);
}

async function create(docker: Docker, step: ContainerStep, spec: ContainerSpec): Promise<string> {
  const named = (spec.volumes ?? []).filter(({ type, source }) => type === "volume" && source !== undefined);
  const labels = {
    ...spec.labels,
    [STEP_LABEL]: step.token,
    [VOLUMES_LABEL]: JSON.stringify(named.map(({ target }) => target)),
  };
  const volumes = mountsAfter(spec, inheritedBy(step));
  for (let polls = 0; ; polls++) {
    try {
      return await docker.create({
        ...spec,
        name: step.name,
        environment: step.environment,
        labels,
        volumes,
      });
    } catch (error) {
      const isConflict = error instanceof Failure && error.reason === "DockerConflict";
      if (!isConflict || polls === CREATION_POLLS) throw error;
    }
    // The daemon may still be making the one that a killed run asked for: its name is taken before it can be seen.
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const { made, stranger } = await survey(docker, step);
    if (made !== undefined) return made.id;
    if (stranger !== undefined) throw inTheWay(step.name);
  }
}

/** Stops it for good: with its policy left at `always`, the next restart of the daemon would wake it. */
async function retire(docker: Docker, container: Container): Promise<void> {
  if (container.config.restart !== "no") await docker.setRestartPolicy(container.id, "no");
  if (container.running) await docker.stop(container.id);
}

async function discard(docker: Docker, container: Container): Promise<void> {
  if (container.running) await docker.stop(container.id);
  await docker.remove(container.id);
}

async function reinstate(docker: Docker, id: string, name: string, as: FormerContainer): Promise<void> {
  for (const container of await docker.containers([id])) {
    await rename(docker, container, name);
    if (container.config.restart !== as.restart) await docker.setRestartPolicy(id, as.restart);
    if (as.running && !container.running) await docker.start(id);
  }
}

async function rename(docker: Docker, container: Container, name: string): Promise<void> {
  if (container.name === name) return;
  try {
    await docker.rename(container.id, name);
  } catch (error) {
    // Docker cannot rename a container between two crashes. It serves nothing then, so it may be stopped first.
    if (!(error instanceof Failure) || !/sandbox \w+ not found/.test(error.message)) throw error;
    await docker.stop(container.id);
    await docker.rename(container.id, name);
  }
}

function inTheWay(name: string): Failure {
  return new Failure(
    "NameTaken",
    `someone has made another container called ${name} since the plan; it was left alone`,
  );
}
