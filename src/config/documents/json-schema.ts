// A JSON Schema for editors, made from the schemas that check documents.
import * as z from "zod";
import { anyText, flag, FLAG_WORDS, word } from "../kinds/fields.ts";
import { programSchema } from "../programs/schema.ts";
import { standardNames, standardRecipe } from "../expand/catalog.ts";
import { describedModuleSpec, describedRecipeSpec } from "./described.ts";
import { isMapping } from "./document.ts";
import { certificateSpecSchema } from "./read-certificate.ts";
import { DATA_FIELDS, metadataSchema, OUR_VERSION, machineSchema } from "./read-document.ts";
import { poolSchema } from "./read-pool.ts";

type Schema = z.core.JSONSchema.JSONSchema;

const TEMPLATE = { $ref: "#/definitions/template" };

function ours(spec: z.ZodType): z.ZodRawShape {
  const isOptional = spec.safeParse({}).success;
  return {
    apiVersion: z.literal(OUR_VERSION),
    spec: isOptional ? spec.nullish() : spec,
    status: z.unknown().optional(),
  };
}

function data(kind: keyof typeof DATA_FIELDS): z.ZodRawShape {
  const { plain, encoded } = DATA_FIELDS[kind];
  return {
    apiVersion: z.literal("v1"),
    [plain]: z
      .record(z.string(), word())
      .nullish()
      .describe("Keys, and their text. A key that is in both fields gets this value."),
    [encoded]: z.record(z.string(), word()).nullish().describe("Keys, and their bytes in base64."),
    immutable: z.unknown().optional(),
  };
}

export function documentKinds(): Record<string, [description: string, fields: z.ZodRawShape]> {
  return {
    Module: ["Things that belong together on a machine.", ours(describedModuleSpec())],
    Recipe: ["Entries with parameters. It does nothing until a module uses it.", ours(describedRecipeSpec())],
    Machine: ["One machine's own values. It is optional outside a fleet.", ours(machineSchema())],
    Pool: ["Rolls a set of Modules over a set of Machines.", ours(poolSchema())],
    Program: ["What a program reads, and how it takes a change.", ours(programSchema())],
    Certificate: ["Keeps a TLS Secret of the same name, in a cluster.", ours(certificateSpecSchema())],
    Secret: [
      "Values that templates read as `secrets.NAME.KEY`, as in Kubernetes.",
      { ...data("Secret"), type: z.unknown().optional() },
    ],
    ConfigMap: ["Values that templates read as `configs.NAME.KEY`, as in Kubernetes.", data("ConfigMap")],
  };
}

export function documentSchema(): Schema {
  const all = Object.entries(documentKinds());
  const definitions = all.map(([kind, [description, fields]]) => {
    const shape = z.strictObject({ kind: z.literal(kind), metadata: metadataSchema(), ...fields });
    return [kind, { ...jsonSchemaOf(shape), description, patternProperties: { "^x-": {} } }];
  });
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "A Lightfoot document",
    type: "object",
    required: ["apiVersion", "kind", "metadata"],
    properties: { apiVersion: { enum: [OUR_VERSION, "v1"] }, kind: { enum: all.map(([kind]) => kind) } },
    allOf: all.map(([kind]) => ({
      if: { required: ["kind"], properties: { kind: { const: kind } } },
      // oxlint-disable-next-line unicorn/no-thenable
      then: { $ref: `#/definitions/${kind}` },
    })),
    definitions: {
      ...Object.fromEntries(definitions),
      template: { type: "string", pattern: "\\{[{%]" },
      standardUse: standardUse(),
    },
  };
}

/** Lets an editor complete the names of the `std/` recipes, and of their parameters. Any value may be a template. */
function standardUse(): Schema {
  const recipes = standardNames().map((name) => standardRecipe(name)!);
  const names = recipes.map(({ name, description }) => ({ const: name, description }));
  return {
    properties: { recipe: { anyOf: [...names, { not: { pattern: "^std/" } }] } },
    allOf: recipes.map(({ name, parameters }) => {
      const known = Object.entries(parameters.properties!).map(([key, { description }]) => [
        key,
        { description },
      ]);
      return {
        if: { required: ["recipe"], properties: { recipe: { const: name } } },
        // oxlint-disable-next-line unicorn/no-thenable
        then: {
          properties: { with: { properties: Object.fromEntries(known), additionalProperties: false } },
        },
      };
    }),
  };
}

function jsonSchemaOf(shape: z.ZodType): Schema {
  const schema = z.toJSONSchema(shape, {
    target: "draft-7",
    io: "input",
    unrepresentable: "any",
    // These two schemas accept more types than they output.
    override({ zodSchema, jsonSchema }) {
      const is = (other: z.ZodType): boolean => zodSchema === (other as unknown);
      if (is(anyText())) Object.assign(jsonSchema, { type: ["string", "number", "boolean"] });
      if (is(flag()))
        Object.assign(jsonSchema, { type: ["boolean", "string"], enum: [true, false, ...FLAG_WORDS] });
    },
  });
  delete schema.$schema;
  return loosened(schema) as Schema;
}

/** Lets any value of an entry be a template, and any list be null, as it is when all its items are commented out. */
function loosened(schema: unknown, { isInEntry = false } = {}): unknown {
  if (!isMapping(schema)) return schema;
  const { description, properties, anyOf, ...rest } = schema;
  const inner = isInEntry || (isMapping(properties) && "template" in properties);
  const each = (child: unknown): unknown => loosened(child, { isInEntry: inner });
  const own = {
    ...rest,
    ...(rest.items !== undefined && { items: each(rest.items) }),
    ...(rest.additionalProperties !== undefined && { additionalProperties: each(rest.additionalProperties) }),
    ...(isMapping(properties) && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, each(field)])),
    }),
    ...(isMapping(properties) &&
      "recipe" in properties && { allOf: [{ $ref: "#/definitions/standardUse" }] }),
    ...(Array.isArray(anyOf) && { anyOf: anyOf.map(each) }),
    ...(rest.type === "array" && !isInEntry && { type: ["array", "null"] }),
  };
  const takesAnyText =
    rest.type === undefined ||
    ([rest.type].flat().includes("string") && !["enum", "const", "pattern"].some((key) => key in rest));
  return isInEntry && !takesAnyText ? { description, anyOf: [own, TEMPLATE] } : { description, ...own };
}
