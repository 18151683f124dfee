import { posix } from "node:path";
import type { Value } from "./value.ts";

/** Spelled as Compose does. */
export type RestartPolicy = "no" | "always" | "unless-stopped" | "on-failure" | `on-failure:${number}`;

export interface Port {
  /** Empty for every address. */
  hostIp: string;
  /** A port, a range to choose one from, or empty for any. */
  published: string;
  target: number;
  protocol: string;
}

export interface Mount {
  type: "bind" | "volume" | "tmpfs";
  /** A path on the machine or a volume's name. A declared volume without one is anonymous. */
  source?: string;
  target: string;
  readOnly: boolean;
  /** A bind mount's missing source is made, as a folder. Otherwise it is an error. */
  createSource?: boolean;
  propagation?: string;
  selinux?: "z" | "Z";
  noCopy?: boolean;
  tmpfsBytes?: number;
  /** Only this folder of the volume is mounted. */
  subpath?: string;
}

export interface Attachment {
  name: string;
  aliases: string[];
  /** Asked for, never one that Docker chose. */
  ipv4?: string;
  ipv6?: string;
}

export interface Device {
  source: string;
  target: string;
  permissions: string;
}

interface Logging {
  driver?: string;
  options: Record<string, string>;
}

export interface EnvFile {
  path: string;
  required: boolean;
}

/** What can be declared of a container, in the one form that a declaration and an inspection share. */
export interface ContainerSettings {
  image: string;
  command: string[];
  entrypoint: string[];
  /** May hold secrets. */
  environment: Record<string, string>;
  ports: Port[];
  volumes: Mount[];
  networks: Attachment[];
  /** `bridge`, `host` or `none`. Once inspected, also `container:ID` or the first network's name. */
  networkMode: string;
  restart: RestartPolicy;
  user: string;
  workingDir: string;
  labels: Record<string, string>;
  /** In capitals, without `CAP_`. */
  capAdd: string[];
  capDrop: string[];
  devices: Device[];
  /** Each is `name:address`. */
  extraHosts: string[];
  logging: Logging;
  /** 0 for no limit, as in `nanoCpus`. */
  memoryBytes: number;
  nanoCpus: number;
  stopSeconds: number;
  options: Options;
}

/** A field that is not declared is absent: it is left to the image and to Docker, and never compared. */
export interface ContainerSpec extends Partial<ContainerSettings> {
  name: string;
  image: string;
  envFiles?: EnvFile[];
}

export interface Container {
  id: string;
  name: string;
  imageId: string;
  /** Also while it is paused, or waiting for its restart policy to start it again. */
  running: boolean;
  /** Docker's word: created, running, paused, restarting, removing, exited or dead. */
  status: string;
  /** Identifies the running instance. Absent until its first start. */
  startedAt?: string;
  pid: number;
  exitCode: number;
  restartCount: number;
  /** From the image's own health check: starting, healthy or unhealthy. */
  health?: string;
  /** It was run with `--rm`. Docker deletes it when it stops, so it cannot be set aside or restored. */
  autoRemove: boolean;
  /** Docker's error message, if its last start failed. */
  startError?: string;
  /** The containers, by name or id, that must run before it can start. */
  dependsOn: string[];
  config: ContainerSettings;
  /** The limits that `docker update` sets, but for memory and CPUs, by flag. Only those in force. */
  limits: Record<string, Value>;
  /** The rarer settings, `options` among them, by `docker run` flag. Only those in force. */
  extras: Record<string, Value>;
}

/** What an image gives each container that is made from it. */
export interface Image extends Pick<
  ContainerSettings,
  "command" | "entrypoint" | "environment" | "user" | "workingDir" | "labels"
> {
  id: string;
  extras: Record<string, Value>;
}

/** The running daemon, which may differ from what its files say. */
export interface Daemon {
  version: string;
  liveRestore: boolean;
  /** It is a member of a swarm. */
  swarm: boolean;
  /** Hosts and CIDR ranges, with the loopback ranges that Docker always adds. */
  insecureRegistries: string[];
  /** Each ends in a slash. */
  mirrors: string[];
  loggingDriver: string;
  labels: string[];
  debug: boolean;
  experimental: boolean;
  runtimes: string[];
  defaultRuntime: string;
  storage: { root: string; driver: string; remapsUsers: boolean; inContainerd: boolean };
}

/** Enough to put a container back as it was. Made by `formerOf`. */
export interface FormerContainer {
  id: string;
  running: boolean;
  restart: RestartPolicy;
  /** The volumes that its replacement inherits, at each path where the declaration mounts nothing else. */
  volumes: Mount[];
  /** For an original, the ids of the containers that stopped because it was set aside. */
  guests?: string[];
}

