import { hasType } from "#model/address.ts";
import {
  cleanPath,
  DEFAULT_STOP_SECONDS,
  OPTION_NAMES,
  OPTIONS,
  STEP_LABEL,
  VOLUMES_LABEL,
  type Container,
  type ContainerSpec,
  type FormerContainer,
  type Image,
  type Mount,
} from "#model/container.ts";
import { Failure } from "#model/diagnostic.ts";
import { sameValue } from "#model/value.ts";
import { portKey } from "./differences.ts";

export function formerOf({ id, running, config }: Container): FormerContainer {
  // A volume that we mounted because it was declared goes when its declaration does.
  const declared = config.labels[VOLUMES_LABEL] ?? "";
  const volumes = config.volumes.filter(
    ({ type, target }) => type === "volume" && !declared.includes(JSON.stringify(target)),
  );
  return { id, running, restart: config.restart, volumes };
}

/** The declared mounts, and the former container's volumes wherever the declaration names no other. */
export function mountsAfter(spec: ContainerSpec, inherited: readonly Mount[]): Mount[] {
  const mounts = new Map(inherited.map((mount) => [mount.target, mount]));
  for (const target of Object.keys(spec.options?.tmpfs ?? {})) mounts.delete(cleanPath(target));
  for (const mount of spec.volumes ?? []) {
    const source = mount.type === "volume" ? (mount.source ?? mounts.get(mount.target)?.source) : undefined;
    mounts.set(mount.target, source === undefined ? mount : { ...mount, source });
  }
  return [...mounts.values()];
}

/**
 * What the found container has that its replacement would not. Names only, never a variable's value.
 * `image` is the one that it was made from (`found.imageId`), whose defaults are not its own settings.
 * Give `spec` the merged environment, or the variables of its env files count as lost.
 */
export function lostSettings(
  spec: ContainerSpec,
  found: Container,
  image: Image | undefined,
  daemonLoggingDriver = "json-file",
): string[] {
  const has = found.config;
  const undeclared = (field: string, declared: unknown, actual: unknown, usual: unknown): string[] =>
    declared === undefined && !sameValue(actual, usual) ? [field] : [];
  const mounts = mountsAfter(spec, formerOf(found).volumes);
  const inMemory = Object.keys(spec.options?.tmpfs ?? {}).map(cleanPath);
  const flags = flagsDeclared(spec, found);
  const isCarriedOver = (mount: Mount): boolean =>
    (mount.type === "tmpfs" && inMemory.includes(mount.target)) ||
    mounts.some(
      ({ type, source, target }) => target === mount.target && type === mount.type && source === mount.source,
    );
  return [
    ...undeclared("command", spec.command, has.command, has.command.length === 0 ? [] : image?.command),
    ...undeclared("entrypoint", spec.entrypoint, has.entrypoint, image?.entrypoint ?? []),
    ...lostEntries("environment", has.environment, spec.environment, image?.environment),
    ...lostItems("ports", has.ports.map(portKey), spec.ports?.map(portKey)),
    ...has.volumes.filter((mount) => !isCarriedOver(mount)).map(({ target }) => `volumes.${target}`),
    ...lostNetworking(spec, found),
    ...undeclared("restart", spec.restart, has.restart, "no"),
    ...undeclared("user", spec.user, has.user, image?.user ?? ""),
    ...undeclared("working_dir", spec.workingDir, has.workingDir, image?.workingDir ?? ""),
    ...lostEntries(
      "labels",
      has.labels,
      { ...spec.labels, [STEP_LABEL]: "", [VOLUMES_LABEL]: "" },
      image?.labels,
    ),
    ...lostItems("cap_add", has.capAdd, spec.capAdd),
    ...lostItems("cap_drop", has.capDrop, spec.capDrop),
    ...lostItems("devices", targetsOf(has.devices), targetsOf(spec.devices ?? [])),
    ...lostItems("extra_hosts", has.extraHosts, spec.extraHosts),
    ...undeclared("logging.driver", spec.logging?.driver, has.logging.driver, daemonLoggingDriver),
    ...lostEntries("logging.options", has.logging.options, spec.logging?.options, undefined),
    ...undeclared("mem_limit", spec.memoryBytes, has.memoryBytes, 0),
    ...undeclared("cpus", spec.nanoCpus, has.nanoCpus, 0),
    ...undeclared("stop_grace_period", spec.stopSeconds, has.stopSeconds, DEFAULT_STOP_SECONDS),
    ...Object.entries({ ...found.limits, ...found.extras })
      .filter(([flag, value]) => !flags.includes(flag) && !sameValue(value, image?.extras[flag]))
      .map(([flag]) => flag),
  ];
}

