import type { Docker } from "../../../host/docker.ts";
import type { Container } from "#model/container.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Disruption } from "#model/disruption.ts";
import type { Restorable } from "#model/intent.ts";
import { DOCKER_TARGET } from "#config/programs/docker.ts";
import { findContainer } from "../blast.ts";
import { isAsideName } from "./aside-names.ts";

const DAEMON_WAIT_MS = 60_000;
const POLL_MS = 250;

/** The ids of those that jobs took down. Going forward, `planned` is given, and what it says stays down is left out. */
export function containersToRestore(
  recorded: readonly Restorable[],
  planned?: readonly Disruption[],
): string[] {
  if (planned?.some(({ target, action }) => target === DOCKER_TARGET && action === "stop")) return [];
  const lost = planned ? recorded.flatMap((each) => each.lost ?? []) : [];
  return [...new Set(recorded.flatMap((each) => each.containers))].filter((id) => !lost.includes(id));
}

/**
 * Waits for the daemon, then starts those of these containers that are not running, and gives their names.
 * One that is gone is passed over. One that will not start is reported after all the others were tried.
 * Where they are the guests of a `host`, one that started before it has the old namespaces, and is restarted.
 */
export async function restoreContainers(
  docker: Docker,
  ids: readonly string[],
  host?: string,
): Promise<string[]> {
  if (ids.length === 0) return [];
  await waitForDaemon(docker);
  const started: string[] = [];
  const refusals: string[] = [];
  const [hosting] = host === undefined ? [] : await docker.containers([host]);
  const since = hosting?.running ? (hosting.startedAt ?? "") : "";
  for (const { id, name, running, autoRemove, startedAt = "" } of inStartOrder(
    await docker.containers(ids),
  )) {
    const isCutOff = Date.parse(startedAt) < Date.parse(since);
    // A job may have set one aside since it was taken down.
    if ((running && !isCutOff) || isAsideName(name)) continue;
    try {
      await (running ? docker.restart(id) : docker.start(id));
      started.push(name);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      // One start may hang while the daemon still answers, and the others must not stay down for that.
      if (error.reason === "DockerUnavailable") await docker.info();
      // Docker has deleted it, so no undo could bring it back. The report says that it is gone.
      if (autoRemove) continue;
      refusals.push(`container ${name} did not start again: ${error.message}`);
    }
  }
  if (refusals.length > 0) throw new Failure("RestoreFailed", refusals.join("\n"));
  return started;
}

/** Stops each before those that it depends on, so that none is killed before its grace period. */
export async function stopContainers(docker: Docker, ids: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  for (const { id } of inStartOrder(await docker.containers(ids)).toReversed()) await docker.stop(id);
}

/** The daemon answers only after it has started the containers that return by themselves. */
async function waitForDaemon(docker: Docker): Promise<void> {
  const deadline = performance.now() + DAEMON_WAIT_MS;
  for (;;) {
    try {
      await docker.info();
      return;
    } catch (error) {
      if (performance.now() >= deadline) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

function inStartOrder(containers: readonly Container[]): Container[] {
  const seen = new Set<Container>();
  const visit = (container: Container | undefined): Container[] => {
    if (container === undefined || seen.has(container)) return [];
    seen.add(container);
    return [...container.dependsOn.flatMap((each) => visit(findContainer(each, containers))), container];
  };
  return containers.flatMap(visit);
}
