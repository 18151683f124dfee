// A guest is a container that lives in another's network, process or IPC namespace, or that links to it.
import { hasType, nameIn } from "#model/address.ts";
import type { Container, Daemon } from "#model/container.ts";
import type { Disruption } from "#model/disruption.ts";
import { containerId } from "#model/step.ts";
import { findContainer, isOlder } from "./blast.ts";

export type HostAction = "restart" | "recreate" | "stop";

export interface Guest {
  container: Container;
  /** The container whose restart or removal affects it. */
  host: Container;
  isLost: boolean;
}

/**
 * The running containers that an action on the named one kills or cuts off, directly or through each other. The guests
 * of a stopped container still hold its old namespaces, so starting it counts as a restart for them.
 */
export function guestsOf(name: string, containers: readonly Container[], action: HostAction): Guest[] {
  const first = containers.find((each) => each.name === name);
  const actions = new Map<Container, HostAction>(first ? [[first, action]] : []);
  const guests = new Map<Container, Guest>();
  // A Map's loop also visits what is added to it meanwhile.
  for (const [host, fate] of actions) {
    for (const container of containers.filter((each) => each.running && each !== first)) {
      const result = fateOf(container, host, fate, containers);
      // It is cut off already, and nothing is gained by stopping it.
      if (result === "stop" && !host.running) continue;
      const known = actions.get(container);
      if (result === undefined || known === result || known === "stop") continue;
      actions.delete(container);
      actions.set(container, result);
      guests.set(container, { container, host, isLost: result === "stop" });
    }
  }
  return [...guests.values()];
}

/** An older daemon sometimes deletes a `--rm` container as it restarts it. We try, and promise nothing. */
const RESTARTS_AUTO_REMOVED_FROM = [23];

export function guestDisruptions(guests: readonly Guest[], daemon?: Daemon): Disruption[] {
  const isRisky = daemon !== undefined && isOlder(daemon.version, RESTARTS_AUTO_REMOVED_FROM);
  return guests.map(({ container, host, isLost }) => {
    const mayBeDeleted = !isLost && container.autoRemove && isRisky;
    const risk = mayBeDeleted ? ", and this Docker may delete it at a restart, since it has --rm" : "";
    return {
      target: containerId(container.name),
      action: isLost || mayBeDeleted ? "stop" : "restart",
      because: `it ${tiesTo(container, host).join(" and ")} container ${host.name}${risk}`,
      collateral: true,
      follows: containerId(host.name),
      returns: isLost || mayBeDeleted ? "never" : "restored",
    };
  });
}

/** The stopped containers that could never start again once the named one is gone. */
export function strandedBy(name: string, containers: readonly Container[]): Container[] {
  const host = containers.find((each) => each.name === name);
  return containers.filter(
    (each) => host && !each.running && fateOf(each, host, "recreate", containers) === "stop",
  );
}

function fateOf(
  guest: Container,
  host: Container,
  action: HostAction,
  all: readonly Container[],
): "restart" | "stop" | undefined {
  if (!guest.dependsOn.some((reference) => findContainer(reference, all) === host)) return undefined;
  const shared = namespacesOf(guest).filter(([, reference]) => findContainer(reference, all) === host);
  // Docker rewrites a link's address when its container restarts, but ties the link to that one container.
  if (shared.length === 0) return action === "restart" ? undefined : "stop";
  // Docker stores an id in place of a name that it can look up, so only a guest made before its host has a name.
  const followsName = shared.every(([, reference]) => reference === host.name);
  const canJoin = action === "restart" || (action === "recreate" && followsName);
  const isDeleted = guest.autoRemove && shared.some(([kind]) => kind === "processes");
  const hasOthers = guest.dependsOn
    .map((reference) => findContainer(reference, all))
    .every((other) => other === host || other?.running);
  return canJoin && hasOthers && !isDeleted ? "restart" : "stop";
}

function tiesTo(guest: Container, host: Container): string[] {
  const shared = namespacesOf(guest).filter(([, reference]) => findContainer(reference, [host]));
  return shared.length === 0 ? ["links to"] : shared.map(([kind]) => `shares the ${kind} of`);
}

function namespacesOf({ config }: Container): [kind: string, reference: string][] {
  const modes = { network: config.networkMode, processes: config.options.pid, IPC: config.options.ipc };
  return Object.entries(modes).flatMap(([kind, mode]): [string, string][] =>
    typeof mode === "string" && hasType(mode, "container") ? [[kind, nameIn(mode)]] : [],
  );
}
