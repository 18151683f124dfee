// What the simulated Docker daemon does to containers, whoever asks. It shares no code with the planner's model.
// Every image holds the same program. It loads its bind mounts when it starts and at a SIGHUP, and exits 1 soon after
// if they, its image's name or its variables say "fatal".
import { childOf } from "../../../src/model/paths.ts";

/** Each image declares this volume, so each container has an anonymous one unless it mounts something else there. */
export const IMAGE_VOLUME = "/cache";
/** How long a program takes to die, a restart policy to start it again, and a health check to give its verdict. */
const MOMENT_MS = 300;

/**
 * `world.docker` is replaced and never changed, so forks share it. `volumes` holds, by name, the marks that were
 * written into each. `events` is all that was done to a container, which the checks read.
 */
export const EMPTY_DOCKER = { containers: [], volumes: {}, images: [], networks: ["bridge"], events: [] };

export function changeDocker(world, fields) {
  world.docker = { ...world.docker, ...fields };
}

export function findContainer({ docker }, reference) {
  return docker.containers.find(({ id, name }) => id === reference || name === reference);
}

/** The name that a container had before Lightfoot set it aside. */
export const baseName = ({ name }) => name.replace(/\.lightfoot-.*/, "");

export function updateContainer(world, id, fields) {
  const containers = world.docker.containers.map((each) => (each.id === id ? { ...each, ...fields } : each));
  changeDocker(world, { containers });
}

/** `by` is "lightfoot", "others", "boot" or "docker". `container` is as it was just before. */
export function recordEvent(world, verb, container, by) {
  changeDocker(world, {
    events: [...world.docker.events, { verb, container, by, wasUp: isUp(world, container) }],
  });
}

/** Docker also calls a container running while it waits to start it again. */
export const isActive = ({ status }) => status === "running" || status === "restarting";

/** Whether it runs, is not about to die, and has not been cut off from a network that it shares. */
export function isUp(world, { status, isDoomed, hostId, hostRun }) {
  if (status !== "running" || isDoomed) return false;
  const host = hostId && findContainer(world, hostId);
  return !hostId || (host?.status === "running" && host.run === hostRun);
}

export const isServing = (world, container) => isUp(world, container) && !hasFlaw(container, "unhealthy");

function hasFlaw({ config, loaded }, flaw) {
  return [config.image, ...Object.values(config.environment), ...Object.values(loaded)].some((text) =>
    text.includes(flaw),
  );
}

export const volumesOf = ({ config }) => config.volumes.filter(({ type }) => type === "volume");
export const bindsOf = ({ config }) => config.volumes.filter(({ type }) => type === "bind");

/** By path on the machine, the files that the container's mounts lead to. `numberOf` gives a mount's inode. */
export function mountedFiles({ disk }, container, numberOf = (source) => disk.numberAt(source, true)) {
  const files = {};
  for (const { source } of bindsOf(container)) {
    const inode = disk.inodes[numberOf(source)];
    if (inode?.type === "file") files[source] = inode.bytes;
    for (const [name, number] of inode?.entries ?? [])
      if (!name.startsWith(".")) files[childOf(source, name)] = disk.inodes[number].bytes;
  }
  return files;
}

export function holderOfPort({ docker }, port) {
  return docker.containers.find(
    ({ status, config }) => status === "running" && config.ports.some(({ published }) => published === port),
  );
}

const newId = (world) => (++world.serial).toString(16).padStart(12, "0").padEnd(64, "c");

