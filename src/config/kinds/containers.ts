import * as z from "zod";
import type { Health } from "#model/consumer.ts";
import {
  type Attachment,
  type ContainerSpec,
  type Device,
  type EnvFile,
  type Mount,
  OPTION_NAMES,
  type Options,
  type Port,
  registryOf,
  type RestartPolicy,
} from "#model/container.ts";
import { distinctBy } from "#model/distinct.ts";
import { parseContainerName, parseImage } from "./container/names.ts";
import { extraHosts, networks } from "./container/networks.ts";
import { optionFields } from "./container/options.ts";
import { ports } from "./container/ports.ts";
import { commandLine, envFiles, environment, labels } from "./container/process.ts";
import {
  capabilities,
  cpuLimit,
  devices,
  gracePeriod,
  memoryLimit,
  restartPolicy,
} from "./container/resources.ts";
import { volumes, withMountedReads } from "./container/volumes.ts";
import { converted, entry, normalisePath, Refusal, word } from "./fields.ts";
import { health, lowerHealth } from "./health.ts";
import type { Complain, Kind } from "./kind.ts";
import { lowerReads, reads, type ReadEntry } from "./reads.ts";

interface ContainerEntry extends Options {
  name: string;
  image: string;
  command?: string[];
  entrypoint?: string[];
  environment?: Record<string, string>;
  env_file?: EnvFile[];
  ports?: Port[][];
  volumes?: Mount[];
  networks?: Attachment[];
  network_mode?: "bridge" | "host" | "none";
  restart?: RestartPolicy;
  user?: string;
  working_dir?: string;
  labels?: Record<string, string>;
  cap_add?: string[];
  cap_drop?: string[];
  devices?: Device[];
  extra_hosts?: string[];
  logging?: { driver?: string; options?: Record<string, string> };
  mem_limit?: number;
  cpus?: number;
  stop_grace_period?: number;
  reads?: ReadEntry[];
  health?: Health;
}

function parseUser(user: string): string | Refusal {
  if (/^[^\s:]+(:[^\s:]+)?$/.test(user)) return user;
  return new Refusal("must be a user, or user:group, by name or id", 'Write it like app or "1000:1000".');
}

function schema(): z.ZodType<ContainerEntry> {
  const logging = z.strictObject({
    driver: z.string().min(1).optional().describe("Such as `local`."),
    options: z.record(z.string(), word()).optional().describe("Such as `{ max-size: 10m }`."),
  });
  return entry({
    name: converted(z.string(), parseContainerName).describe(
      "Its name in Docker, with no project prefix: 2 to 200 letters, digits, `-`, `_` and `.`.",
    ),
    image: converted(z.string(), parseImage).describe(
      "A name, such as `nginx:1.27` or `nginx@sha256:...`, and not an id. It is pulled if the machine lacks it.",
    ),
    command: commandLine()
      .optional()
      .describe(
        "Replaces the image's command. Text is split as a shell would split it, but nothing is expanded, and an unquoted `;`, `&`, `|`, `<` or `>` is refused.",
      ),
    entrypoint: commandLine()
      .optional()
      .describe(
        "Replaces the image's entrypoint, and drops its command. Written like `command`. `[]` clears the image's.",
      ),
    environment: environment()
      .optional()
      .describe(
        "Variables, as `{ PORT: 80 }` or `[PORT=80]`. Each needs a value: Lightfoot's own environment is never passed on.",
      ),
    env_file: envFiles()
      .optional()
      .describe(
        "Files on the machine, read as `docker run --env-file` reads them: quotes are part of a value. A bare name is skipped. A later file wins, and `environment` wins over all. A changed variable recreates the container.",
      ),
    ports: ports()
      .optional()
      .describe('Published ports, such as `"8080:80"`, `"127.0.0.1:53:53/udp"` or `"9000-9002:9000-9002"`.'),
    volumes: volumes()
      .optional()
      .describe(
        "`/etc/shop:/etc/shop` mounts an absolute path of the machine, `uploads:/data` a named volume, and `/data` an anonymous one. A missing path is made as a folder, and a missing volume is made. The text may end in `:ro`, `rw`, `z`, `Z`, `nocopy` or a propagation, joined by commas.",
      ),
    networks: networks()
      .optional()
      .describe(
        "The networks to join, as `[front]` or `{ front: { aliases: [www] } }`. A missing one is made with Docker's defaults, and is never removed.",
      ),
    network_mode: z.enum(["bridge", "host", "none"]).optional().describe("Instead of `networks`."),
    restart: restartPolicy()
      .optional()
      .describe("`no`, `always`, `unless-stopped`, `on-failure` or `on-failure:COUNT`."),
    user: converted(word(), parseUser)
      .optional()
      .describe('A user, or a user and a group: `app`, `"1000:1000"`.'),
    working_dir: converted(z.string(), normalisePath).optional().describe("The folder that it starts in."),
    labels: labels()
      .optional()
      .describe("As `{ team: web }` or `[team=web]`. Names that start with `dev.lightfoot.` are reserved."),
    cap_add: capabilities()
      .optional()
      .describe("Capabilities to add, such as `NET_ADMIN`: with or without `CAP_`, in either case."),
    cap_drop: capabilities().optional().describe("Capabilities to take away."),
    devices: devices()
      .optional()
      .describe("Devices of the machine that it may use, such as `/dev/ttyUSB0:/dev/modem:rw`."),
    extra_hosts: extraHosts()
      .optional()
      .describe("Names for its `/etc/hosts`, as `[db.mesh=10.9.0.2]` or `{ gateway: host-gateway }`."),
    logging: logging.optional().describe("The logging driver and its options."),
    mem_limit: memoryLimit()
      .optional()
      .describe(
        "The most memory that it may use, such as `512m`. At least `6m`, or 0 for no limit. A bare number is bytes.",
      ),
    cpus: cpuLimit()
      .optional()
      .describe("How many CPUs it may use, such as `1.5`. At least 0.01, or 0 for no limit."),
    stop_grace_period: gracePeriod()
      .optional()
      .describe(
        "How long it may take to stop before it is killed, such as `1m30s`. Rounded up to whole seconds.",
      ),
    ...optionFields(),
    reads: reads()
      .optional()
      .describe(
        "Files on the machine that it reads. Bind mounts count already. A reload sends SIGHUP to its main process.",
      ),
    health: health()
      .optional()
      .describe(
        "Must pass after it is started or disturbed, and in a fleet at all times. It is checked from the machine, not from inside the container.",
      ),
  });
}