function flagsDeclared({ options = {} }: ContainerSpec, { extras }: Container): string[] {
  const flags = OPTION_NAMES.filter((name) => options[name] !== undefined).map((name) => OPTIONS[name][0]);
  // Docker adds this by itself to a container that is not confined.
  const isUnconfined = options.privileged === true || options.pid === "host" || options.ipc === "host";
  return isUnconfined && sameValue(extras["--security-opt"], ["label=disable"])
    ? [...flags, "--security-opt"]
    : flags;
}

function lostNetworking(spec: ContainerSpec, { config }: Container): string[] {
  const mode = config.networkMode;
  if (mode === "host" || mode === "none" || hasType(mode, "container")) {
    return spec.networkMode === undefined && spec.networks === undefined ? ["network_mode"] : [];
  }
  const after = spec.networks ?? [{ name: spec.networkMode ?? "bridge", aliases: [] }];
  // Some versions of Docker make the host name an alias by themselves.
  return config.networks.flatMap(({ name, aliases, ipv4, ipv6 }) => {
    const declared = after.find((network) => network.name === name);
    if (declared === undefined) return [`networks.${name}`];
    return [
      ...lostItems(
        `networks.${name}.aliases`,
        aliases.filter((alias) => alias !== spec.options?.hostname),
        declared.aliases,
      ),
      ...(ipv4 !== undefined && declared.ipv4 === undefined ? [`networks.${name}.ipv4_address`] : []),
      ...(ipv6 !== undefined && declared.ipv6 === undefined ? [`networks.${name}.ipv6_address`] : []),
    ];
  });
}

function lostEntries(
  field: string,
  actual: Record<string, string>,
  declared: Record<string, string> | undefined,
  usual: Record<string, string> | undefined,
): string[] {
  const own = Object.keys(actual).filter((name) => actual[name] !== usual?.[name]);
  return lostItems(field, own.toSorted(), Object.keys(declared ?? {}));
}

function lostItems(field: string, actual: string[], declared: string[] | undefined): string[] {
  return actual.filter((item) => !declared?.includes(item)).map((item) => `${field}.${item}`);
}

function targetsOf(devices: readonly { target: string }[]): string[] {
  return devices.map(({ target }) => target);
}

/** What docker-compose 1 may have called the container that later versions call `shop-web-1`. */
export function olderComposeNames(name: string): string[] {
  const [, stem = "", number] = /^(.+)-(\d+)$/.exec(name) ?? [];
  return [...stem.matchAll(/-/g)].map(
    ({ index }) => `${stem.slice(0, index)}_${stem.slice(index + 1)}_${number}`,
  );
}

/** Refuses to run a second copy of a container, since two databases on one volume could ruin it. */
export function refuseComposeTwin(name: string, containers: readonly Container[]): void {
  const names = olderComposeNames(name);
  const twin = containers.find(
    (each) => each.running && names.includes(each.name) && "com.docker.compose.project" in each.config.labels,
  );
  if (twin === undefined) return;
  const message = `container ${name} would run beside ${twin.name}, which docker-compose 1 made. To adopt that one, import with --compatibility; otherwise stop it`;
  throw new Failure("ComposeTwin", message);
}
