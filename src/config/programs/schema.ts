// The `spec` of a Program. What it gives is what was written, so the catalogue needs no checking when it is loaded.
import * as z from "zod";
import { millisecondsOf } from "#model/duration.ts";
import { once } from "#model/once.ts";
import type { ProgramSpec } from "#model/program.ts";
import { checkDialect } from "../kinds/edits.ts";
import { argv, converted, flag, normalisePath, Refusal, word } from "../kinds/fields.ts";
import type { Complain, Pointer } from "../kinds/kind.ts";
import { readFields } from "../kinds/reads.ts";
import { filled, linePattern, placeholdersIn } from "./patterns.ts";
import { unitsOf } from "./program.ts";

const MAX_ITEMS = 200;
const TOO_MANY = `must have at most ${MAX_ITEMS} items`;

const list = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  converted(z.array(item), (items) => (items.length > MAX_ITEMS ? new Refusal(TOO_MANY) : items));

/** It may start with a placeholder, so it is checked as a path once that is filled in. */
const pathPattern = (): z.ZodType<string> => converted(z.string(), (text) => text.replace(/(?<=.)\/+$/, ""));

const unitPattern = (): z.ZodType<string> =>
  converted(z.string(), (text) =>
    /^(?:[\w:.@\\-]|\{[a-z][A-Za-z]*\}){1,255}$/.test(text) && placeholdersIn(text).length <= 3
      ? text
      : new Refusal(
          "must be a unit's name, with at most three placeholders",
          'Write it like nginx, ssh.socket or "app@{instance}".',
        ),
  );

function expression({ captures = false } = {}): z.ZodType<string> {
  return converted(z.string().min(1), (source) => {
    try {
      linePattern(source);
    } catch {
      return new Refusal(
        "must be a regular expression",
        "Put a backslash before a bracket that is meant as text.",
      );
    }
    const hasGroup = linePattern(`${source}|`).exec("")!.length > 1;
    return captures && !hasGroup ? new Refusal("must have a group, in brackets, around the value") : source;
  });
}

export const programSchema = once((): z.ZodType<ProgramSpec> => {
  const unit = z.strictObject({
    name: unitPattern().describe("The unit's name."),
    vars: z.record(z.string(), word()).optional().describe("The values of more placeholders, for this unit."),
  });
  const read = z.strictObject({
    ...readFields(),
    path: pathPattern().describe(
      "A file, or a folder and all the files under it. Its last part may have a `*`.",
    ),
    format: readFields().format.describe("The file's format. An edit of the file then needs no `format`."),
    onChange: z
      .enum(["restart", "reload", "none"])
      .optional()
      .describe("What a change needs. With `none` it is only validated. The default is `restart`."),
    shared: flag().optional().describe("Other programs read it too, so it counts only while this one runs."),
  });
  const readBack = z.strictObject({
    command: argv()
      .optional()
      .describe("Must exit 0 after a reload or a start. It is tried until the timeout."),
    newWorkers: flag().optional().describe("A reload must replace the children of the main process."),
    accepted: expression().optional().describe("A reload must log a line that matches this."),
    refused: expression().optional().describe("A reload that logs a line which matches this has failed."),
    timeout: converted(z.string(), (text) =>
      millisecondsOf(text)
        ? text
        : new Refusal("must be a length of time with its unit", "Write it like 30s."),
    )
      .optional()
      .describe("How long all that may take. The default is `30s`."),
  });
  const listens = z.strictObject({
    port: expression({ captures: true }).describe(
      "Captures a TCP port in its files. A new one must be listened on.",
    ),
    address: expression({ captures: true }).optional().describe("Captures an address in its files."),
    sockets: list(unitPattern())
      .optional()
      .describe("Socket units that may listen for it. While one does, it is restarted and never reloaded."),
  });
  return z.strictObject({
    description: z.string().optional().describe("One line, for `lightfoot programs`."),
    units: list(z.union([unitPattern(), unit]))
      .optional()
      .describe(
        "The names of its unit. A `{placeholder}` matches part of a name, and has that value in paths and commands. With no units, it is only validated.",
      ),
    ifExists: pathPattern().optional().describe("It counts only on a machine that has this path."),
    configFlags: list(z.string().min(1))
      .optional()
      .describe(
        "The options that name its main file. A unit that names some other file is not this program.",
      ),
    stateful: flag()
      .optional()
      .describe("It holds data, so a restart needs an approval unless a module declares its service."),
    noSecrets: flag()
      .optional()
      .describe(
        "Its files hold no passwords, so an error may quote what a module writes there, whatever their mode.",
      ),
    reads: list(read).optional().describe("Its files. For each file, the most specific path counts."),
    ignores: list(pathPattern()).optional().describe("Paths inside those folders that it does not read."),
    askKeys: argv()
      .optional()
      .describe(
        "Asks the running program what each key needs. It prints lines of `KEY reload` or `KEY restart`.",
      ),
    destroys: argv()
      .optional()
      .describe(
        "Prints what a start, reload or restart would destroy now. If it prints anything, that needs an approval.",
      ),
    validate: argv()
      .optional()
      .describe("Must accept the files in place. With `{}`, it runs once for each file that changes."),
    cannotValidate: expression()
      .optional()
      .describe("Matches the validator's error where this version of the program has no validator."),
    runtimeFolder: pathPattern().optional().describe("A folder to make before the validator runs."),
    reload: argv().optional().describe("Runs in the place of the unit's own reload."),
    log: pathPattern().optional().describe("The file that it logs to. The default is the unit's journal."),
    readBack: readBack.optional().describe("How to tell that it has taken a change."),
    listens: listens.optional().describe("Where its files make it listen."),
  });
});

