// How a Recipe declares its parameters, in JSON Schema's words.
import * as z from "zod";
import type { RE2JS } from "re2js";
import { converted, flag, Refusal } from "../kinds/fields.ts";
import { loadLibrary } from "#model/library.ts";
import { once } from "#model/once.ts";

const TYPES = ["string", "integer", "number", "boolean", "array", "object"] as const;
const MAX_PATTERN_LENGTH = 1000;

export type ParameterType = (typeof TYPES)[number];

export interface Parameter {
  description?: string;
  type?: ParameterType | ParameterType[];
  default?: unknown;
  optional?: boolean;
  enum?: unknown[];
  pattern?: RE2JS;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  items?: Parameter;
  properties?: Record<string, Parameter>;
  required?: string[];
  additionalProperties?: boolean | Parameter;
  propertyNames?: Parameter;
}

function compilePattern(pattern: string): RE2JS | Refusal {
  if (pattern.length > MAX_PATTERN_LENGTH)
    return new Refusal(`must have at most ${MAX_PATTERN_LENGTH} characters`);
  const { RE2JS, RE2JSException } = loadLibrary("re2js");
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    return new Refusal("is not in RE2's syntax, which has no lookaround or backreferences");
  }
}

/** `inner` is the schema of a parameter's parts. The reference and the editors' schema stop after one level. */
export function parameterFields(inner: z.ZodType): z.ZodType<Parameter> {
  const count = z.int().min(0);
  const type = z.enum(TYPES);
  const required = z.array(z.string(), {
    error: "must be a list of properties. A parameter is required unless it has a default or optional: true",
  });
  return z.strictObject({
    description: z.string().optional().describe("What it means. `lightfoot recipes` and errors show it."),
    type: z
      .union([type, z.array(type).min(1)], {
        error: `must be one of ${TYPES.join(", ")}, or a list of them`,
      })
      .optional()
      .describe(
        "`string`, `integer`, `number`, `boolean`, `array` or `object`, or a list of them. Without it, any value will do.",
      ),
    default: z
      .unknown()
      .optional()
      .describe("Its value where none is given. A parameter's may be a template."),
    optional: flag().optional().describe("It may be left out although it has no default, and is then `nil`."),
    enum: z.array(z.unknown()).min(1).optional().describe("The only values that it takes."),
    pattern: converted(z.string(), compilePattern)
      .optional()
      .describe(
        "A regular expression, in RE2's syntax, that text must match somewhere. Anchor it with `^` and `$`.",
      ),
    minimum: z.number().optional().describe("The least number."),
    maximum: z.number().optional().describe("The greatest number."),
    minLength: count.optional().describe("The fewest characters of text."),
    maxLength: count.optional().describe("The most characters of text."),
    minItems: count.optional().describe("The fewest items of a list."),
    maxItems: count.optional().describe("The most items of a list."),
    items: inner.optional().describe("What each item of a list must be, in the same words."),
    properties: z
      .record(z.string(), inner)
      .optional()
      .describe("The keys of a mapping, each declared like a parameter."),
    required: required.optional().describe("If given, only these `properties` are required."),
    additionalProperties: z
      .union([z.boolean(), inner])
      .optional()
      .describe(
        "What other keys may hold, or `true` for anything. Beside `properties`, the default is `false`.",
      ),
    propertyNames: inner.optional().describe("What those other keys must be, such as `{ pattern: ... }`."),
  }) as z.ZodType<Parameter>;
}

export const parameterSchema: () => z.ZodType<Parameter> = once(() =>
  parameterFields(z.lazy(parameterSchema)),
);

/** `owner` is the mapping that has it among its `properties`. */
export function isRequired(name: string, owner: Parameter): boolean {
  const parameter = owner.properties![name]!;
  return parameter.default === undefined && (owner.required?.includes(name) ?? !parameter.optional);
}

/** Whether a mapping takes no keys but its `properties`. */
export function isClosed({ properties, additionalProperties }: Parameter): boolean {
  return additionalProperties === false || (properties !== undefined && additionalProperties === undefined);
}
