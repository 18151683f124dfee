import type { Value } from "../../model/value.ts";
import type { ApiContainer, ApiFields } from "./docker-api.ts";

/** A setting by its `docker run` flag, its field in the API, and the values that Docker puts there unasked. */
type Flag = [flag: string, field: string, ...defaults: Value[]];

const LIMITS: Flag[] = [
  ["--blkio-weight", "BlkioWeight"],
  ["--cpu-period", "CpuPeriod"],
  ["--cpu-quota", "CpuQuota"],
  ["--cpu-rt-period", "CpuRealtimePeriod"],
  ["--cpu-rt-runtime", "CpuRealtimeRuntime"],
  ["--cpu-shares", "CpuShares"],
  ["--cpuset-cpus", "CpusetCpus"],
  ["--cpuset-mems", "CpusetMems"],
  ["--memory-reservation", "MemoryReservation"],
  ["--pids-limit", "PidsLimit", -1],
];

const HOST_FLAGS: Flag[] = [
  ["--cgroup-parent", "CgroupParent"],
  ["--device-cgroup-rule", "DeviceCgroupRules"],
  ["--device-read-bps", "BlkioDeviceReadBps"],
  ["--device-read-iops", "BlkioDeviceReadIOps"],
  ["--device-write-bps", "BlkioDeviceWriteBps"],
  ["--device-write-iops", "BlkioDeviceWriteIOps"],
  ["--dns", "Dns"],
  ["--dns-option", "DnsOptions"],
  ["--dns-search", "DnsSearch"],
  ["--gpus", "DeviceRequests"],
  ["--group-add", "GroupAdd"],
  ["--init", "Init"],
  ["--ipc", "IpcMode", "private", "shareable"],
  ["--link", "Links"],
  ["--oom-kill-disable", "OomKillDisable"],
  ["--oom-score-adj", "OomScoreAdj"],
  ["--pid", "PidMode"],
  ["--privileged", "Privileged"],
  ["--publish-all", "PublishAllPorts"],
  ["--read-only", "ReadonlyRootfs"],
  ["--rm", "AutoRemove"],
  ["--runtime", "Runtime", "runc"],
  ["--security-opt", "SecurityOpt"],
  ["--shm-size", "ShmSize", 64 * 1024 * 1024],
  ["--storage-opt", "StorageOpt"],
  ["--sysctl", "Sysctls"],
  ["--ulimit", "Ulimits"],
  ["--userns", "UsernsMode"],
  ["--uts", "UTSMode"],
];

/** Those that an image can set too. */
export const CONFIG_FLAGS: Flag[] = [
  ["--domainname", "Domainname"],
  ["--health-cmd", "Healthcheck"],
  ["--interactive", "OpenStdin"],
  ["--stop-signal", "StopSignal"],
  ["--tty", "Tty"],
];

export function limitsOf({ HostConfig: host }: ApiContainer): Record<string, Value> {
  // Docker sets the swap limit itself: to twice the memory, or to -1 where the kernel cannot count swap.
  return inForce([...LIMITS, ["--memory-swap", "MemorySwap", -1, 2 * (host.Memory ?? 0)]], host);
}

export function extrasOf({ Id: id, Config: config, HostConfig: host }: ApiContainer): Record<string, Value> {
  // A container that shares a network is given that network's host name.
  const sharesNetwork = /^(host$|container:)/.test(host.NetworkMode ?? "");
  const hostname: Flag[] = sharesNetwork ? [] : [["--hostname", "Hostname", id.slice(0, 12)]];
  return { ...inForce([...CONFIG_FLAGS, ...hostname], config), ...inForce(HOST_FLAGS, host) };
}

export function inForce(flags: readonly Flag[], fields: ApiFields): Record<string, Value> {
  const settings: Record<string, Value> = {};
  for (const [flag, field, ...defaults] of flags) {
    const value = fields[field];
    if (!value || defaults.includes(value)) continue;
    if (typeof value !== "object" || Object.keys(value).length > 0) settings[flag] = value;
  }
  return settings;
}