function check(container: ContainerEntry, refuse: Complain): void {
  const { command, entrypoint, network_mode: mode } = container;
  if (command?.length === 0 && !entrypoint?.length) {
    const hint = "Leave it out to run the image's command, or give an entrypoint to run without one.";
    refuse(["command"], "can be empty only beside an entrypoint", hint);
  } else if (entrypoint?.length === 0 && command === undefined) {
    refuse(["entrypoint"], "can be empty only beside a command", "An entrypoint drops the image's command.");
  }
  if (entrypoint?.[0] === "")
    refuse(["entrypoint"], "must start with the program to run", "Write [] for none.");
  if (mode !== undefined && container.networks?.length) {
    refuse(["network_mode"], "cannot be given together with networks", "Keep one of the two.");
  }
  if ((mode === "host" || mode === "none") && container.ports?.length) {
    refuse(["ports"], "cannot be published when network_mode is host or none", "Leave them out.");
  }
  const targets = new Set<string>();
  for (const [index, { target }] of (container.volumes ?? []).entries()) {
    if (targets.has(target)) refuse(["volumes", index], "has the same target as an earlier one");
    targets.add(target);
  }
}

function specOf(container: ContainerEntry): ContainerSpec {
  const { name, image, logging } = container;
  const options = OPTION_NAMES.filter((key) => container[key] !== undefined);
  const declared: Omit<ContainerSpec, "name" | "image"> = {
    command: container.command,
    entrypoint: container.entrypoint,
    environment: container.environment,
    envFiles: container.env_file,
    // Docker would try to bind a repeated port twice.
    ports: container.ports && distinctBy(container.ports.flat(), (port) => JSON.stringify(port)),
    volumes: container.volumes,
    // Docker puts a container that names no network on its bridge.
    networks: container.networks?.length ? container.networks : undefined,
    networkMode: container.network_mode,
    restart: container.restart,
    user: container.user,
    workingDir: container.working_dir,
    labels: container.labels,
    capAdd: container.cap_add,
    capDrop: container.cap_drop,
    devices: container.devices,
    extraHosts: container.extra_hosts,
    logging: logging && { ...logging, options: logging.options ?? {} },
    memoryBytes: container.mem_limit,
    nanoCpus: container.cpus,
    stopSeconds: container.stop_grace_period,
    options: options.length > 0 ? Object.fromEntries(options.map((key) => [key, container[key]])) : undefined,
  };
  const given = Object.entries(declared).filter(([, value]) => value !== undefined);
  return { name, image, ...Object.fromEntries(given) };
}

export const containers: Kind<ContainerEntry> = {
  description:
    "Docker containers, with Compose's field names. A field that you leave out is left to the image and to Docker.",
  identity: "name",
  schema,
  check,
  lower(container, lowering) {
    const { origin } = lowering;
    lowering.uses(`registry ${registryOf(container.image)}`);
    lowering.claim({ primitive: "container", origin, spec: specOf(container) });
    lowering.consumer({
      type: "container",
      name: container.name,
      modules: [origin.module],
      reads: withMountedReads(lowerReads(container.reads), container.volumes ?? []),
      validate: [],
      health: lowerHealth(container.health, origin),
      sensitive: origin.sensitive,
    });
  },
};
