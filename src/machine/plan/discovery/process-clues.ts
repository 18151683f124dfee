// What a service's unit and its processes show of the files that it reads.
import { posix } from "node:path";
import type { Disk } from "#model/disk.ts";
import type { Process } from "#model/process.ts";
import type { RunningService } from "../../primitives/input.ts";
import { commandLineOf } from "../../primitives/service/units/command-line.ts";
import { configurationIn, type Clue } from "./clue.ts";
import { isNotLoaded } from "./conventions.ts";

/** What stands around a path in `--config=/a`, `/a,.bak`, `file:/a`, `@/a` and a shell's text. */
const SEPARATORS = /[\s=,;:'"`<>|&()]+|(?<![^\s=])@/;
const PLAIN_PATH = /^(?:\/[^/.*][^/*]*)+$/;
const CONFIGURATION_OPTION = /^-.*(?:conf|include|rules)/i;
/** The variables that every process has. */
const USUAL_VARIABLE =
  /^(?:PATH|HOME|SHELL|(?:OLD)?PWD|_|\w+_DIRECTORY|NOTIFY_SOCKET|MEMORY_PRESSURE_WATCH)=/;

export function processClues(disk: Disk, service: RunningService, processes: readonly Process[]): Clue[] {
  const { name, unit, main } = service;
  const commands = unit?.execStart ?? [];
  // A daemon may rewrite its title, so that only the unit still has its arguments.
  const running = main?.argv().join(" ");
  const started = commands
    .filter((command) => command !== running)
    .map((command) => (command.includes("$") ? commandLineOf(disk, name) : command));
  const folder = unit?.workingDirectory;
  const variables = main && processes.includes(main) ? main.environment() : [];
  return [
    ...processes.flatMap(commandLineClues),
    ...started.flatMap((command) => named("its ExecStart", [command], folder)),
    ...named(
      "its environment",
      variables.filter((variable) => variable.includes("/") && !USUAL_VARIABLE.test(variable)),
    ).map((clue): Clue => ({ ...clue, strength: "seen" })),
    ...(unit?.configurationDirectories ?? []).map((each): Clue => {
      const path = posix.resolve("/etc", each);
      const evidence = `its ConfigurationDirectory is ${path}`;
      return { path, evidence, within: { evidence, accepts: () => true }, strength: "seen" };
    }),
    ...processes
      .flatMap((process) => process.openFiles())
      .filter((path) => !isNotLoaded(path))
      .map((path): Clue => ({ path, evidence: "it has the file open", strength: "seen" })),
    ...processes
      .flatMap((process) => process.executable() ?? [])
      .map((path): Clue => ({ path, evidence: "it runs that program", strength: "given" })),
    ...(folder ? [workingIn(folder)] : []),
  ];
}

export function commandLineClues(process: Process): Clue[] {
  return named("its command line", process.argv(), process.workingFolder());
}

function workingIn(path: string): Clue {
  const evidence = `its WorkingDirectory is ${path}`;
  return { path, evidence, within: { evidence, accepts: configurationIn(path) }, strength: "likely" };
}

/** Each word may be a path. A relative one counts only where the service has a working folder of its own. */
function named(source: string, argv: readonly string[], workingFolder = "/"): Clue[] {
  const words = [
    ...argv.flatMap((argument) => argument.split(SEPARATORS)),
    // One argument may also be one path, with spaces in it.
    ...argv.filter((argument) => argument.includes(" ")).map((argument) => argument.replace(/^[^/]*=/, "")),
  ].map((word) => word.replace(/^-\w(?=\/)/, ""));
  return words.flatMap((word, index): Clue[] => {
    if (!word.startsWith("/") && (workingFolder === "/" || !/^[\w.]/.test(word))) return [];
    const path = PLAIN_PATH.test(word)
      ? word
      : posix.resolve(workingFolder, word.replace(/\/[^/]*\*.*/, "/"));
    const accepts = CONFIGURATION_OPTION.test(words[index - 1] ?? "") ? () => true : configurationIn(path);
    const within = { evidence: `${source} names the folder ${path}`, accepts };
    return [{ path, evidence: `${source} names it`, within, strength: "given" }];
  });
}
