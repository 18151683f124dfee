import { posix } from "node:path";
import { InvalidArgumentError, Option, type Command } from "commander";
import { requireModule } from "#config/documents/document.ts";
import type { Document } from "#config/documents/index.ts";
import type { Parser } from "#config/documents/parse.ts";
import { InputError, type Diagnostic } from "#model/diagnostic.ts";
import { LEVELS, type Level } from "#model/disruption.ts";
import { badInput } from "#os/errors.ts";

/** Adds one command. Its action gives `finish` any exit code but 0, and loads what it needs only when it runs. */
export type Register = (program: Command, finish: (code: number) => void) => void;

/** Headings in the list of commands. The commands for one machine come first, under no heading. */
export const GROUPS = {
  start: "To start from what you have:",
  cluster: "With a Kubernetes API server:",
  tools: "For editors and shells:",
};

export interface MachineOptions {
  root?: string;
  json?: boolean;
}

export interface DocumentOptions {
  file?: string[];
  identity?: string[];
  strict?: boolean;
  prune?: boolean;
}

export interface ReportOptions extends MachineOptions {
  verbose?: boolean;
  /** Only `plan` has it. */
  format?: "text" | "markdown";
}

export interface ChangeOptions extends ReportOptions {
  allow?: Level;
  approve?: string;
  dryRun?: boolean;
  reason?: string;
  lockWait?: number;
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number.");
}

export function onMachine(command: Command): Command {
  return withJson(command.option("--root <dir>", "manage this folder as if it were /"));
}

export function withJson(command: Command): Command {
  return command.option("--json", "print the report as JSON");
}

export function withReport(command: Command): Command {
  return onMachine(command).option("-v, --verbose", "list every change, and show every diff whole");
}

export function withDocuments(command: Command): Command {
  command.allowExcessArguments().hook("preAction", refuseBarePaths);
  return withIdentity(
    command.option(
      "-f, --file <path>",
      "documents: a file, a folder or - for standard input (repeats)",
      repeated,
    ),
  );
}

/** Catches `apply site/` and `apply -f *.yaml`, for which the parser would only say "too many arguments". */
function refuseBarePaths({ args, registeredArguments }: Command): void {
  const [extra] = args.slice(registeredArguments.length);
  if (extra !== undefined)
    throw badInput(
      `the argument ${extra} was not expected`,
      `Each file or folder of documents needs a -f of its own: -f ${extra}`,
    );
}

export function withIdentity(command: Command): Command {
  return command.option("--identity <file>", "an age identity, to decrypt *.age files (repeats)", repeated);
}

export function refuseBarePrune({ prune, file }: DocumentOptions): void {
  if (prune && file === undefined)
    throw badInput(
      "--prune needs -f, or it would release every module",
      "Give the documents to keep, or use lightfoot release.",
    );
}

/** A relative path is refused under `--root`, since the working folder is not part of that machine. */
export function machinePath(given: string, { root }: MachineOptions): string {
  if (given.startsWith("/") || (given !== "" && root === undefined)) return posix.resolve(given);
  throw badInput(
    `"${given}" is not an absolute path`,
    "Give the path as the machine names it, such as /etc/hosts.",
  );
}

/** Options as they would be typed again, without those that have no value. */
export function optionWords(values: Record<string, string | string[] | boolean | undefined>): string[] {
  return Object.entries(values).flatMap(([flag, value]) => {
    if (typeof value === "boolean") return value ? [flag] : [];
    return [value ?? []].flat().flatMap((each) => [flag, each]);
  });
}

export function withStrict(command: Command): Command {
  return command.option("--strict", "make warnings errors");
}

export function allowOption(description: string): Option {
  return new Option("--allow <level>", description).choices(LEVELS);
}

export function withChanges(command: Command): Command {
  return withReport(command)
    .option("--dry-run", "show the plan, and change nothing")
    .addOption(allowOption("disturb no more than this without an approval (default: restart)"))
    .option("--approve <id>", "approve the plan that printed this ID, once")
    .option("--reason <text>", "why you are doing this, for the history")
    .option("--lock-wait <seconds>", "how long to wait for another run to end (default: 60)", wholeNumber);
}

export function lockWaitMs({ lockWait }: ChangeOptions): number | undefined {
  return lockWait === undefined ? undefined : lockWait * 1000;
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText(
    "after",
    `\nExamples:\n${examples.map((line) => `  lightfoot ${line}`).join("\n")}`,
  );
}

/** `runsCommands` is for the commands that need the real values of secrets, and so trust the documents. */
export async function documentsIn(
  paths: string[] | undefined,
  { identity = [], prune }: DocumentOptions,
  { parser, runsCommands }: { parser?: Parser; runsCommands?: boolean } = {},
): Promise<Document[] | undefined> {
  if (paths === undefined) return undefined;
  const { loadDocuments } = await import("#config/load/index.ts");
  const runSecretCommand = runsCommands
    ? (await import("#config/load/secret-commands.ts")).runSecretCommand
    : undefined;
  const documents = await loadDocuments(paths, { identities: identity, parser, runSecretCommand });
  if (prune) requireModule(documents);
  return documents;
}

/** The options that give the same documents again. */
export function documentWords({ file, identity }: DocumentOptions): string[] {
  return optionWords({ "-f": file, "--identity": identity });
}

/** For `--strict`. */
export function refuseWarnings({ warnings }: { warnings: Diagnostic[] }): void {
  if (warnings.length > 0) throw new InputError(warnings);
}
