import * as z from "zod";
import type { Target } from "#model/address.ts";
import { LEVELS, type Level } from "#model/disruption.ts";
import type { Facts } from "#model/facts.ts";
import { REPORT_LIMITS, type GrantAnswer, type MachineReport } from "#model/machine.ts";
import { STATES } from "#model/plan.ts";
import type { Reason } from "#model/reason.ts";

/** The most that Linux supports. */
const MAX_CPUS = 8192;

export const text = (description: string): z.ZodString =>
  z.string().max(REPORT_LIMITS.text).describe(description);
export const count = (description: string): z.ZodInt => z.int().min(0).describe(description);
export const level = (description: string): z.ZodType<Level> => z.enum(LEVELS).describe(description);
export const flag = (description: string): z.ZodOptional<z.ZodBoolean> =>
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

export function grantAnswer(): z.ZodType<GrantAnswer> {
  return z.object({
    number: count("The grant's number."),
    revision: text("The revision that it was for."),
    phase: z.enum(["Applying", "Rebooting", "Done", "Failed", "Declined"]).describe("What came of it."),
    sequence: count("The last entry of its history when it began.").optional(),
    message: text("Why it failed or was declined.").optional(),
  });
}

/** The limits keep a machine from making its templates costly to render. */
export function reportedFacts(): z.ZodType<Partial<Facts>> {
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
