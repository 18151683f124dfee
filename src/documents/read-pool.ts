import * as z from "zod";
import { converted, duration, flag, once, Refusal, word } from "../kinds/fields.ts";
import { LEVELS } from "../model/disruption.ts";
import type { PoolSpec, Selector } from "../model/pool.ts";
import type { Envelope, Mapping, PoolDocument } from "./document.ts";
import type { Reporter } from "./reporter.ts";

const MINUTE_MS = 60_000;

function selector(): z.ZodType<Selector> {
  const expression = z.strictObject({
    key: z.string().min(1).describe("The label."),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]).describe("How it is compared."),
    values: z.array(word()).optional().describe("For In and NotIn."),
  });
  return (
    z
      .strictObject({
        matchLabels: z.record(z.string(), word()).optional().describe("Labels that must all match."),
        matchExpressions: z
          .array(
            converted(expression, (given) =>
              given.operator.endsWith("In") === Boolean(given.values?.length)
                ? given
                : new Refusal("must have values with In and NotIn, and none with Exists and DoesNotExist"),
            ),
          )
          .optional()
          .describe("Conditions that must all hold."),
      })
      // An API server would drop a label that was put outside matchLabels, and the selector would then take everything.
      .meta({ "x-kubernetes-preserve-unknown-fields": true })
  );
}

function budgetOf(given: number | string): number | string | Refusal {
  if (/^\d{1,9}$/.test(String(given)) && Number(given) >= 1) return Number(given);
  if (/^(100|[1-9]?\d)%$/.test(String(given))) return given;
  return new Refusal(
    "must be a count of at least 1, or a percentage such as 10%",
    "To stop a pool, set paused: true.",
  );
}

export const poolSchema = once((): z.ZodType<PoolSpec> => {
  const noTime = converted(z.literal([0, "0", "0s", "0m"]), () => 0);
  return z.strictObject({
    moduleSelector: selector().describe("The Modules that its machines get. An empty selector takes all."),
    machineSelector: selector().describe("Its Machines. One that is in two pools is Blocked."),
    maxUnavailable: converted(z.union([z.number(), z.string()]), budgetOf)
      .default(1)
      .describe(
        "How many machines may be unavailable: a count, or a percentage that is rounded down. At least 1.",
      ),
    paused: flag().default(false).describe("No machine begins an update."),
    allow: z
      .enum(LEVELS)
      .default("restart")
      .describe("Above this level, a plan waits for lightfoot pool approve."),
    canary: z
      .strictObject({
        machines: z.int().min(1).default(1).describe("How many go first."),
        soak: z
          .union([noTime, duration()])
          .default(0)
          .describe("How long they must stay well before the rest go, such as 5m."),
      })
      .optional()
      .describe("Try each change on a few machines first."),
    drainTimeout: duration()
      .default(2 * MINUTE_MS)
      .describe("After this long, a drain is reported as blocked. By default 2m."),
    rebootTimeout: duration()
      .default(10 * MINUTE_MS)
      .describe("After this long, a machine that has not come back is reported. By default 10m."),
    approved: z
      .array(z.string())
      .default([])
      .describe("The plans that may go above allow, once. Set by lightfoot pool approve."),
    resumed: z.string().optional().describe("A new value lifts a halt. Set by lightfoot pool resume."),
    rollback: z
      .strictObject({
        from: z.string().describe("The revision that is published."),
        to: z.string().describe("The revision to use while it is."),
      })
      .optional()
      .describe("Set by lightfoot pool rollback. It lapses when other modules are published."),
  });
});

export function readPool(body: Mapping, envelope: Envelope, report: Reporter): PoolDocument | undefined {
  const settings = report.check(poolSchema(), body.spec ?? {}, ["spec"]);
  return settings && { ...envelope, kind: "Pool", spec: body.spec as Mapping, settings };
}
