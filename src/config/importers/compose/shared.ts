// The networks, volumes, secrets and configs that a project declares for its services to use.
import { posix } from "node:path";
import { isMapping, type Mapping } from "../../documents/document.ts";
import type { Field } from "../field.ts";
import type { Layer, Project } from "./project.ts";

const DEFAULT_DRIVERS = { networks: "bridge", volumes: "local" };
const CREATION_FIELDS = ["driver_opts", "labels", "ipam", "internal", "attachable", "enable_ipv6"];

/** The name that Docker has for one of the project's networks or volumes. */
function dockerName(
  project: Project,
  section: "networks" | "volumes",
  key: string,
  user: Field,
): string | undefined {
  const declarations = project.declarations(section, key);
  if (declarations.length === 0 && !(section === "networks" && key === "default"))
    return user.refuse(`uses ${key}, which is not declared`, `Add it to the top-level ${section}.`);
  const why = `Lightfoot makes missing ${section} only with Docker's defaults`;
  const hint = "One that is there is used as it is. On another machine, make it before the first apply.";
  let [name, isExternal]: [string | undefined, boolean] = [undefined, false];
  for (const declaration of declarations) {
    const external = declaration.get("external");
    name = declaration.get("name").text() ?? external.get("name").text() ?? name;
    isExternal = isMapping(external.value) || (external.flag() ?? isExternal);
    const driver = declaration.get("driver");
    if (driver.value !== DEFAULT_DRIVERS[section]) driver.unsupportedIfSet(why, hint);
    for (const field of CREATION_FIELDS) declaration.get(field).unsupportedIfSet(why, hint);
    declaration.finish();
  }
  return name ?? (isExternal ? key : `${project.name}_${key}`);
}

/** A service's network settings, keyed by the project's name for each network. */
export function attachmentsOf(field: Field): Mapping | undefined {
  if (!field.isGiven) return undefined;
  if (Array.isArray(field.value)) return Object.fromEntries(field.texts().map((key) => [key, {}]));
  const attachments = field.members().map((network) => {
    const given = ["aliases", "ipv4_address", "ipv6_address"].map((name) => network.get(name));
    network.finish();
    return [
      network.key,
      Object.fromEntries(given.filter(({ isEmpty }) => !isEmpty).map(({ key, value }) => [key, value])),
    ];
  });
  return Object.fromEntries(attachments) as Mapping;
}

/** The same, keyed by Docker's names. The service's name is added as an alias, since others reach it by that. */
export function networksOf(project: Project, service: string, attachments: Mapping, user: Field): Mapping {
  const keys = Object.keys(attachments);
  const networks = (keys.length > 0 ? keys : ["default"]).flatMap((key) => {
    const name = dockerName(project, "networks", key, user);
    const { aliases = [], ...addresses } = (attachments[key] ?? {}) as Mapping;
    return name === undefined
      ? []
      : [[name, { aliases: [...new Set([service, aliases].flat())], ...addresses }]];
  });
  return Object.fromEntries(networks) as Mapping;
}

export function mountsOf(project: Project, { service, folder }: Layer): unknown[] {
  const volumes = service.each("volumes", (mount) => mountOf(project, mount, folder));
  const files = (["secrets", "configs"] as const).flatMap((section) =>
    service.each(section, (use) => mountedFile(project, section, use)),
  );
  return [...volumes, ...files];
}

function mountOf(project: Project, mount: Field, folder: string): string | Mapping | undefined {
  const sourceOf = (source: string, { isPath }: { isPath: boolean }): string | undefined =>
    isPath ? project.pathOf(source, folder) : dockerName(project, "volumes", source, mount);
  if (!isMapping(mount.value)) {
    const text = mount.required();
    const [source = "", rest] = text?.split(/:(.*)/s) ?? [];
    if (rest === undefined) return text;
    const resolved = sourceOf(source, { isPath: /^[./~]/.test(source) });
    return resolved && `${resolved}:${rest}`;
  }
  const type = mount.get("type");
  if (["npipe", "cluster", "image"].includes(type.text() ?? ""))
    return type.unsupported("Lightfoot mounts paths, volumes and tmpfs");
  const { value: written } = mount;
  mount.ignore("target", "read_only", "consistency", "bind", "volume");
  const [source, tmpfs] = [mount.get("source").text(), mount.get("tmpfs")];
  const size = tmpfs.get("size").value;
  tmpfs.finish();
  mount.finish();
  const known = ["type", "source", "target", "read_only", "bind", "volume"].filter(
    (key) => mount.get(key).isGiven,
  );
  return {
    ...Object.fromEntries(known.map((key) => [key, written[key]])),
    ...(source && { source: sourceOf(source, { isPath: type.value === "bind" }) ?? source }),
    ...(size !== undefined && { tmpfs: { size } }),
  };
}

/** Outside a swarm, Compose gives a secret or a config to a container as a read-only bind mount. */
function mountedFile(project: Project, section: "secrets" | "configs", use: Field): Mapping | undefined {
  const key = (isMapping(use.value) ? use.get("source") : use).required();
  const target = use.get("target").text();
  if (isMapping(use.value)) use.finish();
  if (key === undefined) return undefined;
  const declaration = project.declarations(section, key).at(-1);
  if (declaration === undefined)
    return use.refuse(`uses ${key}, which is not declared`, `Add it to the top-level ${section}.`);
  const file = declaration.get("file").text();
  if (file === undefined)
    return declaration.unsupported(
      `only ${section} with a file can be mounted`,
      "Declare it under files, and mount that.",
    );
  // Only a swarm has a use for these.
  declaration.ignore("name", "labels");
  declaration.get("external").unsupportedIfSet(`only a swarm keeps ${section}`);
  declaration.finish();
  const inside = posix.resolve(section === "secrets" ? "/run/secrets" : "/", target ?? key);
  return { type: "bind", source: project.pathOf(file, project.folder), target: inside, read_only: true };
}
