import type { Daemon } from "../../model/container.ts";

/**
 * Whether the daemon would pull from `host` without verified TLS. Docker also accepts a name that resolves
 * into one of its ranges, which only a pull can show.
 */
export function trusts(daemon: Pick<Daemon, "insecureRegistries">, host: string): boolean {
  const name = host.replace(/:\d+$/, "");
  const address = ipv4Number(name === "localhost" ? "127.0.0.1" : name);
  return daemon.insecureRegistries.some(
    (entry) => entry === host || `[${entry}` === name.replace(/]$/, "/128") || inRange(address, entry),
  );
}

function inRange(address: number | undefined, range: string): boolean {
  const [network = "", bits] = range.split("/");
  const base = ipv4Number(network);
  if (address === undefined || base === undefined || bits === undefined) return false;
  const size = 2 ** (32 - Number(bits));
  return Math.floor(address / size) === Math.floor(base / size);
}

function ipv4Number(text: string): number | undefined {
  if (!/^\d+(\.\d+){3}$/.test(text)) return undefined;
  return text.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
}
