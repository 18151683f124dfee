import { DOCKER_UNIT } from "#config/programs/docker.ts";
import type { Revision } from "#model/claim.ts";
import type { Consumer } from "#model/consumer.ts";
import type { Container, Image } from "#model/container.ts";
import { Failure, Timeout } from "#model/diagnostic.ts";
import { recordsOn, type Ledger } from "#model/ledger.ts";
import { isRunning } from "#model/unit.ts";
import type { System } from "../../../host/host.ts";
import { olderComposeNames } from "../../container/adoption.ts";
import type { Live, Trouble } from "../../input.ts";
import { servicesLeftDown } from "../../left-down.ts";
import { socketsToSee } from "../sockets.ts";

/** What the modules name. */
export interface Named {
  units: string[];
  containers: string[];
  /** The ids of the containers that we made. */
  made: ReadonlySet<string>;
  /** The ids of the originals that we set aside, and the volumes that our containers have had. */
  originals?: string[];
  volumes?: string[];
}

type UnitsSeen = Pick<Live, "units" | "systemdTrouble">;
type DockerSeen = Pick<
  Live,
  "daemon" | "containers" | "images" | "askedToStop" | "deletedVolumes" | "dockerTrouble"
>;

const NO_CONTAINERS: DockerSeen = { containers: [], images: new Map() };

/** Only what is named, with one call to systemd. */
export async function observeLive(system: System, named: Named): Promise<Live> {
  const hasContainers = named.containers.length > 0;
  const names = [...named.units, ...(hasContainers ? [DOCKER_UNIT] : [])];
  const units = await askSystemd(() => system.systemd.show(names));
  const docker = hasContainers ? await askDocker(system, units, named, named.containers) : NO_CONTAINERS;
  return { boot: system.bootId(), ...units, ...docker };
}

/** Everything that is running. A daemon that has already failed to answer is not asked again. */
export async function surveyLive(
  system: System,
  named: Named,
  { known, withDocker = true }: { known?: Live; withDocker?: boolean },
): Promise<Live> {
  const units = known?.systemdTrouble
    ? known
    : await askSystemd(() => system.systemd.survey([...named.units, DOCKER_UNIT]));
  const ask = async (): Promise<DockerSeen> =>
    withDocker ? askDocker(system, units, named, undefined) : NO_CONTAINERS;
  return {
    ...(known?.dockerTrouble ? known : await ask()),
    boot: system.bootId(),
    units: units.units,
    systemdTrouble: units.systemdTrouble,
    listening: named.containers.length > 0 ? system.listeningPorts() : undefined,
  };
}

async function askSystemd(ask: () => Promise<Live["units"]>): Promise<UnitsSeen> {
  try {
    return { units: await ask() };
  } catch (error) {
    return { units: new Map(), systemdTrouble: troubleOf(error) };
  }
}

async function askDocker(
  { docker }: System,
  { units }: UnitsSeen,
  named: Named,
  names: string[] | undefined,
): Promise<DockerSeen> {
  const unit = units.get(DOCKER_UNIT);
  // systemd holds the socket, so asking a stopped daemon would start it.
  if (unit?.loadState === "loaded" && !isRunning(unit)) {
    const message = `Docker is not running; start it, or declare ${DOCKER_UNIT} with state: running`;
    return { ...NO_CONTAINERS, dockerTrouble: { absent: true, message } };
  }
  try {
    const [daemon, containers] = await Promise.all([docker.info(), docker.containers(names)]);
    const missing = names?.filter((name) => !containers.some((each) => each.name === name)) ?? [];
    const originals = names ? (named.originals ?? []) : [];
    containers.push(...(await docker.containers([...missing.flatMap(olderComposeNames), ...originals])));
    const found = containers.filter(
      ({ id, name }: Container) => named.containers.includes(name) && !named.made.has(id),
    );
    const images = new Map<string, Image>();
    for (const id of new Set(found.map(({ imageId }) => imageId))) {
      const image = await docker.image(id);
      if (image) images.set(id, image);
    }
    const stopped = containers.filter(({ name, running }) => !running && named.containers.includes(name));
    const askedToStop = new Set(
      stopped.filter((each) => docker.wasAskedToStop(daemon, each)).map(({ id }) => id),
    );
    const deletedVolumes = new Set<string>();
    const inUse = new Set(containers.flatMap(({ config }) => config.volumes.map(({ source }) => source)));
    for (const volume of names ? [] : (named.volumes ?? []))
      if (!inUse.has(volume) && !(await docker.hasVolume(volume))) deletedVolumes.add(volume);
    return { daemon, containers, images, askedToStop, deletedVolumes };
  } catch (error) {
    const trouble = troubleOf(error);
    return {
      ...NO_CONTAINERS,
      dockerTrouble: { ...trouble, absent: trouble.absent && unit?.loadState !== "loaded" },
    };
  }
}

function troubleOf(error: unknown): Trouble {
  if (!(error instanceof Failure)) throw error;
  return { absent: !(error instanceof Timeout), message: error.message };
}

export function namedBy(consumers: readonly Consumer[], ledger: Ledger, revision: Revision): Named {
  const namesOf = (type: Consumer["type"]): string[] =>
    consumers.flatMap((each) => (each.type === type ? each.name : []));
  const records = recordsOn(ledger, "container");
  const containers = [...new Set([...namesOf("container"), ...records.map(({ name }) => name)])];
  return {
    units: [...namesOf("unit"), ...servicesLeftDown(ledger), ...socketsToSee(revision)],
    containers,
    originals: records.flatMap(({ id, original }) => (original && original.id !== id ? original.id : [])),
    volumes: containers
      .flatMap((name) => ledger.volumes.get(name) ?? [])
      .flatMap(({ source }) => source ?? []),
    made: new Set(records.flatMap(({ id, original }) => (id !== undefined && id !== original?.id ? id : []))),
  };
}
