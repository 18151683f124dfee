import type { Container, Daemon } from "#model/container.ts";
import type { Disruption, Return } from "#model/disruption.ts";
import { containerId } from "#model/step.ts";

export type RuntimeAction = "restart" | "stop" | "reboot";

/** Swarm and the kubelet replace their containers themselves. If we started one again, two would run. */
const ORCHESTRATOR_LABELS = ["com.docker.swarm.task.id", "io.kubernetes.pod.uid"];

/** An older daemon deletes the `--rm` containers when it starts, even with live-restore on. */
const KEEPS_AUTO_REMOVED_FROM = [24, 0, 8];

/**
 * The running containers that stop with the daemon, and how each returns. `liveRestore` is the setting at the
 * moment that the daemon stops, which is the file's if it is reloaded first.
 */
export function runtimeBlast(
  daemon: Pick<Daemon, "swarm" | "version">,
  containers: readonly Container[],
  action: RuntimeAction,
  liveRestore: boolean,
  because: string,
): Disruption[] {
  const isLive = liveRestore && !daemon.swarm && action !== "reboot";
  const losesAutoRemoved = action === "restart" && isOlder(daemon.version, KEEPS_AUTO_REMOVED_FROM);
  return containers
    .filter(({ running, autoRemove }) => running && (!isLive || (autoRemove && losesAutoRemoved)))
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map((container) => {
      const returns = action === "stop" ? "never" : fateOf(container, containers);
      const target = containerId(container.name);
      return { target, action: returns === "never" ? "stop" : "restart", because, collateral: true, returns };
    });
}

/** We stop them all ahead of the daemon. Docker takes that as a stop by hand, so only `always` returns by itself. */
export function bridgeBlast(daemon: Daemon, containers: readonly Container[], setting: string): Disruption[] {
  const stopped = containers.map((each): Container =>
    each.config.restart === "unless-stopped" ? { ...each, config: { ...each.config, restart: "no" } } : each,
  );
  return runtimeBlast(
    daemon,
    stopped,
    "restart",
    false,
    `Docker takes ${setting} only if no container runs when it starts`,
  );
}

/** Every container, stopped ones too, is out of Docker's sight once it starts with other storage. */
export function storageBlast(containers: readonly Container[], setting: string): Disruption[] {
  const because = `${setting} changes Docker's storage`;
  return containers
    .map(({ name }) => containerId(name))
    .toSorted()
    .map((target) => ({ target, action: "stop", because, collateral: true, returns: "never" }));
}

/** The ids to record before the daemon restarts or the machine reboots, for `restoreContainers`. */
export function restorable(containers: readonly Container[]): string[] {
  return containers
    .filter((each) => each.running && !isOrchestrated(each) && fateOf(each, containers) !== "never")
    .map((container) => container.id);
}

/** The names of the stopped containers that the daemon starts when it does, with live-restore or without. */
export function wokenByRestart(containers: readonly Container[]): string[] {
  return containers
    .filter((each) => !each.running && each.config.restart === "always" && each.startedAt !== undefined)
    .map((container) => container.name)
    .toSorted();
}

/** As Docker looks one up: by name, then by the start of its id. */
export function findContainer(reference: string, containers: readonly Container[]): Container | undefined {
  return (
    containers.find(({ name }) => name === reference) ?? containers.find(({ id }) => id.startsWith(reference))
  );
}

function fateOf(container: Container, all: readonly Container[], visiting: string[] = []): Return {
  if (isOrchestrated(container)) return "itself";
  if (container.autoRemove) return "never";
  const needed = container.dependsOn.map((reference): Return => {
    const other = findContainer(reference, all);
    if (other === undefined || !other.running) return "never";
    return visiting.includes(other.id) ? "itself" : fateOf(other, all, [...visiting, container.id]);
  });
  if (needed.includes("never")) return "never";
  // Whether `on-failure` returns depends on the exit code, which nobody knows beforehand.
  const byPolicy = container.config.restart === "always" || container.config.restart === "unless-stopped";
  return byPolicy && !needed.includes("restored") ? "itself" : "restored";
}

/** A version that is no number, as of a build from source, counts as older. */
export function isOlder(version: string, than: readonly number[]): boolean {
  const parts = version.split(".").map((part) => Number.parseInt(part, 10) || 0);
  const gaps = than.map((part, index) => (parts[index] ?? 0) - part);
  return (gaps.find((gap) => gap !== 0) ?? 0) < 0;
}

function isOrchestrated(container: Container): boolean {
  return ORCHESTRATOR_LABELS.some((label) => label in container.config.labels);
}
