// Who is connected to a service or a container now.
import { addressOf, hasType, nameIn, type Target } from "#model/address.ts";
import type { Client } from "#model/client.ts";
import type { Disruption } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import { once, oncePer } from "#model/once.ts";
import type { Endpoint, NetworkNamespace, Process, TcpSocket } from "#model/process.ts";
import type { Live } from "../primitives/input.ts";

const ANY_ADDRESS = ["0.0.0.0", "::"];
const NOT_ACCEPTED = "0";
/** Stands for a client of a Unix socket that belongs to no unit or container. */
const LOCAL = "localhost";

export function dropsConnections({ target, action, skipped }: Disruption): boolean {
  return action !== "reload" && !skipped && (hasType(target, "service") || hasType(target, "container"));
}

const keyOf = ({ address, port }: Endpoint): string => `${address} ${port}`;

const tableOf = oncePer((network: NetworkNamespace) => {
  const all = groupBy(network.tcp(), ({ isListening }) => isListening);
  const established = all.get(false) ?? [];
  return {
    listeners: groupBy(all.get(true) ?? [], ({ local }) => local.port),
    established,
    byLocal: once(() => groupBy(established, ({ local }) => keyOf(local))),
  };
});

export class Connections {
  readonly #live: Live;
  readonly #processes: readonly Process[];
  readonly #init: Process | undefined;
  readonly #containers: Map<string, string>;
  readonly #byTarget: Map<Target | undefined, Process[]>;
  readonly #networks = once(() => [...new Set(this.#processes.map((process) => process.network()))]);
  /** By inode. systemd keeps copies of its services' sockets, so it comes first and they replace it. */
  readonly #holders = once(
    () =>
      new Map(
        this.#processes.flatMap((process) => Array.from(process.sockets(), (inode) => [inode, process])),
      ),
  );

  constructor(live: Live, processes: readonly Process[]) {
    this.#live = live;
    this.#processes = processes.toSorted((a, b) => a.pid - b.pid);
    this.#init = processes.find(({ pid }) => pid === 1);
    this.#containers = new Map(live.containers.map(({ id, name }) => [id, name]));
    this.#byTarget = groupBy(processes, (process) => this.#targetOf(process));
  }

  /** Whether the target has clients on a Unix socket. The kernel's tables do not tell who those are. */
  hasUnixClients(target: Target): boolean {
    return this.#acceptedUnix(target).length > 0;
  }

  /** `unixPeers` gives the inode at the other end of each Unix socket. A target's own processes are not its clients. */
  clientsOf(target: Target, unixPeers: ReadonlyMap<string, string>): Client[] {
    const unix = this.#acceptedUnix(target).flatMap(([inode, socket]): Client[] => {
      const peer = unixPeers.get(inode);
      const holder = peer === undefined ? undefined : this.#holders().get(peer);
      // Our own process is not among the holders, and its connection to Docker is no client.
      if (peer !== undefined && holder === undefined) return [];
      return [{ from: (holder && this.#targetOf(holder)) ?? LOCAL, socket, connections: 1 }];
    });
    return [...this.#tcpClients(this.#ending(target)), ...unix].filter(({ from }) => from !== target);
  }

  /**
   * The processes that end with the target. Some units let the others live on, as sshd does its sessions. An init
   * script's unit only seems to: systemd leaves the killing to the script.
   */
  #ending(target: Target): Process[] {
    const processes = this.#byTarget.get(target) ?? [];
    const unit = hasType(target, "service") ? this.#live.units.get(nameIn(target)) : undefined;
    const spares = unit?.sparesChildren && unit.mainPid !== undefined && unit.enablement !== "generated";
    return spares ? processes.filter(({ pid }) => pid === unit.mainPid) : processes;
  }

  /** A connection that systemd also holds is kept for the next run, as those of the journal are. */
  #acceptedUnix(target: Target): [inode: string, path: string][] {
    const accepted = new Map<string, string>();
    for (const process of this.#ending(target)) {
      for (const inode of process.sockets()) {
        const path = process.network().acceptedUnix().get(inode);
        if (path !== undefined && !this.#init?.sockets().has(inode)) accepted.set(inode, path);
      }
    }
    return [...accepted];
  }

  #tcpClients(servers: readonly Process[]): Client[] {
    const held = new Set(servers.flatMap((process) => [...process.sockets()]));
    if (held.size === 0) return [];
    // A socket that systemd passed on is in the machine's namespace, wherever the service is.
    const networks = new Set([...servers, this.#init].flatMap((process) => process?.network() ?? []));
    const proxies = new Map<Process, number>();
    const direct = [...networks].flatMap((network) =>
      inbound(network, held).flatMap((socket): Client[] => {
        const { port } = socket.local;
        const peer = this.#peerOf(network, socket);
        if (peer && isDockerProxy(peer)) proxies.set(peer, port);
        else return [{ from: (peer && this.#targetOf(peer)) ?? socket.remote.address, port, connections: 1 }];
        return [];
      }),
    );
    const proxied = [...proxies].flatMap(([proxy, port]) =>
      this.#tcpClients([proxy]).map((client) => ({ ...client, port })),
    );
    return [...direct, ...proxied];
  }

  /** The process at the other end, if it is on this machine. */
  #peerOf(network: NetworkNamespace, { local, remote }: TcpSocket): Process | undefined {
    const isLoopback = remote.address === "::1" || remote.address.startsWith("127.");
    const homes = isLoopback
      ? [network]
      : this.#networks().filter((each) => each.addresses().has(remote.address));
    for (const home of homes) {
      const ends = tableOf(home).byLocal().get(keyOf(remote)) ?? [];
      // A client of a published port knows the server by another address.
      const end = ends.find((each) => keyOf(each.remote) === keyOf(local)) ?? ends[0];
      if (end) return this.#holders().get(end.inode);
    }
    return undefined;
  }

  #targetOf({ unit, container }: Process): Target | undefined {
    const name = container && this.#containers.get(container);
    if (name) return addressOf("container", name);
    return unit === undefined || unit.startsWith("user@") ? undefined : addressOf("service", unit);
  }
}

/** The connections that were made to whoever holds these sockets, with those that still wait to be accepted. */
function inbound(network: NetworkNamespace, held: ReadonlySet<string>): TcpSocket[] {
  const { listeners, established } = tableOf(network);
  return established.filter(({ inode, local }) => {
    if (inode !== NOT_ACCEPTED && !held.has(inode)) return false;
    return listeners
      .get(local.port)
      ?.some(
        (listener) =>
          [...ANY_ADDRESS, local.address].includes(listener.local.address) &&
          (inode !== NOT_ACCEPTED || held.has(listener.inode)),
      );
  });
}

/** It passes on the connections to a published port that the kernel does not, so its clients are the container's. */
function isDockerProxy(process: Process): boolean {
  return process.container === undefined && process.argv().includes("-container-ip");
}
