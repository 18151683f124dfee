import * as z from "zod";
import { KINDS } from "../kinds/index.ts";
import { schemaOf } from "./problems.ts";
import { settingFields } from "./read-module.ts";

/**
 * A module's whole `spec`, for the JSON Schema and the reference. Documents are checked entry by entry instead, since
 * an entry may be a template.
 */
export function describedModuleSpec(): z.ZodType {
  const lists = Object.entries(KINDS).map(([field, kind]) => [
    field,
    (kind.short?.schema() ?? z.array(schemaOf(kind))).describe(kind.description).optional(),
  ]);
  return z.strictObject({ ...settingFields(), ...Object.fromEntries(lists) });
}
