import * as z from "zod";
import { count, flag, level, text } from "#fleet/report-schema.ts";
import type { PoolStatus } from "#model/pool.ts";
import { conditionsSchema } from "../client/crd.ts";
import type { ObservedStatus } from "./resources.ts";

function rolloutRecord() {
  const slot = z.object({
    machine: text("The Machine."),
    uid: text("Its uid."),
    phase: z.enum(["Draining", "Granted", "Returning", "Uncordoning"]).describe("How far it is."),
    since: text("When the phase began."),
    number: count("The grant's number."),
    revision: text("The machine's revision."),
    plan: text("The plan's ID."),
    level: level("The plan's level."),
    reboots: flag("The plan reboots."),
    drains: flag("Its Node is drained first."),
    fromUnproven: flag("The machine runs a revision whose soak was cut short."),
    boot: text("The Node's boot ID before the reboot.").optional(),
    approvedStops: z.array(z.string()).optional().describe("What a person agreed may stop."),
  });
  const halt = z.object({
    machine: text("The Machine that failed."),
    revision: text("Its revision."),
    message: z.string().describe("How it failed."),
    modules: text("The digest of the modules at the time.").optional(),
    resumed: z.string().optional().describe("spec.resumed at the time."),
    soakFailedAt: text("When a canary failed its health, and the canaries were sent back.").optional(),
  });
  const unwell = z.object({
    machine: text("The Machine."),
    isSuspect: flag("It fell ill after its update, while the rollout went on."),
  });
  return z.object({
    version: z.int().describe("Of this format.") as z.ZodType as z.ZodType<1>,
    id: text("A fingerprint of the modules and the shared values that they read."),
    slots: z.array(slot).describe("The machines that may be changing now."),
    canaries: z.array(z.string()).describe("The machines that go first."),
    soakingSince: text("Since when they have all been updated and well.").optional(),
    passed: count("How many canaries have passed their soak, while more are to come.").optional(),
    proven: z.boolean().describe("No canary is needed, or no longer."),
    halt: halt.optional().describe("The failure that stops the pool, until a fix or a resume."),
    unwell: z.array(unwell).optional().describe("The machines that fail their health."),
  });
}

export function poolStatusSchema(): z.ZodType<ObservedStatus> {
  const revision = z.object({
    name: text("Its number and digest."),
    published: text("When it was first seen."),
    completed: flag("Every machine once had it."),
    rollout: text("The ID of the rollout that completed it.").optional(),
    generated: z.array(z.string()).optional().describe("The fleet-wide secrets that had been made for it."),
  });
  return z
    .object({
      machineCount: count("The machines that it selects."),
      updatedMachineCount: count("Those that have applied their current revision."),
      updatingMachineCount: count("Those that are being drained, updated or rebooted."),
      readyMachineCount: count("Those that can serve."),
      unavailableMachineCount: count("Those that cannot, and so use the budget."),
      degradedMachineCount: count("Those that have drifted or failed, or whose modules do not render."),
      observedGeneration: count("The generation that this status is about."),
      observedModules: text("A digest of the generations of the Modules that it is about.").optional(),
      observedSync: z
        .string()
        .optional()
        .describe("The last value seen of the annotation lightfoot.dev/sync."),
      revision: text("The set of modules in use.").optional(),
      rolledBack: z
        .array(z.string())
        .optional()
        .describe("The modules that a rollback keeps as they were earlier."),
      revisions: z.array(revision).describe("The sets of modules that it can go back to, oldest first."),
      obstacles: z
        .array(
          z.object({
            reason: text("RenderFailed, DrainBlocked or AwaitingFacts."),
            message: z.string().describe("The cause."),
            machines: z.array(z.string()).optional().describe("Whom it stops. Without it, all."),
          }),
        )
        .optional()
        .describe("What does not render, and what blocks a drain."),
      generated: z
        .array(z.string())
        .optional()
        .describe("The fleet-wide secrets that were made for it. One that goes missing is not made again."),
      reason: text("The most pressing of the conditions' reasons.").optional(),
      conditions: conditionsSchema().describe(
        "Updating, Updated, Stalled, Degraded and Ready. Of the first three, exactly one is true.",
      ) as z.ZodType<PoolStatus["conditions"]>,
      rollout: rolloutRecord().describe("The controller's own record."),
    })
    .describe("Written by the controller.");
}
