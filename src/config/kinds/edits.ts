import { FormatError, inferFormat, partsOf, type EditEntry } from "#formats/index.ts";
import { must } from "#model/bug.ts";
import type { Argv, Permissions } from "#model/claim.ts";
import { FORMAT_NAMES, type FormatName } from "#model/part.ts";
import type { Value } from "#model/value.ts";
import { anyText, argv, entry, managedPath } from "./fields.ts";
import type { Kind } from "./kind.ts";
import { permissionFields, permissionsOf } from "./permissions.ts";
import { keySpelling } from "./reads.ts";
import * as z from "zod";

interface FileEdit extends EditEntry, Permissions {
  path: string;
  format?: FormatName;
  validate?: Argv;
}

const OPERATIONS = ["set", "add", "remove", "lines", "block"] as const;

export const FORMAT_HINT = `Add format: with one of ${FORMAT_NAMES.join(", ")}.`;

/** The format of an edit as it was written, before any check. */
export function formatOfEdit({ path, format }: { path?: unknown; format?: unknown }): FormatName | undefined {
  if (format === undefined) return typeof path === "string" ? inferFormat(path) : undefined;
  return FORMAT_NAMES.find((name) => name === format);
}

/** Whether the file tells the number 1 from the text "1". */
export function holdsTypedValues(edit: { path?: unknown; format?: unknown }): boolean {
  const format = formatOfEdit(edit);
  return format === "json" || format === "yaml" || format === "toml";
}

/** The parts that `data`, a `set` or an `add`, would own in this edit's file. Undefined if it cannot be used. */
export function partsOfData(edit: { path?: unknown; format?: unknown }, data: EditEntry): object | undefined {
  const format = formatOfEdit(edit);
  const parts = format && tryParts(format, data, "module");
  return parts instanceof FormatError ? undefined : parts;
}

export const edits: Kind<FileEdit> = {
  description: "Parts of files that others also write. Every other byte stays.",
  identity: "path",
  schema() {
    const keys = z.record(z.string(), z.custom<Value>()).optional();
    return entry({
      path: managedPath().describe(
        "The shared file. If it is missing it is made, and only then do `mode`, `owner` and `group` apply.",
      ),
      format: z.enum(FORMAT_NAMES).optional().describe("Its format. Required where the path does not tell."),
      set: keys.describe("Keys and their values. Each leaf is owned."),
      add: keys.describe("Keys and items of their lists. Each item is owned."),
      remove: z.array(keySpelling()).optional().describe("Keys that must be absent."),
      lines: z.array(anyText()).optional().describe("Whole lines that must be there."),
      block: anyText()
        .optional()
        .describe(
          "Text to keep between two comments that name the module. A module has one block in a file.",
        ),
      ...permissionFields(),
      validate: argv()
        .optional()
        .describe("Must accept the edited file before it is put in place. `{}` stands for its path."),
    });
  },
  check(edit, refuse) {
    const format = formatOfEdit(edit);
    const given = OPERATIONS.filter((field) => edit[field] !== undefined);
    if (given.length === 0) refuse(["set"], "is required, or else add, remove, lines or block");
    if (!format) return refuse(["format"], "is required, since the path does not tell it", FORMAT_HINT);
    // One field at a time, so that an error points at its own line.
    for (const field of given) {
      const parts = tryParts(format, { [field]: edit[field] }, "module");
      if (parts instanceof FormatError) refuse([field], `cannot be used: ${parts.message}`);
    }
  },
  lower(edit, lowering) {
    const { origin } = lowering;
    const format = must(formatOfEdit(edit), "the format of a checked edit");
    const parts = tryParts(format, edit, origin.module);
    if (parts instanceof FormatError) return lowering.refuse([], `cannot be used: ${parts.message}`);
    const permissions = permissionsOf(edit);
    const shared = {
      origin,
      path: edit.path,
      format,
      ...(edit.validate && { validate: edit.validate }),
      ...(Object.keys(permissions).length > 0 && { permissions }),
    };
    for (const { part, value } of parts.puts) lowering.claim({ primitive: "part", ...shared, part, value });
    for (const key of parts.removals) lowering.claim({ primitive: "removal", ...shared, key });
  },
};

function tryParts(...given: Parameters<typeof partsOf>): ReturnType<typeof partsOf> | FormatError {
  try {
    return partsOf(...given);
  } catch (error) {
    if (error instanceof FormatError) return error;
    throw error;
  }
}
