import { existsSync, readdirSync } from "node:fs";
import { BlockList } from "node:net";
import os from "node:os";
import { textOf } from "#model/bytes.ts";
import { type Facts, systemOf } from "#model/facts.ts";
import type { Files } from "./files.ts";
import { addressOf } from "./proc-net.ts";
import { readOrNothing, unlessGone } from "./proc.ts";

const OS_RELEASE = ["/etc/os-release", "/usr/lib/os-release"];
const MAX_OS_RELEASE_BYTES = 64 * 1024;

/** Node's names for the processors that Go, Docker and Kubernetes call otherwise. */
const ARCHITECTURES: Record<string, string> = { x64: "amd64", ia32: "386", ppc64: "ppc64le" };

/** Under `--root`, the system is the one in that folder if it has an os-release. All else is this computer's. */
export function realFacts(files: Files): Partial<Facts> {
  const own = OS_RELEASE.map((path) => files.follow(path)).find((path) => files.stat(path)?.type === "file");
  const release =
    own === undefined
      ? OS_RELEASE.map(readOrNothing).find(Boolean)
      : textOf(files.read(own, MAX_OS_RELEASE_BYTES));
  const addresses = lastingAddresses(os.networkInterfaces(), readOrNothing("/proc/net/if_inet6"), portsOf);
  return {
    ...systemOf(release ?? ""),
    arch: ARCHITECTURES[process.arch] ?? process.arch,
    // Not the processors that we may use, which differ between a shell and the agent's unit.
    cpus: os.cpus().length,
    memoryMB: memoryMB(),
    // An empty list would be rendered into files while the network is still coming up.
    addresses: addresses.length > 0 ? addresses : undefined,
  };
}

const MEBIBYTE = 2 ** 20;
const MEMORY_BLOCKS = "/sys/devices/system/memory";

/** The installed memory. The usable memory changes with the kernel, a crash kernel and a hypervisor's balloon. */
function memoryMB(): number {
  const blockBytes = parseInt(readOrNothing(`${MEMORY_BLOCKS}/block_size_bytes`), 16);
  // A system container gets its own meminfo mounted, and the blocks are then its host's.
  if (!blockBytes || readOrNothing("/proc/self/mountinfo").includes(" /proc/meminfo "))
    return roundedUpMemory(os.totalmem() / MEBIBYTE);
  const blocks = readdirSync(MEMORY_BLOCKS).filter((name) => /^memory\d+$/.test(name));
  return (blocks.length * blockBytes) / MEBIBYTE;
}

/** The next size that memory comes in: 4, 5, 6 or 7 times a power of two. */
export function roundedUpMemory(usableMB: number): number {
  const step = 2 ** (Math.floor(Math.log2(usableMB)) - 2);
  return Math.ceil(usableMB / step) * step;
}

/** The interfaces that container runtimes, their networks and hypervisors make for their guests. */
const FOR_GUESTS =
  /^(docker|br-[0-9a-f]{12}$|veth|vnet|tap|virbr|podman|cni|flannel|cali|vxlan\.calico|tunl|cilium|lxc|weave|kube-|nodelocaldns)/;

/** The flags of an IPv6 address, from linux/if_addr.h. */
const [TEMPORARY, NO_DAD, DAD_FAILED, DEPRECATED] = [0x01, 0x02, 0x08, 0x20];

/** Undefined unless the interface is a bridge. */
function portsOf(name: string): string[] | undefined {
  const folder = `/sys/class/net/${name}/brif`;
  return existsSync(folder) ? unlessGone(() => readdirSync(folder)) : undefined;
}

type Address = Pick<os.NetworkInterfaceInfo, "address" | "family" | "cidr" | "internal">;

/** The machine's own addresses: IPv4 first, and each sort in order. `inet6` is the text of /proc/net/if_inet6. */
export function lastingAddresses(
  interfaces: Record<string, Address[] | undefined>,
  inet6: string,
  bridgePorts: (name: string) => string[] | undefined,
): string[] {
  // An address with a label, such as eth0:1, is listed as an interface of its own, after those of eth0.
  const byDevice = new Map<string, Address[]>();
  for (const [label, addresses = []] of Object.entries(interfaces)) {
    const device = label.replace(/:.*/, "");
    byDevice.set(device, [...(byDevice.get(device) ?? []), ...addresses]);
  }
  const isOwn = (device: string): boolean =>
    device !== "lo" &&
    !FOR_GUESTS.test(device) &&
    (bridgePorts(device)?.some((port) => !FOR_GUESTS.test(port)) ?? true);
  const ipv4 = [...byDevice].flatMap(([device, addresses]) => (isOwn(device) ? primaryIpv4(addresses) : []));
  const ipv6 = inet6.split("\n").flatMap((row) => {
    const [hex = "", , prefix, scope, flagsHex = "", device = ""] = row.split(/\s+/);
    const flags = parseInt(flagsHex, 16);
    // keepalived adds a floating address as a /128 with no check for duplicates.
    const isFloating = prefix === "80" && flags & NO_DAD;
    const isLasting = !isFloating && !(flags & (TEMPORARY | DAD_FAILED | DEPRECATED));
    return scope === "00" && isLasting && isOwn(device) ? hex : [];
  });
  const inOrder = ipv4.toSorted((a, b) => Buffer.compare(octetsOf(a), octetsOf(b)));
  return [...new Set([...inOrder, ...ipv6.toSorted().map((hex) => addressOf(Buffer.from(hex, "hex")))])];
}

const octetsOf = (ipv4: string): Buffer => Buffer.from(ipv4.split(".").map(Number));

/** A floating address is added to an interface that has one already, either in the same subnet or as a /32. */
function primaryIpv4(addresses: Address[]): string[] {
  const usable = addresses.filter(
    ({ family, internal, address }) => family === "IPv4" && !internal && !/^(127|169\.254)\./.test(address),
  );
  const prefixOf = ({ cidr }: Address): number => Number(cidr?.split("/")[1] ?? 32);
  const subnets = usable.filter((each) => prefixOf(each) < 32);
  const seen = new BlockList();
  return (subnets.length > 0 ? subnets : usable.slice(0, 1)).flatMap((each) => {
    if (seen.check(each.address)) return [];
    seen.addSubnet(each.address, prefixOf(each));
    return each.address;
  });
}
