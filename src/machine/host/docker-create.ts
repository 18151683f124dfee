import type { Attachment, ContainerSpec, Mount, Port, RestartPolicy } from "#model/container.ts";
import { OPTION_NAMES, OPTIONS } from "#model/container.ts";
import type { ApiEndpoint, ApiFields, ApiHostConfig, ApiMountRequest } from "./docker-api.ts";

/** The body of a request to create a container. What is undefined is not sent. */
export function creationOf(spec: ContainerSpec): object {
  const [network] = spec.networks ?? [];
  const host = hostConfigOf(spec);
  return {
    ...optionsIn("Config", spec),
    Image: spec.image,
    Cmd: spec.command,
    // This is how the API spells "none, not even the image's".
    Entrypoint: spec.entrypoint?.length === 0 ? [""] : spec.entrypoint,
    Env: Object.entries(spec.environment ?? {}).map(([name, value]) => `${name}=${value}`),
    User: spec.user,
    WorkingDir: spec.workingDir,
    Labels: spec.labels,
    StopTimeout: spec.stopSeconds,
    ExposedPorts: Object.fromEntries(Object.keys(host.PortBindings ?? {}).map((port) => [port, {}])),
    HostConfig: { ...optionsIn("HostConfig", spec), ...host },
    NetworkingConfig: network && { EndpointsConfig: { [network.name]: endpointOf(network) } },
  };
}

export function endpointOf({ aliases, ipv4, ipv6 }: Attachment): ApiEndpoint {
  const isFixed = ipv4 !== undefined || ipv6 !== undefined;
  return { Aliases: aliases, IPAMConfig: isFixed ? { IPv4Address: ipv4, IPv6Address: ipv6 } : undefined };
}

export function policyOf(policy: RestartPolicy): ApiHostConfig["RestartPolicy"] {
  const [name, retries = "0"] = policy.split(":");
  return { Name: name, MaximumRetryCount: Number(retries) };
}

function optionsIn(section: "Config" | "HostConfig", { options = {} }: ContainerSpec): ApiFields {
  const names = OPTION_NAMES.filter((name) => OPTIONS[name][1] === section);
  return Object.fromEntries(names.map((name) => [OPTIONS[name][2], options[name]]));
}

function hostConfigOf(spec: ContainerSpec): ApiHostConfig {
  const mounts = spec.volumes ?? [];
  return {
    Binds: mounts.filter(needsShortForm).map(shortFormOf),
    Mounts: mounts.filter((mount) => !needsShortForm(mount)).map(longFormOf),
    NetworkMode: spec.networkMode ?? spec.networks?.[0]?.name,
    PortBindings: bindingsOf(spec.ports ?? []),
    RestartPolicy: policyOf(spec.restart ?? "no"),
    CapAdd: spec.capAdd,
    CapDrop: spec.capDrop,
    Devices: spec.devices?.map(({ source, target, permissions }) => ({
      PathOnHost: source,
      PathInContainer: target,
      CgroupPermissions: permissions,
    })),
    ExtraHosts: spec.extraHosts,
    LogConfig: spec.logging && { Type: spec.logging.driver, Config: spec.logging.options },
    Memory: spec.memoryBytes,
    NanoCpus: spec.nanoCpus,
  };
}

function bindingsOf(ports: readonly Port[]): ApiHostConfig["PortBindings"] {
  const bindings: Record<string, { HostIp: string; HostPort: string }[]> = {};
  for (const { hostIp, published, target, protocol } of ports) {
    (bindings[`${target}/${protocol}`] ??= []).push({ HostIp: hostIp, HostPort: published });
  }
  return bindings;
}

/** Only `Binds` makes a missing source, or relabels one. */
function needsShortForm({ type, createSource, selinux }: Mount): boolean {
  return type === "bind" && (createSource === true || selinux !== undefined);
}

function shortFormOf({ source, target, readOnly, selinux, propagation }: Mount): string {
  const options = [readOnly ? "ro" : "rw", selinux, propagation].filter((option) => option !== undefined);
  return `${source}:${target}:${options.join(",")}`;
}

function longFormOf(mount: Mount): ApiMountRequest {
  const common = { Type: mount.type, Source: mount.source, Target: mount.target, ReadOnly: mount.readOnly };
  if (mount.type === "bind") return { ...common, BindOptions: { Propagation: mount.propagation } };
  if (mount.type === "tmpfs") return { ...common, TmpfsOptions: { SizeBytes: mount.tmpfsBytes } };
  return { ...common, VolumeOptions: { NoCopy: mount.noCopy, Subpath: mount.subpath } };
}
