// `Docker`, and the other parts of a host that show containers, on the simulated daemon.
import { Failure, Timeout } from "../../../src/model/diagnostic.ts";
import {
  baseName,
  bindsOf,
  catchUp,
  changeDocker,
  createContainer,
  findContainer,
  holderOfPort,
  isActive,
  isServing,
  loadMounts,
  recordEvent,
  removeContainer,
  settle,
  startContainer,
  stopContainer,
  updateContainer,
} from "./containers.ts";

const DAEMON = {
  version: "26.1.5",
  liveRestore: false,
  swarm: false,
  insecureRegistries: ["127.0.0.0/8"],
  mirrors: [],
  loggingDriver: "json-file",
  labels: [],
  debug: false,
  experimental: false,
  runtimes: ["runc"],
  defaultRuntime: "runc",
  storage: { root: "/var/lib/docker", driver: "overlay2", remapsUsers: false, inContainerd: false },
};

const PROGRAM = { command: ["serve"], entrypoint: [], environment: {}, user: "", workingDir: "", labels: {} };
const UNSET = {
  capAdd: [],
  capDrop: [],
  devices: [],
  extraHosts: [],
  logging: { driver: "json-file", options: {} },
  memoryBytes: 0,
  nanoCpus: 0,
  stopSeconds: 10,
};

const idOfImage = (image) => `sha256:${image}`;
const refused = (words) => new Failure("DockerRefused", words);
const conflict = (words) => new Failure("DockerConflict", words);

function healthOf(world, container) {
  if (!container.config.options.healthcheck || container.run === undefined) return undefined;
  if (container.status === "running" && container.dueMs !== undefined) return "starting";
  return isServing(world, container) ? "healthy" : "unhealthy";
}

const inspections = new WeakMap();

/** A container's record is never changed, so each is inspected once. */
function inspect(world, container) {
  if (!inspections.has(container)) inspections.set(container, inspectionOf(world, container));
  return inspections.get(container);
}

function inspectionOf(world, container) {
  const { id, name, config, status, run, startedMs, exitCode, restartCount, autoRemove, startError } =
    container;
  const volumes = config.volumes.map(({ type, source, target, readOnly }) =>
    type === "bind"
      ? { type, source, target, readOnly, propagation: "rprivate" }
      : { type, source, target, readOnly },
  );
  return {
    id,
    name,
    imageId: idOfImage(config.image),
    running: isActive(container),
    status,
    startedAt: startedMs && new Date(startedMs).toISOString(),
    pid: status === "running" ? run : 0,
    exitCode,
    restartCount,
    health: healthOf(world, container),
    autoRemove,
    startError,
    dependsOn: container.hostId ? [container.hostId] : [],
    config: {
      ...PROGRAM,
      ...UNSET,
      ...config,
      volumes: volumes.toSorted((a, b) => (a.target < b.target ? -1 : 1)),
    },
    limits: {},
    extras: autoRemove ? { "--rm": true } : {},
  };
}

