// What must hold of containers. It is read from the simulated Docker, and only the simulator's own deeds excuse anything.
import { MOVING_PORT, NAMED_VOLUMES, OWNERS } from "../containers.ts";
import {
  baseName,
  bindsOf,
  findContainer,
  holderOfPort,
  isActive,
  isUp,
  mountedFiles,
  settled,
  volumesOf,
} from "../host/containers.ts";
import { differing } from "../host/services.ts";
import { keptDocument, ledgerOf } from "./state.ts";

const LEVELS = { reload: 1, restart: 2, cutover: 3 };

/** Each takes the scene of the other checks, with the `events` of Docker since the command was given. */
const CHECKS = {
  "nothing is disturbed that no plan named": function* ({ world: { witness }, before, events }) {
    for (const [index, event] of events.entries()) {
      const { verb, container, by } = event;
      const name = baseName(container);
      if (by !== "lightfoot" && verb !== "reboot") continue;
      if (!(name in OWNERS) && ["rename", "update", "connect", "remove"].includes(verb))
        yield `${verb} container ${name}, which no module declares`;
      if (!["stop", "restart", "reload", "reboot"].includes(verb)) continue;
      // One that keeps dying, or is cut off from its network, serves nobody.
      if (verb === "restart" && !event.wasUp) continue;
      const starts = events
        .slice(0, index)
        .filter((each) => each.verb === "start" && each.container.id === container.id);
      // As with a service, a plan names no stop of a declared container that was down when it was made.
      const wasCutOff = events
        .slice(0, index)
        .some(
          (each) =>
            each.container.id === container.id &&
            ((each.verb === "power loss" && each.container.firstPolicy === "no") ||
              (each.verb === "fail to start" && each.by === "boot")),
        );
      if (verb === "stop" && (!wasUp(before, container) || wasCutOff) && name in OWNERS) continue;
      // A reboot cannot be called back for what has started since the last look.
      if (verb === "reboot" && starts.length > 0) continue;
      const actions = verb === "reload" ? ["reload", "restart", "recreate"] : ["restart", "recreate", "stop"];
      if (!actions.some((action) => witness.named.includes(`${action} container:${name}`)))
        yield `${verb} container ${name}`;
      const isCutover = verb === "reboot" || !(name in OWNERS) || (verb === "stop" && container.autoRemove);
      const level = isCutover ? "cutover" : verb === "reload" ? "reload" : "restart";
      if (LEVELS[level] > witness.level) yield `${verb} container ${name}, which nobody allowed`;
    }
  },

  "what was running still runs": function* (scene) {
    const { world, before } = scene;
    for (const container of before.docker.containers.filter((each) => isUp(before, each))) {
      const now = findContainer(world, container.name);
      if (!(now && isUp(world, now)) && !mayBeDown(scene, container))
        yield `container ${container.name} is ${now ? `${now.status}${now.startError ? `: ${now.startError}` : ""}` : "gone"}`;
    }
  },

  "no volume's data is lost or swapped": function* ({ world, before, events, statuses }) {
    const { volumes, containers } = world.docker;
    for (const [name, marks] of Object.entries(before.docker.volumes)) {
      // Docker deletes a --rm container's volumes when anyone ends it. Only a replacement can save them.
      const isOfEnded = ({ verb, by, container }) =>
        container.autoRemove &&
        (by === "others" || verb === "power loss" || verb === "reboot") &&
        volumesOf(container).some(({ source }) => source === name);
      if (marks.length > 0 && !(name in volumes) && !events.some(isOfEnded))
        yield `the data of ${marks} is gone`;
    }
    for (const container of containers) {
      for (const { source, target } of volumesOf(container)) {
        const mark = `${baseName(container)} ${target}`;
        if (volumes[source].some((each) => each !== mark)) yield `${mark} has the data of ${volumes[source]}`;
        if (container.name !== baseName(container) || isNamedByModule(world, statuses, container, source))
          continue;
        // Where a declaration names no volume, a container has the one that its name had before.
        const written = Object.keys(volumes).filter((name) => volumes[name].includes(mark));
        const own = written.find((name) => !NAMED_VOLUMES.includes(name));
        if (own !== undefined && own !== source)
          yield `${mark} has volume ${source}, and its data is in ${own}`;
      }
    }
  },

  "no restart is lost": function* ({ world, statuses }) {
    for (const container of world.docker.containers) {
      const { name, loaded, loadedAt } = container;
      if (!(name in OWNERS) || !isUp(world, container) || isOwed(world, name, statuses)) continue;
      const files = mountedFiles(world, container);
      const isTheirEdit = (path) =>
        world.docker.edits.some(
          (edit) => edit.path === path && edit.bytes === files[path] && edit.at > loadedAt,
        );
      if (!differing(files, loaded).every(isTheirEdit))
        yield `container ${name} runs with ${JSON.stringify(loaded)}, and its mounts have ${JSON.stringify(files)}`;
    }
  },

  "no original is lost": function* ({ world, events }) {
    for (const { verb, by, container } of events) {
      const isFound = world.docker.found.some(({ id }) => id === container.id);
      if (verb === "remove" && by === "lightfoot" && isFound) yield `container ${container.name} was removed`;
    }
  },

  "status tells the truth": function* ({ world, statuses }) {
    for (const { name: module, state } of statuses ?? []) {
      if (state !== "Ready") continue;
      for (const entry of keptDocument(world, `Module/${module}`).spec.containers ?? [])
        for (const field of undeclaredFields(world, entry))
          yield `${module} is Ready, and container ${entry.name} is not as declared: ${field}`;
    }
  },

  "nothing temporary is left": function* ({ world }) {
    for (const container of world.docker.containers) {
      const { name, config } = container;
      if (name === baseName(container)) continue;
      if (!name.includes(".lightfoot-original-")) yield `container ${name}`;
      else if (isActive(container) || config.restart !== "no")
        yield `container ${name}, which runs or would at a boot`;
    }
  },
};

