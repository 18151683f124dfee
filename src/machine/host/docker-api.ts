import type { Value } from "#model/value.ts";

// The parts of the Engine API's answers that we read. Go writes an empty list or map as null.

export interface ApiConfig {
  Image?: string;
  Hostname?: string;
  Cmd?: string[] | null;
  Entrypoint?: string[] | null;
  Env?: string[] | null;
  User?: string;
  WorkingDir?: string;
  Labels?: Record<string, string> | null;
  StopTimeout?: number | null;
}

export interface ApiMountRequest {
  Type: string;
  Source?: string;
  Target: string;
  ReadOnly?: boolean;
  BindOptions?: { Propagation?: string };
  VolumeOptions?: { NoCopy?: boolean; Subpath?: string };
  TmpfsOptions?: { SizeBytes?: number };
}

export interface ApiHostConfig {
  AutoRemove?: boolean;
  Binds?: string[] | null;
  Mounts?: ApiMountRequest[] | null;
  Tmpfs?: Record<string, string> | null;
  NetworkMode?: string;
  PidMode?: string;
  IpcMode?: string;
  Links?: string[] | null;
  PortBindings?: Record<string, { HostIp?: string; HostPort?: string }[] | null> | null;
  RestartPolicy?: { Name?: string; MaximumRetryCount?: number };
  CapAdd?: string[] | null;
  CapDrop?: string[] | null;
  Devices?: { PathOnHost: string; PathInContainer: string; CgroupPermissions: string }[] | null;
  ExtraHosts?: string[] | null;
  LogConfig?: { Type?: string; Config?: Record<string, string> | null };
  Memory?: number;
  NanoCpus?: number;
}

export interface ApiEndpoint {
  Aliases?: string[] | null;
  IPAMConfig?: { IPv4Address?: string; IPv6Address?: string } | null;
}

export interface ApiMountPoint {
  Type: string;
  Name?: string;
  Source: string;
  Destination: string;
  Mode?: string;
  RW: boolean;
  Propagation?: string;
}

export type ApiFields = Record<string, Value | undefined>;

export interface ApiContainer {
  Id: string;
  Name: string;
  Image: string;
  RestartCount: number;
  State: {
    Status: string;
    Running: boolean;
    Pid: number;
    ExitCode: number;
    StartedAt: string;
    Error?: string;
    Health?: { Status: string } | null;
  };
  Config: ApiConfig & ApiFields;
  HostConfig: ApiHostConfig & ApiFields;
  Mounts?: ApiMountPoint[] | null;
  NetworkSettings?: { Networks?: Record<string, ApiEndpoint> | null };
}

export interface ApiImage {
  Id: string;
  Config?: (ApiConfig & ApiFields) | null;
}

export interface ApiInfo {
  ServerVersion: string;
  LiveRestoreEnabled?: boolean;
  Swarm?: { LocalNodeState?: string };
  RegistryConfig?: {
    InsecureRegistryCIDRs?: string[] | null;
    IndexConfigs?: Record<string, { Secure: boolean }> | null;
    Mirrors?: string[] | null;
  } | null;
  LoggingDriver: string;
  Labels?: string[] | null;
  Debug?: boolean;
  ExperimentalBuild?: boolean;
  Runtimes?: Record<string, unknown> | null;
  DefaultRuntime: string;
  DockerRootDir: string;
  Driver: string;
  DriverStatus?: string[][] | null;
  SecurityOptions?: string[] | null;
}
