import type { Attachment, Container, ContainerSpec, Daemon, Image, RestartPolicy } from "#model/container.ts";

export type Login = { username: string; password: string } | { identitytoken: string };

/**
 * Every call has a timeout and rejects only with a `Failure`. Its reason is DockerUnavailable where the
 * daemon is absent or hung; otherwise it is DockerConflict or DockerRefused, with Docker's own words.
 *
 * Where systemd holds the socket, any call starts a daemon that was stopped.
 */
export interface Docker {
  info(): Promise<Daemon>;
  /** Whether the daemon has accepted a reload between these two times, in milliseconds since 1970. */
  hasReloaded(since: number, until: number): Promise<boolean>;
  /** Those with exactly these names or full ids, or all, running or not. Missing ones are left out. */
  containers(names?: readonly string[]): Promise<Container[]>;
  /** Whether a stopped container was asked to stop, as opposed to ending by itself, or with the daemon or the machine. */
  wasAskedToStop(daemon: Daemon, container: Container): boolean;
  hasVolume(name: string): Promise<boolean>;
  image(reference: string): Promise<Image | undefined>;
  pull(reference: string, login: Login | undefined): Promise<void>;
  ensureNetwork(name: string): Promise<void>;
  /** Makes its missing volumes, joins only the first of its networks, and ignores `envFiles`. Gives the id. */
  create(spec: ContainerSpec): Promise<string>;
  connect(id: string, network: Attachment): Promise<void>;
  /** Does nothing to one that runs. */
  start(id: string): Promise<void>;
  /** Waits out the container's own grace period. Does nothing to one that is stopped or gone. */
  stop(id: string): Promise<void>;
  restart(id: string): Promise<void>;
  signal(id: string, signal: "SIGHUP"): Promise<void>;
  rename(id: string, name: string): Promise<void>;
  setRestartPolicy(id: string, policy: RestartPolicy): Promise<void>;
  /** Removes a stopped container, never its volumes. Does nothing to one that is gone. */
  remove(id: string): Promise<void>;
  /** The last lines of both streams. Empty where the logging driver cannot be read. */
  logs(id: string, lines: number): Promise<string>;
}
