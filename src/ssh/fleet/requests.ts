// What we ask of a machine, and the check of each answer. Root there can send anything, and unknown fields are dropped.
import * as z from "zod";
import {
  PAINTS,
  type Busy,
  type Look,
  type Memo,
  type Order,
  type OrderAnswer,
  type Shown,
  type Sight,
  type TextOptions,
} from "#fleet/exchange.ts";
import { grantAnswer, machineStatusSchema, reportedFacts } from "#fleet/report-schema.ts";
import { LEVELS } from "#model/disruption.ts";
import { cutToLimits } from "#model/machine.ts";
import { once } from "#model/once.ts";
import { STATES } from "#model/plan.ts";
import type { HistoryReport } from "#report/history.ts";
import type { PlanReport } from "#report/plan-report.ts";

export interface Requests {
  look: { given: Look; answer: Sight | Busy };
  unlock: { given: object; answer: object };
  order: { given: Order; answer: OrderAnswer<PlanReport> };
  remember: { given: Memo; answer: object };
  history: { given: { entry?: number; text: TextOptions }; answer: Shown<HistoryReport> };
}

export type RequestName = keyof Requests;

const word = (): z.ZodString => z.string().max(1024);
const shown = (report: z.ZodType): z.ZodType =>
  z.object({ report, text: z.array(z.object({ text: z.string(), paint: z.enum(PAINTS).optional() })) });

/** A text that fitted on the machine may have grown since, as its control characters became escapes. */
const withinLimits = (schema: z.ZodType): z.ZodType => z.preprocess(cutToLimits, schema);

/** Only what we read is checked. The rest is passed on as JSON, and never acted on. */
function planReport(): z.ZodType {
  const client = z.object({
    from: z.string(),
    port: z.int().optional(),
    socket: z.string().optional(),
    connections: z.int().min(0),
  });
  const work = { done: z.boolean(), skipped: z.boolean().optional() };
  const action = z.enum(["reload", "restart", "recreate", "stop", "reboot"]);
  return z.looseObject({
    version: z.int(),
    level: z.enum(LEVELS),
    modules: z.array(
      z.looseObject({ name: word(), state: z.enum(STATES), reason: word(), message: z.string() }),
    ),
    changes: z.array(z.looseObject({ module: word(), resource: z.string(), ...work })),
    disruptions: z.array(
      z.looseObject({ target: z.string(), action, clients: z.array(client).optional(), ...work }),
    ),
    stale: z.array(z.unknown()).optional(),
    warnings: z.array(z.string()),
  });
}

function sight(): z.ZodType {
  const change = z.object({ digest: word(), at: z.number() });
  const pace = z.object({
    maxUnavailable: z.union([z.int().min(1), z.string().regex(/^\d{1,3}%$/)]),
    canary: z.object({ machines: z.int().min(1), soak: z.number().min(0) }).optional(),
    allow: z.enum(LEVELS),
    paused: z.boolean(),
    rebootTimeout: z.number().min(0),
  });
  return z.object({
    facts: withinLimits(reportedFacts()),
    memo: z.object({
      pool: z.object({ name: z.string().regex(/^[A-Za-z0-9][\w.-]{0,252}$/), pace }).optional(),
      halt: z.string().optional(),
      absences: z.array(z.object({ machine: word(), since: word() })).optional(),
    }),
    grant: withinLimits(grantAnswer()).optional(),
    unwell: withinLimits(word()).optional(),
    isOnTrial: z.boolean(),
    modules: z.array(word()),
    generated: z.array(word()),
    awaited: change.optional(),
    earlier: z.array(z.object({ id: word().optional(), replacedBy: change, entry: z.int() })),
  });
}

const SCHEMAS: Record<RequestName, () => z.ZodType> = {
  look: once(() => z.union([z.strictObject({ holder: word() }), sight()])),
  unlock: () => z.object({}),
  remember: () => z.object({}),
  order: once(() => {
    const report = shown(planReport());
    return z.object({
      target: word(),
      report: withinLimits(machineStatusSchema()),
      done: z.array(report),
      shown: report,
    });
  }),
  history: once(() => shown(z.looseObject({ entries: z.array(z.looseObject({ number: z.int() })) }))),
};

/** Undefined if it is no answer to that request. */
export function checked<Name extends RequestName>(
  name: Name,
  answer: unknown,
): Requests[Name]["answer"] | undefined {
  return SCHEMAS[name]().safeParse(answer).data as Requests[Name]["answer"] | undefined;
}
