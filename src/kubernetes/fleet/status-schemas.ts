import * as z from "zod";
import { LEVELS, type Level } from "#model/disruption.ts";
import { REPORT_LIMITS, type MachineReport } from "#model/machine.ts";
import { STATES } from "#model/plan.ts";
import type { PoolStatus } from "#model/pool.ts";
import type { Reason } from "#model/reason.ts";
import type { Target } from "#model/address.ts";
import type { Facts } from "#model/facts.ts";
import { conditionsSchema } from "../client/crd.ts";
import type { ObservedStatus } from "./resources.ts";

/** The most that Linux supports. */
const MAX_CPUS = 8192;

const text = (description: string): z.ZodString => z.string().max(REPORT_LIMITS.text).describe(description);
const count = (description: string): z.ZodInt => z.int().min(0).describe(description);
const level = (description: string): z.ZodType<Level> => z.enum(LEVELS).describe(description);
const flag = (description: string): z.ZodOptional<z.ZodBoolean> =>
  z.boolean().optional().describe(description);
const list = <T extends z.ZodType>(item: T, description: string): z.ZodArray<T> =>
  z.array(item).max(REPORT_LIMITS.items).describe(description);

function moduleFields() {
  return {
    name: text("The module."),
    state: z.enum(STATES).describe("Its state."),
    // The schema stays open, since a newer agent may report a newer reason.
    reason: text("Why, as one word.") as z.ZodType as z.ZodType<Reason>,
    message: text("Why, for people."),
  };
}

function summaryFields() {
  const name = z.string().max(REPORT_LIMITS.text);
  const disruption = z.object({
    target: text("service:NAME, container:NAME or machine.") as z.ZodType as z.ZodType<Target>,
    action: z.enum(["reload", "restart", "recreate", "stop", "reboot"]).describe("What happens to it."),
    collateral: z.boolean().describe("It is disturbed only because something else is."),
    returns: z.enum(["itself", "restored", "never"]).optional().describe("How it comes back."),
    skipped: flag("The agent runs with --root, and leaves it alone."),
    undeclared: list(
      z.object({ path: text("A file that changes."), evidence: text("Why it seems to read the file.") }),
      "No module says that it reads these, so it always needs an approval.",
    ).optional(),
    clients: list(
      z.object({
        from: text("service:NAME, container:NAME or an address."),
        port: count("The TCP port.").optional(),
        socket: text("The Unix socket.").optional(),
        connections: count("How many."),
      }),
      "Who is connected to it. Only in a preview.",
    ).optional(),
  });
  return {
    id: text("Its ID."),
    level: level("The most that it disturbs."),
    changes: count("How many resources change."),
    resources: list(name, "The first of them."),
    disruptions: list(disruption, "What it disturbs."),
    omitted: list(name, "The modules that it releases because the pool no longer gives them.").optional(),
    lostValues: list(name, "The generated values that it gives up with no rotation.").optional(),
    disruptionLevel: level("Its level by what it disturbs alone, where those have raised it.").optional(),
  };
}

function grantAnswer() {
  return z.object({
    number: count("The grant's number."),
    revision: text("The revision that it was for."),
    phase: z.enum(["Applying", "Rebooting", "Done", "Failed", "Declined"]).describe("What came of it."),
    sequence: count("The last entry of its history when it began.").optional(),
    message: text("Why it failed or was declined.").optional(),
  });
}

/** The limits keep a machine from making its templates costly to render. */
function reportedFacts(): z.ZodType<Partial<Facts>> {
  return z.object({
    os: text("The ID of its os-release.").optional(),
    family: text("The family of its system.").optional(),
    version: text("The VERSION_ID of its os-release.").optional(),
    codename: text("The VERSION_CODENAME of its os-release.").optional(),
    arch: text("Its processor.").optional(),
    cpus: count("How many processors are online.").max(MAX_CPUS).optional(),
    memoryMB: count("Its installed memory, in MiB.").optional(),
    addresses: list(z.string().max(REPORT_LIMITS.text), "Its own IP addresses.").optional(),
  });
}

export function machineStatusSchema(): z.ZodType<MachineReport> {
  const evidence = z.object({
    take: text("Of what is found.").optional(),
    force: text("Of the drift.").optional(),
  });
  return z
    .object({
      version: z.int().describe("Of this format.") as z.ZodType as z.ZodType<1>,
      agentVersion: text("The agent's version."),
      pool: text("The pool that made its last offer.").optional(),
      state: z.enum([...STATES, "Applying", "Rebooting"]).describe("The state of its most pressing module."),
      reason: text("Why, as one word."),
      message: text("Why, for people."),
      offered: text("The revision that modules and plan are about.").optional(),
      applied: text("The revision that it keeps, if every module of it has been applied.").optional(),
      previous: text("The revision that it had before it became a canary.").optional(),
      modules: list(
        z.object({
          ...moduleFields(),
          evidence: evidence.optional().describe("Fingerprints, by which an override names what it covers."),
        }),
        "Each module's state.",
      ),
      plan: z
        .object({
          ...summaryFields(),
          isWhole: flag("No module would be left waiting."),
          levelToApprove: level("Its level without what --root skips."),
        })
        .optional()
        .describe("What it would do if it were granted."),
      grant: grantAnswer().optional().describe("Its answer to the last grant."),
      unwell: text("Why it cannot serve.").optional(),
      soak: z
        .object({
          since: text("When the soak began."),
          failure: text("The first failure in it.").optional(),
          passed: flag("It was healthy to the end."),
        })
        .optional()
        .describe("What it has seen of its soak, as a canary."),
      certificate: z
        .object({ due: text("Two-thirds of its life."), expires: text("Its end.") })
        .optional()
        .describe("The first due of the generated certificates that it has."),
      trouble: text("Why the agent cannot work.").optional(),
      facts: reportedFacts().optional().describe("What its templates read as machine.facts."),
      previews: list(
        z.object({
          ...summaryFields(),
          waiting: list(z.object(moduleFields()), "The modules that would wait."),
          error: text("Why it could not plan.").optional(),
        }),
        "Its answers to lightfoot pool plan.",
      ).optional(),
    })
    .describe(
      "Written by the machine's agent, and only as true as that agent is alive: see lightfoot pool status.",
    );
}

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
