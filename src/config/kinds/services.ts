import { bytesOfText } from "#model/bytes.ts";
import type { Argv, InstallClaim } from "#model/claim.ts";
import type { Consumer, Health, ServiceCommands } from "#model/consumer.ts";
import { isTemplate, unitName } from "#model/unit.ts";
import { anyText, argv, converted, entry, flag, Refusal, timeout } from "./fields.ts";
import { health, lowerHealth } from "./health.ts";
import type { Complain, Kind, Lowering } from "./kind.ts";
import { lowerReads, reads, type ReadEntry } from "./reads.ts";
import * as z from "zod";

interface UnitFields {
  name: string;
  unit?: string;
  dropins?: Record<string, string>;
  enabled?: boolean;
  masked?: boolean;
}

const MAX_NAME_LENGTH = 255;

export function unitPath(unit: string): string {
  return `/etc/systemd/system/${unit}`;
}

/** The fields that are for a unit that runs. */
const RUNNING_FIELDS = ["state", "reads", "validate", "health"] as const;

type CheckedUnit = UnitFields & Partial<Record<(typeof RUNNING_FIELDS)[number], unknown>>;

function checkUnit(service: CheckedUnit, refuse: Complain): void {
  const name = unitName(service.name);
  if (name.startsWith("@") || `${name}${service.dropins ? ".d" : ""}`.length > MAX_NAME_LENGTH)
    refuse(
      ["name"],
      "is not a unit's name",
      `It must not start with @, and has ${MAX_NAME_LENGTH} characters at most.`,
    );
  if (service.unit?.trim() === "")
    refuse(["unit"], "is empty, which systemd would take for a mask", "Leave it out, or write masked: true.");
  for (const dropin of Object.keys(service.dropins ?? {}))
    if (!/^[\w@:][\w@:.+-]{0,249}$/.test(dropin))
      refuse(["dropins", dropin], "must be named like a file, such as 10-limits or 10-limits.conf");
  if (service.masked) checkMask(service, refuse);
  for (const field of isTemplate(name) ? RUNNING_FIELDS : [])
    if (service[field] !== undefined)
      refuse(
        [field],
        "cannot be given for a template unit",
        `Give it for an instance: ${name.replace("@.", "@NAME.")}.`,
      );
}

function checkMask({ unit, enabled, state }: CheckedUnit, refuse: Complain): void {
  if (unit !== undefined)
    refuse(
      ["masked"],
      "cannot be given with unit: a unit whose file is in /etc cannot be masked",
      "Remove unit, or write enabled: false and state: stopped.",
    );
  if (enabled) refuse(["masked"], "cannot be given with enabled: true", "Remove one of the two.");
  if (state === "running")
    refuse(["masked"], "cannot be given with state: running", "Remove one of the two.");
}

function lowerUnit({ name, unit, dropins = {}, enabled, masked }: UnitFields, lowering: Lowering): void {
  const { origin } = lowering;
  const install: InstallClaim = { primitive: "install", origin, unit: unitName(name) };
  const claimFile = (path: string, text: string): void =>
    lowering.claim({ primitive: "path", origin, path, desired: { type: "file", bytes: bytesOfText(text) } });

  if (unit !== undefined) claimFile(unitPath(install.unit), unit);
  for (const [dropin, text] of Object.entries(dropins))
    claimFile(`${unitPath(install.unit)}.d/${dropin.replace(/\.conf$/, "")}.conf`, text);
  if (enabled !== undefined) install.enabled = enabled;
  if (masked !== undefined) install.masked = masked;
  if (enabled !== undefined || masked !== undefined) lowering.claim(install);
}

interface ServiceEntry extends UnitFields {
  state?: "running" | "stopped";
  commands?: ServiceCommands;
  reads?: ReadEntry[];
  validate?: Argv;
  health?: Health;
  timeout?: number;
}

function parseName(name: string): string | Refusal {
  if (/^[\w:@\\][\w:.@\\-]{0,254}$/.test(name)) return name;
  return new Refusal("must be up to 255 letters, digits and : _ . @ \\ -, and not start with . or -");
}

