import { hasType, nameIn } from "#model/address.ts";
import { connectionsIn, type Client } from "#model/client.ts";
import type { Disruption } from "#model/disruption.ts";
import { counted, listed } from "#model/wording.ts";

const DOING = {
  reload: "reloading",
  restart: "restarting",
  recreate: "recreating",
  stop: "stopping",
  reboot: "rebooting",
};

type Dropping = Pick<Disruption, "target" | "action" | "clients"> & { done?: boolean };

/** "restarting postgresql drops 14 connections from container shop and web-2". Undefined if nobody is connected. */
export function clientsSentence({ target, action, clients = [], done }: Dropping): string | undefined {
  if (clients.length === 0) return undefined;
  const sources = listed(clients.map(({ from }) => nameOfClient(from)));
  return `${DOING[action]} ${nameOfClient(target)} ${done ? "dropped" : "drops"} ${connectionsOf(clients)} from ${sources}`;
}

export function connectionsOf(clients: readonly Client[]): string {
  return counted(connectionsIn(clients), "connection");
}

export function nameOfClient(from: string): string {
  if (hasType(from, "container")) return `container ${nameIn(from)}`;
  return hasType(from, "service") ? nameIn(from).replace(/\.service$/, "") : from;
}
