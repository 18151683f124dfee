// The part of a history that has containers: the modules, others' containers, and what others do to them.
import {
  baseName,
  bindsOf,
  changeDocker,
  createContainer,
  EMPTY_DOCKER,
  endProgram,
  findContainer,
  removeContainer,
  isUp,
  settle,
  settled,
  volumesOf,
  startContainer,
  stopContainer,
} from "./host/containers.ts";

const SHOP_FOLDER = "/etc/shop";
const STORE_FILE = "/etc/store/store.conf";
/** Someone else's container may have the first. Each module wants the second in some of its variants. */
export const [TAKEN_PORT, MOVING_PORT] = ["8099", "9000"];

/** By container, the module that declares it. */
export const OWNERS = { shop: "shop", store: "store", worker: "store" };
export const NAMED_VOLUMES = ["shop-data", "store-data", "worker-data"];

/** "fatal" and "unhealthy" are in a mounted file, and "bad release" is in the image. */
const FLAWS = ["fatal", "unhealthy", "bad release", "missing image", "taken port"];
export const CONTAINER_FLAWS = { shop: FLAWS, store: FLAWS };
export const CONTAINER_SPOTS = {
  shop: [{ path: `${SHOP_FOLDER}/shop.conf` }],
  store: [{ path: STORE_FILE }],
};

const when = (condition, ...entries) => (condition ? entries : []);
const SUFFIXES = { "bad release": "-fatal", "missing image": "-missing" };
const imageOf = (name, version, flaw) => `registry.test/${name}:${version}${SUFFIXES[flaw] ?? ""}`;
const settingOf = (version, flaw) =>
  `${version} ${flaw === "fatal" || flaw === "unhealthy" ? flaw : "sound"}`;
const published = (...ports) => ports.map((port) => `${port}:${port}`);
const probe = (port) => ({ http: `http://127.0.0.1:${port}/`, timeout: "1s" });

export const CONTAINER_SPECS = {
  shop: ({ version, flaw, has: [reloads, isNamed, isNewImage] }) => ({
    files: [{ path: `${SHOP_FOLDER}/shop.conf`, content: `shop ${settingOf(version, flaw)}\n` }],
    containers: [
      {
        name: "shop",
        image: imageOf("shop", isNewImage ? version : 1, flaw),
        restart: "unless-stopped",
        ports: published(
          "8080",
          ...when(isNewImage && version === 3, MOVING_PORT),
          ...when(flaw === "taken port", TAKEN_PORT),
        ),
        volumes: [`${SHOP_FOLDER}:/conf:ro`, isNamed && isNewImage ? "shop-data:/data" : "/data"],
        reads: when(reloads, { path: SHOP_FOLDER, onChange: "reload" }),
        health: probe("8080"),
      },
    ],
    services: [],
  }),
  // Port 8081 passes between its two containers.
  store: ({ version, flaw, has: [hasWorker, isTuned, isRare] }) => ({
    files: [{ path: STORE_FILE, content: `store ${settingOf(version, flaw)}\n` }],
    containers: [
      {
        name: "store",
        image: imageOf("store", 1, flaw),
        restart: isTuned && isRare ? "no" : "always",
        environment: isTuned ? { SIZE: `${version}` } : {},
        ports: published(
          ...when(!hasWorker, "8081"),
          ...when(isTuned && version === 1, MOVING_PORT),
          ...when(flaw === "taken port", TAKEN_PORT),
        ),
        volumes: [`${STORE_FILE}:/single:ro`, "store-data:/data"],
        healthcheck: { test: ["CMD", "probe"] },
      },
      ...when(hasWorker, {
        name: "worker",
        image: imageOf("worker", isRare ? version : 1),
        restart: "unless-stopped",
        ports: published("8081"),
        volumes: ["/data"],
        networks: ["front", "back"],
        health: probe("8081"),
      }),
    ],
    services: [],
  }),
};

const port = (number) => ({ hostIp: "", published: number, target: Number(number), protocol: "tcp" });
const volume = (source) => ({ type: "volume", source, target: "/data", readOnly: false });
const bind = (source, target) => ({ type: "bind", source, target, readOnly: true, createSource: true });
const shop = { name: "shop", ports: [port("8080")], volumes: [bind(SHOP_FOLDER, "/conf"), volume()] };

/** The containers that others may have run before Lightfoot came, in the order of their making. */
const FOUND = {
  "shop, as declared": { ...shop, image: imageOf("shop", 1), restart: "unless-stopped" },
  "shop, older": { ...shop, restart: "always", volumes: [volume("legacy-data")] },
  "shop, with --rm": { ...shop, autoRemove: true },
  "shop, stopped": { ...shop, restart: "unless-stopped", isStopped: true },
  "store, older": { name: "store", restart: "always", ports: [port("8081")], volumes: [volume()] },
  "store, by hand": { name: "store", ports: [port(MOVING_PORT)], volumes: [volume("store-data")] },
  sidecar: { name: "sidecar", networkMode: "container:shop" },
  steady: { name: "steady", restart: "always", ports: [port(TAKEN_PORT)], volumes: [volume("steady-data")] },
  manual: { name: "manual", volumes: [volume()] },
  fleeting: { name: "fleeting", autoRemove: true },
};

