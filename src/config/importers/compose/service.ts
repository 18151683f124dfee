import { isMapping, type Mapping } from "../../documents/document.ts";
import { needsDockerClient } from "../../kinds/container/options.ts";
import { OPTION_NAMES } from "#model/container.ts";
import type { Field } from "../field.ts";
import { environmentOf, pairsOf } from "./environment.ts";
import { lastOf, type Layer, overlaid, type Project } from "./project.ts";
import { attachmentsOf, mountsOf, networksOf } from "./shared.ts";

const MAX_REPLICAS = 1000;

/** The fields that mean the same in a container of ours. */
const SAME = [
  ..."image restart command entrypoint user working_dir ports network_mode cap_add cap_drop devices".split(
    " ",
  ),
  ..."extra_hosts logging mem_limit cpus stop_grace_period".split(" "),
  ...OPTION_NAMES,
];
const ONE_OR_MANY = ["dns", "dns_search", "tmpfs"];
const BLANKS: Record<string, string> = { n: "\n", t: "\t" };
const POLICIES: Record<string, string> = { none: "no", any: "always", "on-failure": "on-failure" };

/** The containers of a service, under the names that Compose gives them. Undefined where it cannot be imported. */
export function containersOf(
  project: Project,
  name: string,
  layers: Layer[],
  separator: string,
): Mapping[] | undefined {
  const { networks, ...settings } = layers.map((layer) => settingsOf(project, layer)).reduce(overlaid);
  const variables = environmentOf(project, layers);
  const [ownName, count] = [lastOf(layers, "container_name"), countOf(layers)];
  const isRunnable = hasImage(layers) && hasOwnNetwork(layers);
  for (const { service } of layers) finish(service);
  if (!isRunnable) return undefined;
  if (ownName.isGiven && count > 1) return ownName.refuse("cannot be given with more than one replica");

  const joins = settings.network_mode === undefined || networks !== undefined;
  const user = lastOf(layers, "networks");
  const attached = joins ? { networks: networksOf(project, name, (networks ?? {}) as Mapping, user) } : {};
  const given = Object.entries({ ...settings, ...variables, ...attached }).filter(
    ([, value]) => value !== undefined,
  );
  const containers = Array.from({ length: count }, (_, index) => ({
    name: ownName.text() ?? [project.name, name, index + 1].join(separator),
    ...Object.fromEntries(given),
  }));
  const fieldOf = (field: string): Field => lastOf(layers, field === "name" ? "container_name" : field);
  return containers.every((each) => layers.at(-1)!.service.accepts("containers", each, fieldOf))
    ? containers
    : undefined;
}

function settingsOf(project: Project, layer: Layer): Mapping {
  const { service } = layer;
  const settings: Mapping = {};
  for (const field of SAME.map((name) => service.get(name)))
    if (field.isGiven && (field.value !== "" || field.key === "entrypoint" || field.key === "command"))
      settings[field.key] = settingOf(field);
  const volumes = mountsOf(project, layer);
  const labels = pairsOf(service.get("labels"));
  return overlaid(settings, {
    ...deploymentOf(service.get("deploy")),
    volumes: volumes.length > 0 ? volumes : undefined,
    labels: labels && Object.fromEntries(Object.entries(labels).map(([key, value]) => [key, value ?? ""])),
    networks: attachmentsOf(service.get("networks")),
  });
}

/** Normalises a setting to one form, so that layers can be merged. */
function settingOf(field: Field): unknown {
  const { key, value } = field;
  if (ONE_OR_MANY.includes(key)) return [value].flat();
  if (key === "sysctls") return pairsOf(field);
  if (key === "extra_hosts" && isMapping(value))
    return Object.entries(value).flatMap(([host, all]) =>
      [all].flat().map((address) => `${host}=${String(address)}`),
    );
  if ((key === "command" || key === "entrypoint") && typeof value === "string")
    return withShellEscapes(value);
  if ((key === "pid" || key === "ipc") && /^(service|container):/.test(String(value)))
    return field.unsupported("a container cannot share another's namespace");
  if (key === "pids_limit" && Number(value) < 1) return undefined;
  if (key !== "security_opt") return value;
  return field
    .items()
    .flatMap((option) =>
      needsDockerClient(option.text() ?? "")
        ? (option.unsupported("only Docker's own client resolves it") ?? [])
        : [option.value],
    );
}