export const services: Kind<ServiceEntry> = {
  description:
    "Services, and the files that they read. A template unit such as `worker@` takes only `unit`, `dropins`, `enabled` and `masked`: give the rest for its instances.",
  identity: "name",
  schema() {
    const command = argv().optional();
    return entry({
      name: converted(z.string(), parseName).describe(
        "A systemd unit, unless `commands` is given. `.service` is added if it has no suffix.",
      ),
      unit: z.string().optional().describe("The text of `/etc/systemd/system/NAME`."),
      dropins: z
        .record(z.string(), anyText())
        .optional()
        .describe(
          "The names and texts of files in `/etc/systemd/system/NAME.d/`. `.conf` is added if it is missing.",
        ),
      enabled: flag().optional().describe("Whether it starts at boot. Left alone when not given."),
      masked: flag()
        .optional()
        .describe(
          "Whether nothing can start it. Left alone when not given. `true` implies `state: stopped`, and cannot be given with `unit` or `enabled: true`.",
        ),
      state: z.enum(["running", "stopped"]).optional().describe("Left alone when not given."),
      commands: z
        .strictObject({
          restart: command.describe("Needed by a read with `onChange: restart`."),
          reload: command.describe("Needed by a read with `onChange: reload`."),
          start: command.describe("Needed by `state: running`."),
          stop: command.describe("Needed by `state: stopped`, along with `status`."),
          status: command.describe("Exits 0 if it is running. Without this, it counts as running."),
        })
        .optional()
        .describe("How to control it, under a supervisor other than systemd."),
      reads: reads().optional().describe("The files that it reads, and what a change to each needs."),
      validate: command.describe("Must succeed after the writes, before it is disturbed."),
      health: health()
        .optional()
        .describe(
          "Must pass after it is disturbed, and in a fleet at all times. Give one of `http`, `tcp` and `command`.",
        ),
      timeout: timeout()
        .optional()
        .describe("How long each of its commands and systemd jobs may take, up to `24h`."),
    });
  },
  check(service, refuse) {
    if (service.commands) checkCommands(service, service.commands, refuse);
    else checkUnit(service, refuse);
  },
  lower(service, lowering) {
    const { origin } = lowering;
    const name = service.commands ? service.name : unitName(service.name);
    if (!service.commands) lowerUnit(service, lowering);
    if (!service.commands && isTemplate(name)) return;
    // A mask only keeps a unit from starting, so one that runs must be stopped too.
    if (service.state ?? service.masked)
      lowering.claim({ primitive: "run", origin, service: name, running: service.state === "running" });
    const consumer: Consumer = {
      type: service.commands ? "commands" : "unit",
      name,
      modules: [origin.module],
      reads: lowerReads(service.reads),
      validate: service.validate ? [service.validate] : [],
      health: lowerHealth(service.health, origin),
      sensitive: origin.sensitive,
    };
    if (service.commands) consumer.commands = service.commands;
    if (service.timeout !== undefined) consumer.timeoutMs = service.timeout;
    lowering.consumer(consumer);
  },
};

/** With no `status` a service counts as running, so it could never be seen to have stopped. */
const NEEDED_BY_STATE = { running: ["start"], stopped: ["stop", "status"] } as const;

function checkCommands(service: ServiceEntry, commands: ServiceCommands, refuse: Complain): void {
  for (const field of ["unit", "dropins", "enabled", "masked"] as const)
    if (service[field] !== undefined)
      refuse([field], "is for systemd units, and cannot be given with commands", "Remove one of the two.");
  for (const verb of service.state ? NEEDED_BY_STATE[service.state] : [])
    if (!commands[verb]) refuse(["state"], `needs commands.${verb}`, "Add the command, or leave state out.");
  for (const [index, { onChange }] of lowerReads(service.reads).entries())
    if ((onChange === "restart" || onChange === "reload") && !commands[onChange])
      refuse(
        ["reads", index, "onChange"],
        `needs commands.${onChange}`,
        "Add the command, or change onChange.",
      );
}