/** `spec` is as `Docker.create` takes it, with `autoRemove` for `--rm`. Gives the id. */
export function createContainer(world, { name, autoRemove = false, ...spec }, by) {
  const mounts = spec.volumes ?? [];
  const ofImage = mounts.some(({ target }) => target === IMAGE_VOLUME)
    ? []
    : [{ type: "volume", target: IMAGE_VOLUME, readOnly: false }];
  const volumes = [...mounts, ...ofImage].map((mount) =>
    mount.source === undefined ? { ...mount, source: newId(world), isOwn: true } : mount,
  );
  const host = spec.networkMode?.startsWith("container:") && findContainer(world, spec.networkMode.slice(10));
  const networks = spec.networkMode ? [] : [spec.networks?.[0] ?? { name: "bridge", aliases: [] }];
  const networkMode = host ? `container:${host.id}` : (spec.networkMode ?? networks[0].name);
  const defaults = { environment: {}, labels: {}, ports: [], restart: "no", options: {} };
  const container = {
    id: newId(world),
    name,
    config: { ...defaults, ...spec, volumes, networks, networkMode },
    /** Lightfoot changes the policy of a container that it sets aside. */
    firstPolicy: spec.restart ?? "no",
    autoRemove,
    hostId: host ? host.id : undefined,
    status: "created",
    exitCode: 0,
    restartCount: 0,
    wasAskedToStop: false,
    /** These are of its last start: its serial number and time, and by source, the inode that each mount holds. */
    run: undefined,
    startedMs: undefined,
    inodes: {},
    hostRun: undefined,
    startError: undefined,
    loaded: {},
    isDoomed: false,
    /** When it next changes by itself. */
    dueMs: undefined,
  };
  const made = volumes.flatMap(({ type, source }) => (type === "volume" ? [[source, []]] : []));
  changeDocker(world, {
    containers: [...world.docker.containers, container],
    volumes: { ...Object.fromEntries(made), ...world.docker.volumes },
  });
  recordEvent(world, "create", container, by);
  return container.id;
}

function obstacleTo(world, container) {
  const { config, hostId } = container;
  if (hostId && findContainer(world, hostId)?.status !== "running")
    return `cannot join network of a non running container: ${hostId}`;
  const taken = config.ports.find(({ published }) => holderOfPort(world, published));
  if (taken) return `Bind for 0.0.0.0:${taken.published} failed: port is already allocated`;
  for (const { source, createSource } of bindsOf(container)) {
    if (!world.disk.at(source, true)) {
      if (!createSource) return `bind source path does not exist: ${source}`;
      world.disk.put(source, { type: "directory", mode: 0o755 }, world.now);
    }
    // Its first start made a mount point of the source's type, which stays in the container.
    const earlier = world.disk.inodes[container.inodes[source]];
    if (earlier && earlier.type !== world.disk.at(source, true).type)
      return `cannot mount ${source}: not a directory`;
  }
  return undefined;
}

/** Gives Docker's words where it cannot start. A program that then dies is no failure of the start. */
export function startContainer(world, id, by) {
  const container = findContainer(world, id);
  if (isActive(container) && by !== "docker") return undefined;
  const startError = obstacleTo(world, container);
  recordEvent(world, startError ? "fail to start" : "start", container, by);
  if (startError) {
    world.witness.sawFlaw();
    const status = container.status === "created" ? "created" : "exited";
    updateContainer(world, id, { status, startError, exitCode: 128, dueMs: undefined });
    return startError;
  }
  const sources = bindsOf(container).map(({ source }) => [source, world.disk.numberAt(source, true)]);
  updateContainer(world, id, {
    status: "running",
    exitCode: 0,
    restartCount: by === "docker" ? container.restartCount : 0,
    wasAskedToStop: false,
    run: ++world.serial,
    startedMs: ++world.now,
    inodes: Object.fromEntries(sources),
    hostRun: container.hostId && findContainer(world, container.hostId).run,
    startError: undefined,
  });
  loadMounts(world, id);
  return undefined;
}

/** A mount holds the inode that its source had at the start, so a file that was replaced since is not seen. */
export function loadMounts(world, id) {
  const container = findContainer(world, id);
  const loaded = mountedFiles(world, container, (source) => container.inodes[source]);
  const [isDoomed, isSick] = ["fatal", "unhealthy"].map((flaw) => hasFlaw({ ...container, loaded }, flaw));
  if (isDoomed || isSick) world.witness.sawFlaw();
  updateContainer(world, id, { loaded, loadedAt: ++world.serial, isDoomed, dueMs: world.now + MOMENT_MS });
}

