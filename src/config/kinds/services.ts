import * as z from "zod";
import type { Argv } from "../../model/claim.ts";
import type { Consumer, Health, ServiceCommands } from "../../model/consumer.ts";
import { isTemplate, unitName } from "../../model/unit.ts";
import { anyText, argv, converted, entry, flag, Refusal, timeout } from "./fields.ts";
import { health, lowerHealth } from "./health.ts";
import type { Complain, Kind } from "./kind.ts";
import { lowerReads, type ReadEntry, reads } from "./reads.ts";
import { checkUnit, lowerUnit, type UnitFields } from "./units.ts";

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
      health: lowerHealth(service.health, origin.sensitive),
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