/** Compose reads `\n` and `\t`, and between double quotes drops the backslashes that a shell would keep. */
function withShellEscapes(line: string): string {
  const unescaped = (escape: string, next: string): string =>
    '$`"\\'.includes(next) ? escape : (BLANKS[next] ?? next);
  return line.replace(/\\(.)|'[^']*'|"(?:[^"\\]|\\.)*"/gs, (piece, next: string | undefined) => {
    if (next !== undefined) return next in BLANKS ? `"${BLANKS[next]}"` : piece;
    return piece.startsWith('"') ? piece.replace(/\\(.)/gs, unescaped) : piece;
  });
}

/** What Compose takes from `deploy` outside a swarm. */
function deploymentOf(deploy: Field): Mapping {
  const resources = deploy.get("resources");
  const [limits, reservations, policy] = [
    resources.get("limits"),
    resources.get("reservations"),
    deploy.get("restart_policy"),
  ];
  const condition = policy.get("condition").text();
  const attempts = policy.get("max_attempts").text();
  const restart = condition && (POLICIES[condition] ?? condition);
  const settings = {
    cpus: limits.get("cpus").value,
    mem_limit: limits.get("memory").value,
    pids_limit: limits.get("pids").value,
    mem_reservation: reservations.get("memory").value,
    restart: restart === "on-failure" && attempts ? `${restart}:${attempts}` : restart,
  };
  deploy.ignore("replicas");
  if (deploy.get("mode").value !== "replicated") deploy.get("mode").unsupportedIfSet("it is for a swarm");
  for (const section of [limits, reservations, resources, policy, deploy]) section.finish();
  return settings;
}

function countOf(layers: Layer[]): number {
  const field = [lastOf(layers, "scale"), lastOf(layers, "deploy", "replicas")].find(
    ({ isGiven }) => isGiven,
  );
  const text = field?.text() ?? "1";
  if (/^\d+$/.test(text) && Number(text) <= MAX_REPLICAS) return Number(text);
  return field?.refuse(`must be a whole number up to ${MAX_REPLICAS}`) ?? 1;
}

function hasImage(layers: Layer[]): boolean {
  const [image, build] = [lastOf(layers, "image"), lastOf(layers, "build")];
  if (!build.isGiven) return image.required() !== undefined;
  if (image.isEmpty)
    build.unsupported(
      "Lightfoot builds no images, and without one the whole service is concerned",
      "Push the image, and name it with image:.",
    );
  else
    build.unsupported(
      "Lightfoot builds no images",
      "The service's image must be on the machine, or in a registry.",
    );
  return !image.isEmpty;
}

/** A service that shares another's network is left out, since on its own network it could bypass a VPN. */
function hasOwnNetwork(layers: Layer[]): boolean {
  const mode = lastOf(layers, "network_mode");
  if (mode.isEmpty || ["bridge", "host", "none"].includes(mode.text() ?? "")) return true;
  mode.unsupported(
    "only bridge, host and none can be imported, and without it the whole service is concerned",
  );
  return false;
}

function finish(service: Field): void {
  const policy = service.get("pull_policy");
  if (!["missing", "if_not_present"].includes(String(policy.value)))
    policy.unsupportedIfSet("Lightfoot pulls an image only if it is missing");
  for (const field of ["expose", "attach", "develop"].map((name) => service.get(name)))
    if (!field.isEmpty)
      field.warn(`${field.key} is left out, since it changes nothing in how the container runs`);
  service.ignore("profiles", "depends_on", "links");
  service.finish();
}
