// The flags of dockerd, which set the same things as the keys of daemon.json.
import type { Value } from "#model/value.ts";

/** The keys whose flags are not just named after them. */
const FLAGS: Record<string, string[]> = {
  "authorization-plugins": ["--authorization-plugin"],
  bridge: ["--bridge", "-b"],
  "cdi-spec-dirs": ["--cdi-spec-dir"],
  debug: ["--debug", "-D"],
  "default-address-pools": ["--default-address-pool"],
  "default-network-opts": ["--default-network-opt"],
  "default-ulimits": ["--default-ulimit"],
  "dns-opts": ["--dns-opt"],
  "exec-opts": ["--exec-opt"],
  features: ["--feature"],
  graph: ["--graph", "-g"],
  group: ["--group", "-G"],
  "host-gateway-ips": ["--host-gateway-ip"],
  hosts: ["--host", "-H"],
  "insecure-registries": ["--insecure-registry"],
  labels: ["--label"],
  "log-level": ["--log-level", "-l"],
  "log-opts": ["--log-opt"],
  "node-generic-resources": ["--node-generic-resource"],
  pidfile: ["--pidfile", "-p"],
  "registry-mirrors": ["--registry-mirror"],
  runtimes: ["--add-runtime"],
  "storage-driver": ["--storage-driver", "-s"],
  "storage-opts": ["--storage-opt"],
};

/** Each use of a flag for the key. The value of a flag that takes none is empty. */
export function flagsFor(key: string, commandLine: string): { flag: string; value: string }[] {
  const flags = (Object.hasOwn(FLAGS, key) && FLAGS[key]) || [`--${key}`];
  const words = commandLine.replaceAll(/["']/g, "").split(/\s+/);
  return words.flatMap((word, index) => {
    // A short flag may be joined to its value, as in -Hfd://.
    const [, flag = "", joined] = /^(--[^=]+|-\w)=?(.+)?$/.exec(word) ?? [];
    const next = words[index + 1] ?? "";
    return flags.includes(flag) ? { flag, value: joined ?? (next.startsWith("-") ? "" : next) } : [];
  });
}

/** Docker refuses to start if a key is also a flag. It merges only `runtimes`, and takes the keys of `proxies` one by one. */
export function clashOf(
  settings: Record<string, Value>,
  commandLine: string,
): { key: string; flag: string } | undefined {
  const { runtimes: _, proxies, ...rest } = settings;
  return [...Object.keys(rest), ...Object.keys(proxies ?? {})]
    .flatMap((key) => flagsFor(key, commandLine).map(({ flag }) => ({ key, flag })))
    .at(0);
}
