import * as z from "zod";
import { converted, duration, flag, Refusal, word } from "../kinds/fields.ts";
import { LEVELS } from "#model/disruption.ts";
import { once } from "#model/once.ts";
import type { PoolSpec, Selector } from "#model/pool.ts";
import type { Envelope, Mapping, PoolDocument } from "./document.ts";
import type { Reporter } from "./problems.ts";

const MINUTE_MS = 60_000;

function selector(): z.ZodType<Selector> {
  const expression = z.strictObject({
    key: z.string().min(1).describe("The label."),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]).describe("How it is compared."),
    values: z.array(word()).optional().describe("For `In` and `NotIn`."),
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
    machineSelector: selector().describe(
      "Its Machines. An empty selector takes all. A machine in two pools is Blocked.",
    ),
    vars: z
      .record(z.string(), z.unknown())
      .optional()
      .describe(
        "Defaults for its machines' `vars`. A Machine's variable of the same name replaces one whole.",
      ),
    maxUnavailable: converted(z.union([z.number(), z.string()]), budgetOf)
      .default(1)
      .describe(
        "How many machines may be unavailable at once: a count, or a percentage that is rounded down to no less than 1. The default is 1.",
      ),
    paused: flag()
      .default(false)
      .describe("No machine begins an update, and a drain that is under way is given up."),
    allow: z
      .enum(LEVELS)
      .default("restart")
      .describe("A plan above this level waits for `lightfoot pool approve`. The default is `restart`."),
    canary: z
      .strictObject({
        machines: z.int().min(1).default(1).describe("How many go first. The default is 1."),
        soak: z
          .union([noTime, duration()])
          .default(0)
          .describe(
            "How long they must stay healthy before the rest follow, such as `5m`. The default is 0.",
          ),
      })
      .optional()
      .describe("Try each change on a few machines first."),
    drainTimeout: duration()
      .default(2 * MINUTE_MS)
      .describe("A drain that takes longer stalls the pool, and keeps trying. The default is `2m`."),
    rebootTimeout: duration()
      .default(10 * MINUTE_MS)
      .describe("A machine or Node that takes longer to come back stalls the pool. The default is `10m`."),
    approved: z
      .array(z.string())
      .default([])
      .describe(
        "Set by `lightfoot pool approve`: the plans that may go above `allow`, once. Leave it out of your documents.",
      ),
    resumed: z
      .string()
      .optional()
      .describe("Set by `lightfoot pool resume`: a new value lifts a halt. Leave it out of your documents."),
    rollback: z
      .strictObject({
        from: z.string().describe("The revision that is published."),
        to: z.string().describe("The revision to use in its place."),
      })
      .optional()
      .describe(
        "Set by `lightfoot pool rollback`. Removing it does not end the rollback. Leave it out of your documents.",
      ),
  });
});

export function readPool(body: Mapping, envelope: Envelope, report: Reporter): PoolDocument | undefined {
  const settings = report.check(poolSchema(), body.spec ?? {}, ["spec"]);
  return settings && { ...envelope, kind: "Pool", spec: body.spec as Mapping, settings };
}
