import {
  capabilityName,
  cleanPath,
  DEFAULT_STOP_SECONDS,
  OPTION_NAMES,
  OPTIONS,
  type Attachment,
  type Container,
  type ContainerSettings,
  type Daemon,
  type Image,
  type Mount,
  type Options,
  type Port,
  type RestartPolicy,
} from "#model/container.ts";
import type { Value } from "#model/value.ts";
import type {
  ApiConfig,
  ApiContainer,
  ApiFields,
  ApiHostConfig,
  ApiImage,
  ApiInfo,
  ApiMountPoint,
} from "./docker-api.ts";

export function daemonOf(info: ApiInfo): Daemon {
  const registries = info.RegistryConfig;
  const insecure = Object.entries(registries?.IndexConfigs ?? {}).filter(([, index]) => !index.Secure);
  return {
    version: info.ServerVersion,
    liveRestore: info.LiveRestoreEnabled ?? false,
    swarm: !["", "inactive"].includes(info.Swarm?.LocalNodeState ?? ""),
    insecureRegistries: [
      ...insecure.map(([host]) => host),
      ...(registries?.InsecureRegistryCIDRs ?? []),
    ].toSorted(),
    mirrors: registries?.Mirrors ?? [],
    loggingDriver: info.LoggingDriver,
    labels: info.Labels ?? [],
    debug: info.Debug ?? false,
    experimental: info.ExperimentalBuild ?? false,
    runtimes: Object.keys(info.Runtimes ?? {}).toSorted(),
    defaultRuntime: info.DefaultRuntime,
    storage: {
      root: info.DockerRootDir,
      driver: info.Driver,
      remapsUsers: info.SecurityOptions?.includes("name=userns") ?? false,
      inContainerd: info.DriverStatus?.flat().includes("io.containerd.snapshotter.v1") ?? false,
    },
  };
}

export function imageOf({ Id: id, Config: config }: ApiImage): Image {
  return { id, ...processOf(config ?? {}), extras: inForce(CONFIG_FLAGS, config ?? {}) };
}

export function containerOf(inspected: ApiContainer): Container {
  const { State: state, HostConfig: host } = inspected;
  return {
    id: inspected.Id,
    name: inspected.Name.slice(1),
    imageId: inspected.Image,
    running: state.Running,
    status: state.Status,
    // Go's zero time.
    startedAt: state.StartedAt.startsWith("0001-") ? undefined : state.StartedAt,
    pid: state.Pid,
    exitCode: state.ExitCode,
    restartCount: inspected.RestartCount,
    health: state.Health?.Status,
    autoRemove: host.AutoRemove ?? false,
    startError: state.Error || undefined,
    dependsOn: dependenciesOf(host),
    config: settingsIn(inspected),
    limits: limitsOf(inspected),
    extras: extrasOf(inspected),
  };
}

function settingsIn(inspected: ApiContainer): ContainerSettings {
  const { Config: config, HostConfig: host } = inspected;
  return {
    ...processOf(config),
    image: config.Image ?? "",
    ports: portsOf(host),
    volumes: mountsOf(inspected),
    networks: attachmentsOf(inspected),
    networkMode: !host.NetworkMode || host.NetworkMode === "default" ? "bridge" : host.NetworkMode,
    restart: restartPolicyOf(host),
    capAdd: (host.CapAdd ?? []).map(capabilityName),
    capDrop: (host.CapDrop ?? []).map(capabilityName),
    devices: (host.Devices ?? []).map((device) => ({
      source: cleanPath(device.PathOnHost),
      target: cleanPath(device.PathInContainer),
      permissions: device.CgroupPermissions,
    })),
    extraHosts: host.ExtraHosts ?? [],
    logging: { driver: host.LogConfig?.Type, options: host.LogConfig?.Config ?? {} },
    memoryBytes: host.Memory ?? 0,
    nanoCpus: host.NanoCpus ?? 0,
    stopSeconds: config.StopTimeout ?? DEFAULT_STOP_SECONDS,
    options: optionsOf(inspected),
  };
}

function optionsOf(inspected: ApiContainer): Options {
  return Object.fromEntries(
    OPTION_NAMES.map((name) => {
      const [, section, field] = OPTIONS[name];
      return [name, inspected[section][field] ?? null];
    }),
  );
}

function processOf(config: ApiConfig): Omit<Image, "id" | "extras"> {
  const variables = (config.Env ?? []).flatMap((variable): [string, string][] => {
    const equals = variable.indexOf("=");
    return equals < 0 ? [] : [[variable.slice(0, equals), variable.slice(equals + 1)]];
  });
  return {
    command: config.Cmd ?? [],
    entrypoint: config.Entrypoint?.[0] ? config.Entrypoint : [],
    environment: Object.fromEntries(variables),
    user: config.User ?? "",
    workingDir: cleanPath(config.WorkingDir ?? ""),
    labels: config.Labels ?? {},
  };
}

