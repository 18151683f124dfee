import {
  canonicalImage,
  OPTION_NAMES,
  type Attachment,
  type Container,
  type ContainerSettings,
  type ContainerSpec,
  type Mount,
  type OptionName,
  type Port,
} from "#model/container.ts";
import { canonicalJson, sameValue, type Value } from "#model/value.ts";

/** One declared thing, by the name that users know it by, and whether a container has it. */
type Check = [field: string, holds: (has: Container) => boolean];

/** The declared fields that the container does not match. Names only. */
export function differences(
  spec: ContainerSpec,
  environment: Record<string, string>,
  container: Container,
): string[] {
  return checksOf(spec, environment)
    .filter(([, holds]) => !holds(container))
    .map(([field]) => field);
}

/** Every name that `differences` could give. One that is gone from the next declaration was dropped. */
export function declaredFields(spec: ContainerSpec, environment: Record<string, string>): string[] {
  return checksOf(spec, environment).map(([field]) => field);
}

/** What can change without making a new container. Stable across restarts and reboots. */
export function settingsOf({ config, limits }: Container): Value {
  const { restart, memoryBytes, nanoCpus } = config;
  const networks = config.networks.map(({ name, aliases, ipv4 = "", ipv6 = "" }) => [
    name,
    aliases,
    ipv4,
    ipv6,
  ]);
  return { restart, memoryBytes, nanoCpus, limits, networks };
}

/** The image, the daemon and carried volumes add entries to the maps, so those are compared entry by entry. */
function checksOf(spec: ContainerSpec, environment: Record<string, string>): Check[] {
  const whole = <K extends keyof ContainerSettings>(
    field: string,
    key: K,
    normalise: (value: ContainerSettings[K]) => unknown = (value) => value,
  ): Check[] => {
    const declared = (spec as Partial<ContainerSettings>)[key];
    if (declared === undefined) return [];
    return [[field, ({ config }) => sameValue(normalise(declared), normalise(config[key]))]];
  };
  const driver = spec.logging?.driver;
  const driverCheck: Check = ["logging.driver", ({ config }) => config.logging.driver === driver];
  return [
    ...whole("image", "image", canonicalImage),
    ...whole("command", "command"),
    ...whole("entrypoint", "entrypoint"),
    ...entryChecks("environment", environment, (config) => config.environment),
    ...whole("ports", "ports", (ports) => asSet(ports.map(portKey))),
    ...(spec.volumes ?? []).map(mountCheck),
    ...whole("networks", "networks", (networks) => asSet(networks.map(({ name }) => name))),
    ...(spec.networks ?? []).flatMap(attachmentChecks),
    ...whole("network_mode", "networkMode"),
    ...whole("restart", "restart"),
    ...whole("user", "user"),
    ...whole("working_dir", "workingDir"),
    ...entryChecks("labels", spec.labels, (config) => config.labels),
    ...whole("cap_add", "capAdd", asSet),
    ...whole("cap_drop", "capDrop", asSet),
    ...whole("devices", "devices", asSet),
    ...whole("extra_hosts", "extraHosts", asSet),
    ...(driver === undefined ? [] : [driverCheck]),
    ...entryChecks("logging.options", spec.logging?.options, (config) => config.logging.options),
    ...whole("mem_limit", "memoryBytes"),
    ...whole("cpus", "nanoCpus"),
    ...whole("stop_grace_period", "stopSeconds"),
    ...OPTION_NAMES.flatMap((name) => optionChecks(name, spec.options?.[name])),
  ];
}

function optionChecks(name: OptionName, declared: Value | undefined): Check[] {
  if (declared === undefined) return [];
  const wanted = entriesOfOption(name, declared);
  if (wanted === undefined)
    return [[name, ({ config }) => sameValue(orNothing(declared), orNothing(config.options[name]))]];
  return [...wanted].map(([key, value]) => [
    `${name}.${key}`,
    ({ config }) => sameValue(value, entriesOfOption(name, config.options[name])?.get(key)),
  ]);
}

/** Undefined for an option that is compared whole. The others go by entry, since the image or the daemon may add some. */
function entriesOfOption(name: OptionName, value: Value | undefined): Map<string, Value> | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  if (!Array.isArray(value)) return new Map(Object.entries(value));
  if (name === "ulimits") return new Map((value as { Name: string }[]).map((limit) => [limit.Name, limit]));
  // Docker takes `:` for `=`.
  if (name === "security_opt")
    return new Map((value as string[]).map((each) => [each.replace(/[:=]/, "="), true]));
  return undefined;
}

/** Docker's API does not tell false, an empty list and a missing value apart. */
function orNothing(value: Value | undefined): Value {
  return value && !(Array.isArray(value) && value.length === 0) ? value : null;
}

function entryChecks(
  field: string,
  declared: Record<string, string> | undefined,
  actual: (config: ContainerSettings) => Record<string, string>,
): Check[] {
  return Object.entries(declared ?? {})
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, value]) => [`${field}.${name}`, ({ config }) => actual(config)[name] === value]);
}

function mountCheck(declared: Mount): Check {
  const matches = (actual: Mount): boolean =>
    actual.target === declared.target &&
    actual.type === declared.type &&
    actual.readOnly === declared.readOnly &&
    (declared.source === undefined || actual.source === declared.source) &&
    actual.selinux === declared.selinux &&
    actual.subpath === declared.subpath &&
    actual.tmpfsBytes === declared.tmpfsBytes &&
    (declared.propagation === undefined || actual.propagation === declared.propagation);
  return [`volumes.${declared.target}`, ({ config }) => config.volumes.some(matches)];
}

function attachmentChecks({ name, aliases, ipv4, ipv6 }: Attachment): Check[] {
  const on = ({ config }: Container): Attachment | undefined =>
    config.networks.find((each) => each.name === name);
  const checks = aliases.map((alias): Check => [
    `networks.${name}.aliases.${alias}`,
    (container) => alias === container.name || (on(container)?.aliases.includes(alias) ?? false),
  ]);
  if (ipv4 !== undefined) checks.push([`networks.${name}.ipv4_address`, (has) => on(has)?.ipv4 === ipv4]);
  if (ipv6 !== undefined) checks.push([`networks.${name}.ipv6_address`, (has) => on(has)?.ipv6 === ipv6]);
  return checks;
}

/** As `docker run -p` spells it. Some clients write 0.0.0.0 where none was given. */
export function portKey({ hostIp, published, target, protocol }: Port): string {
  const port = `${target}/${protocol}`;
  if (hostIp === "" || hostIp === "0.0.0.0") return published === "" ? port : `${published}:${port}`;
  return `${hostIp.includes(":") ? `[${hostIp}]` : hostIp}:${published}:${port}`;
}

function asSet(items: readonly unknown[]): string[] {
  return [...new Set(items.map(canonicalJson))].toSorted();
}
