// From a container that is there to the entry that declares it.
import { MIB } from "#model/bytes.ts";
import {
  DEFAULT_STOP_SECONDS,
  OPTION_NAMES,
  OPTIONS,
  type Container,
  type Image,
  type Mount,
  type OptionName,
} from "#model/container.ts";
import { sameValue, type Value } from "#model/value.ts";
import { portKey } from "./differences.ts";

type Fields = Record<string, unknown>;

/** These labels name the tool that made the container, which would be wrong on its replacement. */
const TOOL_LABEL = /^(com\.docker\.compose|dev\.lightfoot)\./;

const unless = <T>(value: T, usual: unknown): T | undefined => (sameValue(value, usual) ? undefined : value);
const durationOf = (ns: number): string => (ns % 1e9 === 0 ? `${ns / 1e9}s` : `${ns / 1e6}ms`);
const sizeOf = (bytes: number): string | number => (bytes % MIB === 0 ? `${bytes / MIB}m` : bytes);

/** Leaves out the defaults of its image and of the daemon. Such fields are undefined or empty lists. */
export function declarationOf(container: Container, image: Image | undefined, loggingDriver: string): Fields {
  const has = container.config;
  const entrypoint = unless(has.entrypoint, image?.entrypoint ?? []);
  const labels = Object.fromEntries(Object.entries(has.labels).filter(([name]) => !TOOL_LABEL.test(name)));
  const inMemory = Object.keys(has.options.tmpfs ?? {});
  const options = OPTION_NAMES.filter(
    (name) => OPTIONS[name][0] in ownFlags(container, image) || (name === "tmpfs" && inMemory.length > 0),
  );
  return {
    name: container.name,
    image: has.image,
    restart: unless(has.restart, "no"),
    entrypoint,
    command: entrypoint ? has.command : unless(has.command, image?.command),
    user: unless(has.user, image?.user ?? ""),
    working_dir: unless(has.workingDir, image?.workingDir ?? ""),
    environment: ownEntries(has.environment, image?.environment),
    labels: ownEntries(labels, image?.labels),
    ports: has.ports.map((port) => portKey(port).replace(/\/tcp$/, "")),
    volumes: has.volumes.filter(({ target }) => !inMemory.includes(target)).map(mountOf),
    ...networkingOf(container),
    cap_add: has.capAdd,
    cap_drop: has.capDrop,
    devices: has.devices.map(({ source, target, permissions }) => `${source}:${target}:${permissions}`),
    extra_hosts: has.extraHosts,
    logging: unless(has.logging, { driver: loggingDriver, options: {} }),
    mem_limit: has.memoryBytes > 0 ? sizeOf(has.memoryBytes) : undefined,
    cpus: unless(has.nanoCpus / 1e9, 0),
    stop_grace_period: unless(`${has.stopSeconds}s`, `${DEFAULT_STOP_SECONDS}s`),
    ...Object.fromEntries(options.map((name) => [name, optionOf(name, has.options[name]!)])),
  };
}

/** The `docker run` flags that it has, and that no field can declare. */
export function undeclarableFlags(container: Container, image: Image | undefined): string[] {
  const declarable: string[] = Object.values(OPTIONS).map(([flag]) => flag);
  return Object.keys(ownFlags(container, image)).filter((flag) => !declarable.includes(flag));
}

function ownFlags({ limits, extras }: Container, image: Image | undefined): Record<string, Value> {
  return ownEntries({ ...limits, ...extras }, image?.extras) ?? {};
}

function ownEntries<T>(all: Record<string, T>, usual: Record<string, T> = {}): Record<string, T> | undefined {
  const own = Object.entries(all).filter(([name, value]) => !sameValue(value, usual[name]));
  return own.length > 0 ? Object.fromEntries(own) : undefined;
}

function mountOf(mount: Mount): unknown {
  const { type, source, target, readOnly, selinux, propagation, tmpfsBytes, subpath } = mount;
  const access = readOnly ? { read_only: true } : {};
  if (type === "tmpfs")
    return { type, target, ...access, ...(tmpfsBytes && { tmpfs: { size: sizeOf(tmpfsBytes) } }) };
  if (subpath || `${source}${target}`.includes(":"))
    return { type, source, target, ...access, ...(subpath && { volume: { subpath } }) };
  const isAnonymous = type === "volume" && !readOnly && /^[0-9a-f]{64}$/.test(source ?? "");
  const options = [readOnly && "ro", selinux, unless(propagation, "rprivate")].filter(Boolean).join(",");
  return isAnonymous ? target : [source, target, options].filter(Boolean).join(":");
}

function networkingOf({ config: { networkMode, networks } }: Container): Fields {
  if (/^(host$|none$|container:)/.test(networkMode)) return { network_mode: networkMode };
  const attachments = networks.map(({ name, aliases, ipv4, ipv6 }): [string, Fields] => [
    name,
    {
      ...(aliases.length > 0 && { aliases }),
      ...(ipv4 && { ipv4_address: ipv4 }),
      ...(ipv6 && { ipv6_address: ipv6 }),
    },
  ]);
  if (attachments.some(([, settings]) => Object.keys(settings).length > 0))
    return { networks: Object.fromEntries(attachments) };
  const names = networks.map(({ name }) => name);
  return { networks: unless(names, ["bridge"]) };
}

function optionOf(name: OptionName, value: Value): unknown {
  if (name === "shm_size" || name === "mem_reservation") return sizeOf(Number(value));
  if (name === "tmpfs")
    return Object.entries(value as Record<string, string>).map((mount) => mount.filter(Boolean).join(":"));
  if (name === "ulimits") {
    const limits = value as { Name: string; Soft: number; Hard: number }[];
    return Object.fromEntries(
      limits.map(({ Name, Soft: soft, Hard: hard }) => [Name, soft === hard ? soft : { soft, hard }]),
    );
  }
  if (name !== "healthcheck") return value;
  const fields = Object.entries(value as Record<string, Value>)
    .filter(([, each]) => each)
    .map(([key, each]) => [
      key.replace(/(?<=.)[A-Z]/g, "_$&").toLowerCase(),
      typeof each === "number" && key !== "Retries" ? durationOf(each) : each,
    ]);
  return Object.fromEntries(fields);
}