function simulatedDocker(process) {
  const { world } = process;
  const read =
    (work) =>
    async (...words) => {
      catchUp(world);
      return work(...words);
    };
  /** One effect, which a fault can refuse, or leave unanswered before or after its work. */
  const change = async (verb, name, work) => {
    const subject = baseName({ name });
    catchUp(world);
    process.effect(verb, `container:${name}`);
    const fault = process.commandFault(`container:${subject}`, verb);
    try {
      if (fault === "fails") throw refused(`the ${verb} failed`);
      const result = fault === "hangs" ? undefined : work();
      if (!fault) return result;
      world.now += 120_000;
      throw new Timeout("DockerUnavailable", "Docker did not answer within 120s");
    } finally {
      process.wait();
    }
  };
  const changeContainer = (verb, id, work, { ifGone = refused(`No such container: ${id}`) } = {}) =>
    change(verb, findContainer(world, id)?.name ?? id, () => {
      const container = findContainer(world, id);
      if (container) work(container);
      else if (ifGone !== "ignore") throw ifGone;
    });
  const start = ({ id, hostId }) => {
    const words = startContainer(world, id, "lightfoot");
    if (words) throw hostId ? conflict(words) : refused(words);
  };
  const update = (verb, container, fields) => {
    recordEvent(world, verb, container, "lightfoot");
    updateContainer(world, container.id, fields);
  };
  const demandFree = (name) => {
    if (findContainer(world, name)) throw conflict(`The container name "/${name}" is already in use`);
  };
  const demandNetwork = ({ name }) => {
    if (!world.docker.networks.includes(name)) throw refused(`network ${name} not found`);
  };

  return {
    info: async () => DAEMON,
    containers: read((names) =>
      world.docker.containers
        .filter(({ id, name }) => names === undefined || names.includes(name) || names.includes(id))
        .map((container) => inspect(world, container)),
    ),
    wasAskedToStop: (_, { id, startError }) =>
      !startError && findContainer(world, id)?.wasAskedToStop === true,
    hasVolume: read((name) => name in world.docker.volumes),
    image: read((reference) => {
      const image = world.docker.images.find((each) => [each, idOfImage(each)].includes(reference));
      return image && { id: idOfImage(image), ...PROGRAM, extras: {} };
    }),
    logs: read((id) =>
      Object.values(findContainer(world, id)?.loaded ?? {})
        .join("")
        .trimEnd(),
    ),

    pull: (image) =>
      change("pull", image, () => {
        if (image.includes("missing")) throw refused(`manifest for ${image} not found: manifest unknown`);
        changeDocker(world, { images: [...new Set(world.docker.images).add(image)] });
      }),
    async ensureNetwork(name) {
      if (world.docker.networks.includes(name)) return;
      await change("make the network", name, () =>
        changeDocker(world, { networks: [...world.docker.networks, name] }),
      );
    },
    create: (spec) =>
      change("create", spec.name, () => {
        if (!world.docker.images.includes(spec.image)) throw refused(`No such image: ${spec.image}`);
        demandFree(spec.name);
        for (const { type, source, createSource } of spec.volumes ?? [])
          if (type === "bind" && !createSource && !world.disk.at(source, true))
            throw refused(`bind source path does not exist: ${source}`);
        return createContainer(world, spec, "lightfoot");
      }),
    connect: (id, network) =>
      changeContainer("connect", id, (container) => {
        demandNetwork(network);
        const networks = [...container.config.networks, network].toSorted((a, b) =>
          a.name < b.name ? -1 : 1,
        );
        update("connect", container, { config: { ...container.config, networks } });
      }),
    start: (id) => changeContainer("start", id, start),
    stop: (id) =>
      changeContainer("stop", id, (each) => stopContainer(world, each.id, "lightfoot"), { ifGone: "ignore" }),
    restart: (id) =>
      changeContainer("restart", id, (container) => {
        stopContainer(world, container.id, "lightfoot", "restart");
        start(container);
      }),
    signal: (id) =>
      changeContainer("reload", id, (container) => {
        if (!isActive(container)) throw conflict(`Container ${id} is not running`);
        if (container.status === "restarting") return stopContainer(world, container.id, "lightfoot");
        recordEvent(world, "reload", container, "lightfoot");
        loadMounts(world, container.id);
      }),
    rename: (id, name) =>
      changeContainer("rename", id, (container) => {
        demandFree(name);
        update("rename", container, { name });
      }),
    setRestartPolicy: (id, restart) =>
      changeContainer("set the policy of", id, (container) =>
        update("update", container, { config: { ...container.config, restart } }),
      ),
    remove: (id) =>
      changeContainer(
        "remove",
        id,
        (container) => {
          if (isActive(container)) throw conflict(`You cannot remove a running container ${id}`);
          removeContainer(world, container.id, "lightfoot");
        },
        { ifGone: "ignore" },
      ),
  };
}

/** What a machine with Docker has in its `System`. A process takes a moment to start, in which containers settle. */
export function systemWithDocker(process) {
  const { world } = process;
  const running = () => world.docker.containers.filter(({ status }) => status === "running");
  settle(world);
  return {
    docker: simulatedDocker(process),
    mountedPlaces() {
      const held = running().flatMap((each) => bindsOf(each).map(({ source }) => each.inodes[source]));
      return (place) => held.includes(world.disk.numberAt(place));
    },
    listeningPorts: () =>
      new Set(running().flatMap(({ config }) => config.ports.map(({ published }) => `${published}/tcp`))),
  };
}

/** An HTTP probe reaches whichever container publishes the URL's port. */
export function simulatedNetwork(process) {
  const { world } = process;
  return {
    async http(url) {
      catchUp(world);
      const holder = holderOfPort(world, /:(\d+)/.exec(url)[1]);
      process.wait();
      return holder && isServing(world, holder) ? undefined : "does not answer";
    },
  };
}
