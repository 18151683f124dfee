import { groupBy } from "./group-by.ts";

/** The connections from one source to one port. */
export interface Client {
  /** `service:NAME`, `container:NAME`, a Machine's name, or an address. */
  from: string;
  /** The server's own TCP port, or else the path of its Unix socket. */
  port?: number;
  socket?: string;
  connections: number;
}

/** A public server has too many clients to name, so the rest are counted together. */
const MAX_NAMED = 100;
const OTHERS = "others";

/** One entry for each source and port, the busiest first. `names` has the Machines' names by their addresses. */
export function mergedClients(clients: readonly Client[], names?: ReadonlyMap<string, string>): Client[] {
  const all = summed(clients.map((client) => ({ ...client, from: names?.get(client.from) ?? client.from })));
  const named = all.filter(({ from }) => from !== OTHERS).slice(0, MAX_NAMED);
  const rest = all.filter((client) => !named.includes(client));
  return [...named, ...summed(rest.map((client) => ({ ...client, from: OTHERS })))];
}

function summed(clients: readonly Client[]): Client[] {
  return [...groupBy(clients, ({ from, port, socket }) => `${from} ${port} ${socket}`)]
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([, own]) => ({ ...own[0]!, connections: connectionsIn(own) }))
    .toSorted((a, b) => b.connections - a.connections);
}

export function connectionsIn(clients: readonly Client[]): number {
  return clients.reduce((sum, { connections }) => sum + connections, 0);
}

/** An address that several Machines share names none of them. */
export function namesByAddress(machines: readonly { name: string; address?: string }[]): Map<string, string> {
  const byAddress = groupBy(machines, ({ address }) => address?.toLowerCase());
  return new Map(
    [...byAddress].flatMap(([address, own]) =>
      address && own.length === 1 ? [[address, own[0]!.name]] : [],
    ),
  );
}