/** Refuses fields that contradict each other. */
export function checkProgram(spec: ProgramSpec, refuse: Complain): void {
  const { reads = [], ignores = [], ifExists, runtimeFolder, log } = spec;
  const paths: [Pointer, string | undefined][] = [
    ...reads.map(({ path }, index): [Pointer, string] => [["reads", index, "path"], path]),
    ...ignores.map((path, index): [Pointer, string] => [["ignores", index], path]),
    ...Object.entries({ ifExists, runtimeFolder, log }).map(
      ([field, path]): [Pointer, string | undefined] => [[field], path],
    ),
  ];
  for (const [field, path] of paths) {
    const refusal = path === undefined ? undefined : refusalOfPath(spec, path, field.length > 1);
    if (refusal) refuse(field, refusal.message, refusal.hint);
  }
  for (const [index, { path, keys }] of reads.entries())
    if (
      keys &&
      !reads.some((read) => read.path === path && (read.format ?? read.dialect ?? "text") !== "text")
    )
      refuse(["reads", index, "keys"], "needs a format that has keys", "Add format: to this read.");
  for (const [index, read] of reads.entries())
    checkDialect(read, (field, ...words) => refuse(["reads", index, ...field], ...words));
  if (spec.askKeys && !reads.some(({ format }) => format))
    refuse(["askKeys"], "needs a read with a format, since only such a file has keys");
  if (spec.units?.length) return;
  for (const [index, { onChange }] of reads.entries())
    if (onChange !== "none")
      refuse(
        ["reads", index],
        "needs onChange: none, since the program has no unit to reload or restart",
        "Or add units.",
      );
  for (const field of ["askKeys", "destroys", "reload", "readBack", "listens", "stateful"] as const)
    if (spec[field]) refuse([field], "needs units", "Name the program's systemd unit under units.");
}

function refusalOfPath(spec: ProgramSpec, path: string, mayHaveStar: boolean): Refusal | undefined {
  const units = spec.units?.length ? unitsOf(spec) : [{ name: "", vars: {} }];
  const samples = units
    .map(({ name, vars }) =>
      filled(filled(path, vars), Object.fromEntries(placeholdersIn(name).map((each) => [each, "x"]))),
    )
    .filter((sample) => placeholdersIn(sample).length === 0);
  if (samples.length === 0)
    return new Refusal(
      "has a placeholder that no unit gives a value",
      "Use it in a unit's name, or in its vars.",
    );
  for (const sample of samples) {
    const normal = normalisePath(sample);
    if (normal instanceof Refusal) return normal;
    if (normal !== sample || normal === "/")
      return new Refusal("must be a plain path below /, with no // or /./");
    if (mayHaveStar ? /\*.*\/|(\*.*){4}/.test(sample) : sample.includes("*"))
      return new Refusal(
        mayHaveStar ? "may have * only in its last part, and at most three" : "must not have a *",
      );
  }
  return undefined;
}
