// Reads the tables under /proc/PID/net, which are those of the process's network namespace. proc(5) describes them.
import { endianness } from "node:os";
import { once } from "#model/once.ts";
import type { Endpoint, NetworkNamespace, TcpSocket } from "#model/process.ts";
import { readOrNothing } from "./proc.ts";

/** The kernel's numbers for the states are 01 for established, and 0A for listening. */
const TCP_ROW = /^ *\d+: (\w+):(\w+) (\w+):(\w+) (01|0A) \S+ \S+ \S+ +\d+ +-?\d+ (\d+)/gm;
/** A connected stream or packet socket has a path only on the server's side. */
const ACCEPTED_UNIX_ROW = /^\w+: \w+ \w+ \w+ 000[15] 03 +(\d+) (.+)$/gm;

export function networkOf(pid: string): NetworkNamespace {
  const table = (name: string): string => readOrNothing(`/proc/${pid}/net/${name}`);
  return {
    addresses: once(
      () =>
        new Set([
          ...Array.from(table("fib_trie").matchAll(/([\d.]+)\n +\/32 host LOCAL/g), ([, ipv4 = ""]) => ipv4),
          ...(table("if_inet6").match(/^\w{32}/gm) ?? []).map((hex) => addressOf(Buffer.from(hex, "hex"))),
        ]),
    ),
    tcp: once(() => parseTcp(table("tcp") + table("tcp6"))),
    acceptedUnix: once(
      () =>
        new Map(
          Array.from(table("unix").matchAll(ACCEPTED_UNIX_ROW), ([, inode = "", path = ""]) => [inode, path]),
        ),
    ),
  };
}

function parseTcp(text: string): TcpSocket[] {
  const addresses = new Map<string, string>();
  const endpoint = (hex = "", port = ""): Endpoint => {
    const address = addresses.get(hex) ?? addressOf(inNetworkOrder(Buffer.from(hex, "hex")));
    addresses.set(hex, address);
    return { address, port: parseInt(port, 16) };
  };
  return Array.from(
    text.matchAll(TCP_ROW),
    ([, local, localPort, remote, remotePort, state, inode = ""]) => ({
      inode,
      isListening: state === "0A",
      local: endpoint(local, localPort),
      remote: endpoint(remote, remotePort),
    }),
  );
}

/** The kernel prints each four bytes of an address as a number. */
function inNetworkOrder(bytes: Buffer): Buffer {
  return endianness() === "LE" ? bytes.swap32() : bytes;
}

export function addressOf(bytes: Buffer): string {
  const hex = bytes.toString("hex");
  if (bytes.length === 4 || /^0{20}f{4}/.test(hex)) return bytes.subarray(-4).join(".");
  return new URL(`http://[${hex.replace(/.{4}(?!$)/g, "$&:")}]`).hostname.slice(1, -1);
}