/** `verb` is "restart" where a start follows at once, which spares a `--rm` container. */
export function stopContainer(world, id, by, verb = "stop") {
  const container = findContainer(world, id);
  if (container === undefined || !isActive(container)) return;
  recordEvent(world, verb, container, by);
  updateContainer(world, id, { status: "exited", wasAskedToStop: true, dueMs: undefined });
  if (container.autoRemove && verb === "stop") removeContainer(world, id, "docker");
}

/** Its program exits 1, and its restart policy decides what follows. */
export function endProgram(world, id, by) {
  const container = findContainer(world, id);
  recordEvent(world, "die", container, by);
  const returns = container.config.restart !== "no";
  updateContainer(world, id, {
    status: returns ? "restarting" : "exited",
    exitCode: 1,
    restartCount: container.restartCount + (returns ? 1 : 0),
    dueMs: returns ? world.now + MOMENT_MS : undefined,
  });
  if (container.autoRemove) removeContainer(world, id, "docker");
}

/** A `--rm` container takes its anonymous volumes with it, unless another container mounts them. */
export function removeContainer(world, id, by) {
  const container = findContainer(world, id);
  recordEvent(world, "remove", container, by);
  const containers = world.docker.containers.filter((each) => each !== container);
  const volumes = { ...world.docker.volumes };
  for (const { source, isOwn } of container.autoRemove ? container.config.volumes : []) {
    const isMounted = containers.some(({ config }) => config.volumes.some((each) => each.source === source));
    if (isOwn && !isMounted) delete volumes[source];
  }
  changeDocker(world, { containers, volumes });
}

/** Lets happen what is due by the clock. Docker is asked only now and then, so this is done when it is asked. */
export function catchUp(world, now = world.now) {
  for (const { id, dueMs, status } of world.docker.containers) {
    if (!(dueMs <= now)) continue;
    if (status === "restarting" && startContainer(world, id, "docker")) continue;
    if (findContainer(world, id).isDoomed) endProgram(world, id, "docker");
    else updateContainer(world, id, { dueMs: undefined });
  }
}

export const settle = (world) => catchUp(world, Infinity);

/** The world a moment later, when what is about to die has died. The world itself stays as it is. */
export function settled(world) {
  if (world.docker.containers.every(({ dueMs }) => dueMs === undefined)) return world;
  const later = world.fork();
  settle(later);
  return later;
}

/** The daemon has ended with all its containers, and starts again. `cause` is "reboot" or "power loss". */
export function bootDocker(world, cause) {
  for (const container of world.docker.containers) {
    if (!isActive(container)) continue;
    recordEvent(world, cause, container, "boot");
    const exitCode = cause === "power loss" ? 255 : 0;
    updateContainer(world, container.id, { status: "exited", exitCode, dueMs: undefined });
    if (container.autoRemove) removeContainer(world, container.id, "docker");
  }
  for (const { id, config, run, wasAskedToStop } of world.docker.containers) {
    const returns = config.restart === "always" || (config.restart === "unless-stopped" && !wasAskedToStop);
    if (returns && run !== undefined) startContainer(world, id, "boot");
  }
  settle(world);
}

/** Each container that is up writes its name and the place into each of its volumes, as a mark for the checks. */
export function writeData(world) {
  settle(world);
  const volumes = { ...world.docker.volumes };
  for (const container of world.docker.containers.filter((each) => isUp(world, each))) {
    for (const { type, source, target } of container.config.volumes)
      if (type === "volume")
        volumes[source] = [...new Set(volumes[source]).add(`${container.name} ${target}`)];
  }
  changeDocker(world, { volumes });
}
