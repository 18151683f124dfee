import type { Value } from "./value.ts";

/**
 * The settings of a container that are handed to Docker and read back in one form: the Engine API's.
 * By Compose's name: the `docker run` flag, and the place in the API.
 */
export const OPTIONS = {
  cpu_shares: ["--cpu-shares", "HostConfig", "CpuShares"],
  dns: ["--dns", "HostConfig", "Dns"],
  dns_opt: ["--dns-option", "HostConfig", "DnsOptions"],
  dns_search: ["--dns-search", "HostConfig", "DnsSearch"],
  domainname: ["--domainname", "Config", "Domainname"],
  group_add: ["--group-add", "HostConfig", "GroupAdd"],
  healthcheck: ["--health-cmd", "Config", "Healthcheck"],
  hostname: ["--hostname", "Config", "Hostname"],
  init: ["--init", "HostConfig", "Init"],
  ipc: ["--ipc", "HostConfig", "IpcMode"],
  mem_reservation: ["--memory-reservation", "HostConfig", "MemoryReservation"],
  pid: ["--pid", "HostConfig", "PidMode"],
  pids_limit: ["--pids-limit", "HostConfig", "PidsLimit"],
  privileged: ["--privileged", "HostConfig", "Privileged"],
  read_only: ["--read-only", "HostConfig", "ReadonlyRootfs"],
  runtime: ["--runtime", "HostConfig", "Runtime"],
  security_opt: ["--security-opt", "HostConfig", "SecurityOpt"],
  shm_size: ["--shm-size", "HostConfig", "ShmSize"],
  stdin_open: ["--interactive", "Config", "OpenStdin"],
  stop_signal: ["--stop-signal", "Config", "StopSignal"],
  sysctls: ["--sysctl", "HostConfig", "Sysctls"],
  tmpfs: ["--tmpfs", "HostConfig", "Tmpfs"],
  tty: ["--tty", "Config", "Tty"],
  ulimits: ["--ulimit", "HostConfig", "Ulimits"],
} as const;

export type OptionName = keyof typeof OPTIONS;
export type Options = Partial<Record<OptionName, Value>>;

export const OPTION_NAMES = Object.keys(OPTIONS) as OptionName[];
