import { mergedClients } from "#model/client.ts";
import type { Disruption } from "#model/disruption.ts";
import type { Process } from "#model/process.ts";
import type { Commands } from "../host/commands.ts";
import { Connections, dropsConnections } from "../plan/clients.ts";
import type { Live } from "../primitives/input.ts";

const TIMEOUT_MS = 10_000;

interface Seen {
  live: Live;
  processes: () => readonly Process[];
  /** By address: the name of the Machine that has it. */
  machineNames?: ReadonlyMap<string, string>;
}

/** Adds who is connected to each thing that stops. */
export async function withClients<T extends Disruption>(
  commands: Commands,
  { live, processes, machineNames }: Seen,
  disruptions: T[],
): Promise<T[]> {
  const stopping = disruptions.filter(dropsConnections);
  if (stopping.length === 0) return disruptions;
  const connections = new Connections(live, processes());
  const needsPeers = stopping.some(({ target }) => connections.hasUnixClients(target));
  const peers = needsPeers ? await unixPeers(commands) : new Map<string, string>();
  return disruptions.map((each) =>
    dropsConnections(each)
      ? { ...each, clients: mergedClients(connections.clientsOf(each.target, peers), machineNames) }
      : each,
  );
}

/** Only netlink tells a Unix socket's peer, and Node cannot speak that. Empty on a machine without `ss`. */
async function unixPeers(commands: Commands): Promise<Map<string, string>> {
  const { stdout } = await commands.run(["ss", "--unix", "--numeric"], TIMEOUT_MS, { needsSbin: true });
  return new Map(
    Array.from(stdout.matchAll(/ (\d+) +\* (\d+) *$/gm), ([, own = "", peer = ""]) => [own, peer]),
  );
}