/** One change to the container with a given name. It is stored in the intent, and holds secrets. */
export interface ContainerStep {
  name: string;
  /** Unique to the intent. It labels the container that the step makes, so that a later run knows it. */
  token: string;
  /** Absent to release the name. */
  spec?: ContainerSpec;
  /** The env files and the declared variables, merged. */
  environment: Record<string, string>;
  /** The container that had the name when the step was planned. */
  before?: FormerContainer;
  /** `before` is the original that we found. It stays, stopped, so that a release can restore it. */
  keepBefore: boolean;
  /** On release, the original to restore: the `before` of the step that set it aside. */
  original?: FormerContainer;
  /** Volumes that an earlier container of this name left behind, and that are mounted again. */
  returning?: Mount[];
  /** Another container takes a port, an address, a volume or a device that `before` has. */
  handsOver?: boolean;
  /** It is that other container. */
  takesOver?: boolean;
  /** It frees a port that no container takes, or it takes a port that a service has now. */
  freesPort?: boolean;
  awaitsPort?: boolean;
}

/** On each container that we make: the token of the step that made it. */
export const STEP_LABEL = "dev.lightfoot.step";

/** On each container that we make: where it mounts the named volumes that were declared, as a JSON list. */
export const VOLUMES_LABEL = "dev.lightfoot.volumes";

export const DEFAULT_STOP_SECONDS = 10;

export function capabilityName(spelling: string): string {
  return spelling.toUpperCase().replace(/^CAP_/, "");
}

/** A path inside a container, as Docker would clean it. */
export function cleanPath(path: string): string {
  return path === "" ? "" : posix.normalize(path).replace(/(?<=.)\/$/, "");
}

/**
 * The settings of a container that are handed to Docker and read back in one form: the Engine API's.
 * By Compose's name: the `docker run` flag, and the place in the API.
 */
export const OPTIONS = {
  cpu_shares: ["--cpu-shares", "HostConfig", "CpuShares"],
  dns: ["--dns", "HostConfig", "Dns"],
  dns_opt: ["--dns-option", "HostConfig", "DnsOptions"],
  dns_search: ["--dns-search", "HostConfig", "DnsSearch"],
  domainname: ["--domainname", "Config", "Domainname"],
  group_add: ["--group-add", "HostConfig", "GroupAdd"],
  healthcheck: ["--health-cmd", "Config", "Healthcheck"],
  hostname: ["--hostname", "Config", "Hostname"],
  init: ["--init", "HostConfig", "Init"],
  ipc: ["--ipc", "HostConfig", "IpcMode"],
  mem_reservation: ["--memory-reservation", "HostConfig", "MemoryReservation"],
  pid: ["--pid", "HostConfig", "PidMode"],
  pids_limit: ["--pids-limit", "HostConfig", "PidsLimit"],
  privileged: ["--privileged", "HostConfig", "Privileged"],
  read_only: ["--read-only", "HostConfig", "ReadonlyRootfs"],
  runtime: ["--runtime", "HostConfig", "Runtime"],
  security_opt: ["--security-opt", "HostConfig", "SecurityOpt"],
  shm_size: ["--shm-size", "HostConfig", "ShmSize"],
  stdin_open: ["--interactive", "Config", "OpenStdin"],
  stop_signal: ["--stop-signal", "Config", "StopSignal"],
  sysctls: ["--sysctl", "HostConfig", "Sysctls"],
  tmpfs: ["--tmpfs", "HostConfig", "Tmpfs"],
  tty: ["--tty", "Config", "Tty"],
  ulimits: ["--ulimit", "HostConfig", "Ulimits"],
} as const;

export type OptionName = keyof typeof OPTIONS;
export type Options = Partial<Record<OptionName, Value>>;

export const OPTION_NAMES = Object.keys(OPTIONS) as OptionName[];

export const DOCKER_LOGINS = "/root/.docker/config.json";

const HUB = "docker.io";
const HUB_NAMES = new Set([HUB, "index.docker.io", "registry-1.docker.io"]);

/** Docker Hub has several host names, and this picks one. */
export function canonicalRegistry(host: string): string {
  return HUB_NAMES.has(host) ? HUB : host;
}

/** The key in Docker's `config.json`. */
export function loginKeyOf(host: string): string {
  return HUB_NAMES.has(host) ? "https://index.docker.io/v1/" : host;
}

/** The host, with its port if it has one, that an image is pulled from. */
export function registryOf(image: string): string {
  return canonicalRegistry(splitHost(image).host);
}

/** One spelling for each image: `nginx` is `docker.io/library/nginx:latest`, and a digest beats a tag. */
export function canonicalImage(image: string): string {
  const host = registryOf(image);
  const [tagged = "", digest] = splitHost(image).rest.split("@");
  const [path = "", tag = "latest"] = tagged.split(":");
  const repository = host === HUB && !path.includes("/") ? `library/${path}` : path;
  return `${host}/${repository}${digest === undefined ? `:${tag}` : `@${digest}`}`;
}

function splitHost(image: string): { host: string; rest: string } {
  const slash = image.indexOf("/");
  const first = image.slice(0, Math.max(slash, 0));
  const isHost = first === "localhost" || /[.:A-Z]/.test(first);
  return isHost ? { host: first, rest: image.slice(slash + 1) } : { host: HUB, rest: image };
}