/** Of the machines that can have containers, which makes a third of all. One under --root has no Docker, and one with packages has enough to do. */
const CONTAINER_SHARE = 5 / 8;

export function withContainers(machine, random) {
  if (machine.underRoot || machine.system || !random.chance(CONTAINER_SHARE)) return machine;
  const own = random.pick([["shop"], ["store"], ["shop", "store"], ["shop", "store"]]);
  // A reboot stops every container, so the module that needs one is the most telling company.
  const company = random.pick([[], [], [machine.modules[0]], ["kernel"]]);
  const modules = [...company, ...own];
  const isKept = ({ module }) => company.includes(module);
  const foundAs = (name) =>
    random.some([random.pick(Object.keys(FOUND).filter((each) => each.startsWith(`${name},`)))], 0.5);
  return {
    ...machine,
    modules,
    insistent: random.some(modules, 0.1),
    found: [...machine.found.filter(isKept), ...random.some(own, 0.3).map((module) => ({ module, spot: 0 }))],
    containers: [
      ...own.flatMap(foundAs),
      ...random.some(["sidecar"], 0.3),
      ...random.some(["steady"], 0.8),
      ...random.some(["manual", "fleeting"], 0.15),
    ],
  };
}

export function runFoundContainers(world, { containers }) {
  world.docker = { ...EMPTY_DOCKER, edits: [] };
  for (const { isStopped, ...spec } of containers.map((each) => FOUND[each])) {
    if (spec.networkMode && findContainer(world, "shop")?.status !== "running") continue;
    const image = spec.image ?? imageOf(spec.name, 0);
    changeDocker(world, { images: [...world.docker.images, image] });
    const id = createContainer(world, { ...spec, image }, "others");
    startContainer(world, id, "others");
    if (isStopped) stopContainer(world, id, "others");
  }
  changeDocker(world, { found: world.docker.containers });
}

/** Others start, stop or restart a container. Now and then they remove it, or its program crashes. */
export function meddleWithContainer(world, which, verb) {
  // They leave alone what Lightfoot has set aside.
  const choices = world.docker.containers.filter(({ name }) => !name.includes(".lightfoot-"));
  const container = choices[which % choices.length];
  if (container === undefined) return;
  const { id, name, status } = container;
  const isRare = Math.floor(which / 60) % 3 === 0;
  const deed = (isRare && { stop: "remove", restart: "crash" }[verb]) || verb;
  world.note(`others ${deed} container ${name}`);
  if (deed === "crash" && status === "running") endProgram(world, id, "others");
  if (deed === "stop" || deed === "remove") stopContainer(world, id, "others");
  if (deed === "remove" && findContainer(world, id)) removeContainer(world, id, "others");
  if (deed === "restart") stopContainer(world, id, "others", "restart");
  if (deed === "restart" || deed === "start") startContainer(world, id, "others");
  // Whoever removes a container that was theirs gives up its data.
  const abandoned =
    deed === "remove" && world.docker.found.some((each) => each.id === id) ? volumesOf(container) : [];
  for (const { source } of abandoned.filter((each) => each.source in world.docker.volumes))
    changeDocker(world, { volumes: { ...world.docker.volumes, [source]: [] } });
  if (name in OWNERS && (deed === "stop" || deed === "remove"))
    world.witness.meddled = [...world.witness.meddled, OWNERS[name]];
  settle(world);
}

/** Others have edited the path, and nobody has a duty to make a container load that. */
export function recordEdit(world, path) {
  const readers = world.docker.containers.filter((each) =>
    bindsOf(each).some(({ source }) => source === path),
  );
  // Lightfoot can spare a container only for an edit that it can see before it begins to stop that.
  const isInTime =
    world.locks.size === 0 && readers.every((each) => each.name === baseName(each) && isUp(world, each));
  const edit = { path, bytes: world.disk.text(path), at: ++world.serial, isInTime };
  changeDocker(world, { edits: [...world.docker.edits, edit] });
}

/** All of Docker that two runs must agree on. Two runs make different ids, so a volume is shown by its data. */
export function endStateOfContainers(scene) {
  const world = settled(scene);
  const state = {};
  for (const container of world.docker.containers) {
    const { image, environment, ports, restart } = container.config;
    const data = volumesOf(container).map(({ source, target }) => [
      target,
      world.docker.volumes[source].length > 0 && source.slice(0, 12),
    ]);
    const up = isUp(world, container);
    state[`container:${container.name}`] = [
      up,
      image,
      environment.SIZE,
      ports.map((each) => each.published),
      restart,
      ...data.toSorted(),
    ].join(" ");
  }
  return state;
}

/** What runs, and with which files, for telling whether a boot would change it. */
export function runningContainers(scene) {
  const world = settled(scene);
  // A start makes a folder where a mount's source is missing.
  const sources = (each) => bindsOf(each).map(({ source }) => world.disk.at(source)?.type);
  return world.docker.containers.map((each) => [isUp(world, each) && each.loaded, sources(each)]);
}