function restartPolicyOf({ RestartPolicy: policy }: ApiHostConfig): RestartPolicy {
  const name = policy?.Name;
  if (name === "on-failure" && policy?.MaximumRetryCount) return `on-failure:${policy.MaximumRetryCount}`;
  return name === "always" || name === "unless-stopped" || name === "on-failure" ? name : "no";
}

function dependenciesOf(host: ApiHostConfig): string[] {
  const shared = [host.NetworkMode, host.PidMode, host.IpcMode].map(
    (mode) => /^container:(.+)/.exec(mode ?? "")?.[1],
  );
  const linked = (host.Links ?? []).map((link) => /^\/?([^:]+)/.exec(link)?.[1]);
  return [...new Set([...shared, ...linked])].filter((reference) => reference !== undefined);
}

function portsOf(host: ApiHostConfig): Port[] {
  return Object.entries(host.PortBindings ?? {}).flatMap(([inside, bindings]) => {
    const [target, protocol = "tcp"] = inside.split("/");
    return (bindings ?? []).map(({ HostIp: hostIp = "", HostPort: port = "" }) => ({
      hostIp,
      published: port === "0" ? "" : port,
      target: Number(target),
      protocol,
    }));
  });
}

function mountsOf({ Mounts: points, HostConfig: host }: ApiContainer): Mount[] {
  const mounts = new Map<string, Mount>();
  for (const [path, options] of Object.entries(host.Tmpfs ?? {})) {
    const target = cleanPath(path);
    mounts.set(target, { type: "tmpfs", target, readOnly: options.split(",").includes("ro") });
  }
  for (const point of points ?? []) mounts.set(cleanPath(point.Destination), mountOf(point, host));
  // Docker lists them in a different order each time.
  return [...mounts.values()].toSorted((a, b) => (a.target < b.target ? -1 : 1));
}

function mountOf(point: ApiMountPoint, host: ApiHostConfig): Mount {
  const common = { target: cleanPath(point.Destination), readOnly: !point.RW };
  const asked = host.Mounts?.find((mount) => cleanPath(mount.Target) === common.target);
  if (point.Type === "tmpfs") return { ...common, type: "tmpfs", tmpfsBytes: asked?.TmpfsOptions?.SizeBytes };
  if (point.Type === "volume") {
    return { ...common, type: "volume", source: point.Name, subpath: asked?.VolumeOptions?.Subpath };
  }
  const selinux = point.Mode?.split(",").find((option) => option === "z" || option === "Z");
  const propagation = point.Propagation || "rprivate";
  return { ...common, type: "bind", source: cleanPath(point.Source), selinux, propagation };
}

function attachmentsOf(inspected: ApiContainer): Attachment[] {
  // Some versions add these as aliases when the container first starts.
  const implied = [inspected.Id.slice(0, 12), inspected.Name.slice(1)];
  return Object.entries(inspected.NetworkSettings?.Networks ?? {})
    .map(([name, { Aliases: aliases, IPAMConfig: addresses }]) => ({
      name,
      aliases: [...new Set(aliases)].filter((alias) => !implied.includes(alias)).toSorted(),
      ipv4: addresses?.IPv4Address || undefined,
      ipv6: addresses?.IPv6Address || undefined,
    }))
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

/** A setting's `docker run` flag, its field in the API, and the values that Docker gives it by default. */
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
const CONFIG_FLAGS: Flag[] = [
  ["--domainname", "Domainname"],
  ["--health-cmd", "Healthcheck"],
  ["--interactive", "OpenStdin"],
  ["--stop-signal", "StopSignal"],
  ["--tty", "Tty"],
];

function limitsOf({ HostConfig: host }: ApiContainer): Record<string, Value> {
  // Docker sets the swap limit itself: to twice the memory, or to -1 where the kernel cannot count swap.
  return inForce([...LIMITS, ["--memory-swap", "MemorySwap", -1, 2 * (host.Memory ?? 0)]], host);
}

function extrasOf({ Id: id, Config: config, HostConfig: host }: ApiContainer): Record<string, Value> {
  // A container that shares a network is given that network's host name.
  const sharesNetwork = /^(host$|container:)/.test(host.NetworkMode ?? "");
  const hostname: Flag[] = sharesNetwork ? [] : [["--hostname", "Hostname", id.slice(0, 12)]];
  return { ...inForce([...CONFIG_FLAGS, ...hostname], config), ...inForce(HOST_FLAGS, host) };
}

function inForce(flags: readonly Flag[], fields: ApiFields): Record<string, Value> {
  const settings: Record<string, Value> = {};
  for (const [flag, field, ...defaults] of flags) {
    const value = fields[field];
    if (!value || defaults.includes(value)) continue;
    if (typeof value !== "object" || Object.keys(value).length > 0) settings[flag] = value;
  }
  return settings;
}
