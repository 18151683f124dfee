import { existsSync, readFileSync } from "node:fs";

/** By protocol, the kernel's number for the state of a socket that waits for clients. */
const WAITING = { tcp: "0A", udp: "07" };

/** The ports that something on the machine listens on, each as `80/tcp`. */
export function listeningPorts(): Set<string> {
  const ports = new Set<string>();
  for (const [protocol, state] of Object.entries(WAITING)) {
    // There is no second table where IPv6 is turned off.
    for (const table of [`/proc/net/${protocol}`, `/proc/net/${protocol}6`].filter(existsSync)) {
      const sockets = readFileSync(table, "utf8").matchAll(/^ *\d+: \w+:(\w+) \S+ (\w+)/gm);
      for (const [, port = "", now] of sockets)
        if (now === state) ports.add(`${parseInt(port, 16)}/${protocol}`);
    }
  }
  return ports;
}
