import {
  FormatError,
  formatsWith,
  partsOf,
  syntaxOf,
  withoutPostgresqlQuotes,
  type DeclaredSyntax,
  type EditEntry,
} from "#formats/index.ts";
import type { Argv, Permissions } from "#model/claim.ts";
import { DIALECT_NAMES, FORMAT_NAMES, type Syntax } from "#model/part.ts";
import type { Value } from "#model/value.ts";
import { anyText, argv, entry, managedPath } from "./fields.ts";
import type { Complain, Kind } from "./kind.ts";
import { permissionFields, permissionsOf } from "./permissions.ts";
import { dialect, keySpelling } from "./reads.ts";
import * as z from "zod";

interface FileEdit extends EditEntry, DeclaredSyntax, Permissions {
  path: string;
  validate?: Argv;
}

/** An edit or a read as it was written, before any check. */
type Written = { path?: unknown; format?: unknown; dialect?: unknown };

const OPERATIONS = ["set", "add", "remove", "lines", "block", "replace", "removeLines"] as const;
const PLACES = ["before", "after"] as const;

export const FORMAT_HINT = `Add format: with one of ${FORMAT_NAMES.join(", ")}.`;

export function syntaxOfEdit(written: Written, reader?: Syntax): Syntax | undefined {
  const format = FORMAT_NAMES.find((name) => name === written.format);
  if (format !== written.format) return undefined;
  const path = typeof written.path === "string" ? written.path : "";
  return syntaxOf(path, { format, dialect: DIALECT_NAMES.find((name) => name === written.dialect) }, reader);
}

/** Whether the file tells the number 1 from the text "1". */
export function holdsTypedValues(syntax: Syntax | undefined): boolean {
  return syntax === "json" || syntax === "yaml" || syntax === "toml";
}

/** The parts that `data`, a `set` or an `add`, would own in this edit's file. Undefined if it cannot be used. */
export function partsOfData(edit: Written, data: EditEntry): object | undefined {
  const format = syntaxOfEdit(edit);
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
      format: z
        .enum(FORMAT_NAMES)
        .optional()
        .describe("Its format. Required where neither the path nor a reader of the file tells."),
      dialect: dialect(),
      set: keys.describe("Keys and their values. Each leaf is owned."),
      add: keys.describe("Keys and items of their lists. Each item is owned."),
      remove: z.array(keySpelling()).optional().describe("Keys that must be absent."),
      lines: z.array(anyText()).optional().describe("Whole lines that must be there."),
      block: anyText()
        .optional()
        .describe(
          "Text to keep between two comments that name the module. A module has one block in a file.",
        ),
      replace: z
        .array(
          z.strictObject({
            match: anyText().describe("A regular expression, in RE2's syntax."),
            line: anyText().describe(
              "The one line that stands in place of all that match. It is added if none does.",
            ),
          }),
        )
        .optional()
        .describe("Lines to replace, found by a pattern."),
      removeLines: z.array(anyText()).optional().describe("Regular expressions that no line may match."),
      before: anyText()
        .optional()
        .describe("A regular expression. `lines` and `block` stand before the first line that matches."),
      after: anyText()
        .optional()
        .describe("A regular expression. `lines` and `block` stand after the last line that matches."),
      ...permissionFields(),
      validate: argv()
        .optional()
        .describe("Must accept the edited file before it is put in place. `{}` stands for its path."),
    });
  },
  check(edit, refuse) {
    if (OPERATIONS.every((field) => edit[field] === undefined))
      refuse(["set"], "is required, or else add, remove, lines, block, replace or removeLines");
    const [place, other] = PLACES.filter((field) => edit[field] !== undefined);
    if (other) refuse([other], "cannot be used together with before", "Keep one of the two.");
    if (place && (edit.lines ?? edit.block ?? edit.replace) === undefined)
      refuse([place], "places lines, block or replace, and the edit has none of them");
    checkDialect(edit, refuse);
    // Without a format, only the other documents can tell one.
    const syntax = syntaxOfEdit(edit);
    if (syntax) checkFields(syntax, edit, refuse);
  },
  lower(edit, lowering) {
    const { origin, refuse } = lowering;
    const format = syntaxOfEdit(edit, lowering.syntaxOf(edit.path));
    if (!format) return refuse(["format"], "is required, since the path does not tell it", FORMAT_HINT);
    if (
      holdsTypedValues(format) &&
      !holdsTypedValues(syntaxOfEdit(edit)) &&
      hasTypedLook([edit.set, edit.add])
    )
      return refuse(
        ["format"],
        "is required, to tell numbers and booleans from text",
        `Add format: ${format}.`,
      );
    const parts = tryParts(format, format === "postgresql" ? forPostgresql(edit) : edit, origin.module);
    if (parts instanceof FormatError) return checkFields(format, edit, refuse);
    const permissions = permissionsOf(edit);
    const shared = {
      origin,
      path: edit.path,
      format,
      ...((edit.dialect !== undefined || edit.format === format) && { isSyntaxNamed: true }),
      ...(edit.validate && { validate: edit.validate }),
      ...(Object.keys(permissions).length > 0 && { permissions }),
    };
    for (const { part, value } of parts.puts) lowering.claim({ primitive: "part", ...shared, part, value });
    for (const part of parts.drops) lowering.claim({ primitive: "part", ...shared, part, value: [] });
    for (const key of parts.removals) lowering.claim({ primitive: "removal", ...shared, key });
  },
};

export function checkDialect({ format, dialect: name }: DeclaredSyntax, refuse: Complain): void {
  if (!format || !name || formatsWith(name).includes(format)) return;
  refuse(["dialect"], `is not one of the format ${format}`, `It is for ${formatsWith(name).join(" or ")}.`);
}

/** One field at a time, so that an error points at its own line. */
function checkFields(syntax: Syntax, edit: FileEdit, refuse: Complain): void {
  for (const field of [...OPERATIONS, ...PLACES].filter((each) => edit[each] !== undefined)) {
    const parts = tryParts(syntax, { [field]: edit[field] }, "module");
    if (parts instanceof FormatError) refuse([field], `cannot be used: ${parts.message}`);
  }
}

/** A document is read before its file's readers are known, and a bare `1.10` or `True` is then kept as text. */
function hasTypedLook(value: unknown): boolean {
  if (typeof value === "object" && value !== null) return Object.values(value).some(hasTypedLook);
  return (
    typeof value === "string" && (/^(true|false)$/i.test(value) || Number.isFinite(Number(value || "none")))
  );
}

/** Whoever calls this file `ini` expects a value to be written as it is, and so brings the quotes that it needs. */
function forPostgresql(edit: FileEdit): EditEntry {
  if (edit.format !== "ini" || !edit.set) return edit;
  const unquoted = Object.entries(edit.set).map(
    ([key, value]) => [key, typeof value === "string" ? withoutPostgresqlQuotes(value) : value] as const,
  );
  return { ...edit, set: Object.fromEntries(unquoted) };
}

function tryParts(...given: Parameters<typeof partsOf>): ReturnType<typeof partsOf> | FormatError {
  try {
    return partsOf(...given);
  } catch (error) {
    if (error instanceof FormatError) return error;
    throw error;
  }
}