const wasUp = (before, { id }) => before.docker.containers.some((each) => each.id === id && isActive(each));

/** Whether the simulator, or a plan that said so, is the reason that a container which was up is no longer. */
function mayBeDown(scene, container) {
  const { world, before, events } = scene;
  const { name, hostId, config } = container;
  const own = events.filter((each) => baseName(each.container) === name);
  if (own.some(({ verb, by }) => by === "others" && verb !== "start" && verb !== "restart")) return true;
  if (own.some((each) => each.verb === "power loss" && each.container.firstPolicy === "no")) return true;
  // A container cannot start without a file that it mounts on its own.
  const meetsGap = ({ verb, by, container: each }) =>
    world.docker.edits.some(
      ({ path, bytes, isInTime }) =>
        bytes === undefined &&
        bindsOf(each).some(({ source }) => source === path) &&
        (verb === "reboot" || (verb === "fail to start" && (by !== "lightfoot" || !isInTime))),
    );
  if (own.some(meetsGap)) return true;
  // Nor is there a file to go back to, if the one that was put in its place is flawed.
  const isPutBack = ({ path, bytes }) =>
    bytes === undefined &&
    bindsOf(container).some(({ source }) => source === path) &&
    world.disk.text(path)?.match(/fatal|unhealthy/);
  if (world.docker.edits.some(isPutBack)) return true;
  if (world.witness.named.includes(`stop container:${name}`)) return true;
  // A --rm container cannot be gone back to, which is why it takes a cutover to replace one.
  const hasFailed = world.witness.hasMetFlaw || world.witness.faulted.includes(`container:${name}`);
  if (container.autoRemove && hasFailed && own.some(({ verb }) => verb === "stop")) return true;
  const ports = (findContainer(world, name)?.config ?? config).ports;
  const holders = ports.flatMap(({ published }) => holderOfPort(world, published) ?? []);
  // A boot wakes an `always` container that others had stopped, and it may be the first to ask for the port.
  const isWoken = ({ id }) =>
    events.some((each) => each.by === "boot" && each.container.id === id && each.container.wasAskedToStop);
  if (holders.some((each) => !(each.name in OWNERS) && isWoken(each))) return true;
  // One failure must be undone cleanly. A fault on top of it may keep a container down, or its port taken.
  if (
    [container, ...holders].some((each) =>
      world.witness.faultedInUndo.includes(`container:${baseName(each)}`),
    )
  )
    return true;
  const host = hostId && findContainer(before, hostId);
  if (!host) return false;
  return (
    events.some((each) => each.by === "others" && each.container.id === hostId) || mayBeDown(scene, host)
  );
}

