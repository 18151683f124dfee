import * as z from "zod";
import { API_GROUP, type KubeObject } from "../object.ts";
import { MANAGED_BY, type ApiResource } from "./resources.ts";

type Schema = z.core.JSONSchema.JSONSchema;

const PRESERVE = "x-kubernetes-preserve-unknown-fields";
const COPIED = [
  "description",
  "enum",
  "pattern",
  "minimum",
  "maximum",
  "minLength",
  "maxLength",
  "maxItems",
  "minItems",
];

export interface Column {
  name: string;
  type: "string" | "integer" | "date";
  jsonPath: string;
  /** 1 shows it only with `-o wide`. */
  priority?: 1;
}

export interface CustomResource {
  resource: ApiResource;
  scope: "Cluster" | "Namespaced";
  shortNames: string[];
  description: string;
  /** Any `x-kubernetes-*` key in a schema's `meta` is passed on. */
  spec: z.ZodType;
  /**
   * Leaves the checking of `spec` to our own reader, and only describes it. The API server would drop an unknown
   * field, and could not tell a template from a value of the wrong type.
   */
  isSpecOpen?: boolean;
  status: z.ZodType;
  columns: Column[];
}

export const conditionsSchema = (): z.ZodType =>
  z
    .array(
      z.object({
        type: z.string().describe("The question that it answers."),
        status: z.enum(["True", "False", "Unknown"]).describe("The answer."),
        reason: z.string().describe("The cause, as one word."),
        message: z.string().describe("The cause, for people."),
        lastTransitionTime: z.string().describe("When the answer last changed."),
        observedGeneration: z.int().optional().describe("The generation that it is about."),
      }),
    )
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] });

export function conditionColumn(type: string, field = "status", name = type): Column {
  return { name, type: "string", jsonPath: `.status.conditions[?(@.type=="${type}")].${field}` };
}

export function definitionOf(custom: CustomResource): KubeObject {
  const { resource, scope, shortNames, description, columns } = custom;
  const { kind, plural } = resource;
  const properties = {
    spec: structural(jsonSchemaOf(custom.spec), { isOpen: custom.isSpecOpen }),
    status: structural(jsonSchemaOf(custom.status)),
  };
  const version = {
    name: "v1",
    served: true,
    storage: true,
    subresources: { status: {} },
    additionalPrinterColumns: [
      ...columns,
      { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
    ],
    schema: { openAPIV3Schema: { type: "object", description, properties } },
  };
  const names = { kind, plural, singular: kind.toLowerCase(), shortNames, categories: ["lightfoot"] };
  const definition = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${API_GROUP}`, labels: MANAGED_BY },
    spec: { group: API_GROUP, scope, names, versions: [version] },
  };
  return definition;
}

function jsonSchemaOf(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
}

/** The subset of JSON Schema that a CRD allows: one type for each value, or none at all. */
function structural(schema: Schema, { isOpen = false } = {}): Record<string, unknown> {
  const copied = Object.entries(schema).filter(
    ([key, value]) =>
      key.startsWith("x-kubernetes-") ||
      (isOpen
        ? key === "description"
        : COPIED.includes(key) && Math.abs(Number(value)) !== Number.MAX_SAFE_INTEGER),
  );
  const head = Object.fromEntries(copied);
  const { type, properties, additionalProperties: values, items, required } = schema;
  const entry = isSchema(items) ? items.anyOf?.find((form) => form.properties) : undefined;
  // Only a description is kept of an open value, so of its forms the one with fields is taken.
  if (isOpen && entry) return structural({ ...schema, items: entry }, { isOpen });
  if (type === "array" && isSchema(items) && (!isOpen || items.properties)) {
    const list = { ...head, items: structural(items, { isOpen }) };
    return isOpen ? { ...list, [PRESERVE]: true, nullable: true } : { ...list, type };
  }
  if (properties) {
    const fields = Object.entries(properties).map(([name, field]) => [
      name,
      structural(field as Schema, { isOpen }),
    ]);
    const object = { ...head, properties: Object.fromEntries(fields) };
    return isOpen ? { ...object, [PRESERVE]: true } : { ...object, type, required };
  }
  if (isOpen || typeof type !== "string") return { ...head, [PRESERVE]: true };
  if (type !== "object") return { ...head, type };
  return isSchema(values) && values.type
    ? { ...head, type, additionalProperties: structural(values) }
    : { ...head, type, [PRESERVE]: true };
}

function isSchema(value: unknown): value is Schema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
