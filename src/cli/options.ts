import { InvalidArgumentError, Option, type Command } from "commander";
import { LEVELS, type Level } from "../model/disruption.ts";

export interface MachineOptions {
  root?: string;
  json?: boolean;
}

export interface DocumentOptions {
  file?: string[];
  identity?: string[];
  strict?: boolean;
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
  return command
    .option("--root <dir>", "manage this folder as if it were /")
    .option("--json", "print the report as JSON");
}

export function withReport(command: Command): Command {
  return onMachine(command).option("-v, --verbose", "list every change, and show every diff whole");
}

export function withDocuments(command: Command): Command {
  return command
    .option("-f, --file <path>", "documents: a file, a folder or - for standard input (repeats)", repeated)
    .option("--identity <file>", "an age identity, to decrypt *.age files (repeats)", repeated);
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
    .option("--reason <text>", "why, for the history")
    .option("--lock-wait <seconds>", "how long to wait for another run to end (default: 60)", wholeNumber);
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText(
    "after",
    `\nExamples:\n${examples.map((line) => `  lightfoot ${line}`).join("\n")}`,
  );
}