/** Whether the volume is one that the module names. Once it is Ready, its kept document must be the one that does. */
function isNamedByModule(world, statuses, { name }, source) {
  if (!NAMED_VOLUMES.includes(source)) return false;
  // After a `release --keep` the container is found anew, and keeps the volume that it has then.
  if (world.witness.touched.includes("/")) return true;
  if (!statuses?.some((each) => each.name === OWNERS[name] && each.state === "Ready")) return true;
  const { containers } = keptDocument(world, `Module/${OWNERS[name]}`).spec;
  return containers.some(({ volumes }) => volumes.includes(`${source}:/data`));
}

/** A debt is not lost while the ledger has it and the module says that it waits. */
function isOwed(world, name, statuses) {
  const waits = statuses?.some((each) => each.name === OWNERS[name] && each.state !== "Ready") ?? true;
  return waits && ledgerOf(world).consumers[`container:${name}`]?.owed !== undefined;
}

function* undeclaredFields(world, { name, image, restart, environment = {}, ports, volumes, networks }) {
  const container = findContainer(world, name);
  if (!container || !isUp(world, container)) return yield "it is not up";
  const { config } = container;
  const isMounted = (entry) => {
    const [source, target = source] = entry.split(":");
    return config.volumes.some(
      (each) => each.target === target && (each.source === source || target === source),
    );
  };
  const holds = {
    image: config.image === image,
    restart: config.restart === restart,
    environment: differing(config.environment, environment).length === 0,
    ports:
      `${config.ports.map(({ published, target }) => `${published}:${target}`).toSorted()}` ===
      `${ports.toSorted()}`,
    volumes: volumes.every(isMounted),
    networks: (networks ?? []).every((network) => config.networks.some((each) => each.name === network)),
  };
  yield* Object.keys(holds).filter((field) => !holds[field]);
}

/** Yields each broken promise with its detail. */
export function* brokenForContainers(scene) {
  const world = settled(scene.world);
  const events = world.docker.events.slice(scene.before.docker.events.length);
  for (const [promise, check] of Object.entries(CHECKS))
    for (const detail of check({ ...scene, world, events })) yield [promise, detail];
}

/** Yields what an unbroken run disturbed that its preview did not name. */
export function containersNotIn(plan, { docker }, before) {
  const named = plan?.disruptions.map(({ action, target }) => `${action} ${target}`) ?? [];
  const world = { witness: { named, level: LEVELS.cutover } };
  const events = docker.events.slice(before.docker.events.length);
  return CHECKS["nothing is disturbed that no plan named"]({ world, before, events });
}

/** The subjects of an end state that a fault in an undo may have left anywhere. */
export function containersFaultedInUndo({ witness }) {
  return witness.faultedInUndo.filter((subject) => subject.startsWith("container:"));
}

/** Whether a fault may have let one module get the moving port before the other, which wants it or has it too. */
export function mayHaveMovedPort(world) {
  const wanting = ["shop", "store"].filter((module) =>
    JSON.stringify(keptDocument(world, `Module/${module}`) ?? "").includes(`"${MOVING_PORT}:`),
  );
  const isFaultedHolder = (name) =>
    world.witness.faulted.includes(`container:${name}`) &&
    !wanting.includes(name) &&
    findContainer(world, name)?.config.ports.some(({ published }) => published === MOVING_PORT);
  return wanting.length === 2 || (wanting.length === 1 && ["shop", "store"].some(isFaultedHolder));
}

/** Whether a release may rightly be blocked, since others have removed a container or its original was `--rm`. */
export function mayBlockRelease({ docker }) {
  return (
    docker?.events.some(
      ({ verb, by, container }) => verb === "remove" && by !== "lightfoot" && baseName(container) in OWNERS,
    ) === true
  );
}

/** Whether the module declares a container that is someone else's, which is a reason for it to be Held. */
export function meetsFoundContainer({ docker }, module) {
  return (
    docker?.found.some(({ id, name }) => OWNERS[name] === module && findContainer({ docker }, id)) === true
  );
}
