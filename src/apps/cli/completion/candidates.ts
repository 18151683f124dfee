import type { Argument, Command, Option } from "commander";

export interface Completion {
  word: string;
  description?: string;
}

export type StoredNames = "modules" | "secrets" | "keys" | "entries" | "recipes";

/** A request for names from the state folder or the catalogue, with the operands and options typed so far. */
export interface LookUp {
  stored: StoredNames;
  operands: string[];
  options: Map<string, string>;
}

/** What can come next: some words, a path that the shell finds, or something that is looked up. */
type Expected = Completion[] | "files" | "folders" | LookUp;

/** What to complete, by the name that a value has in the help. */
const PATHS: Record<string, "files" | "folders"> = { file: "files", path: "files", dir: "folders" };
const STORED: Record<string, StoredNames> = {
  module: "modules",
  secret: "secrets",
  key: "keys",
  entry: "entries",
  recipe: "recipes",
};

interface Line extends Omit<LookUp, "stored"> {
  command: Command;
  takesOptions: boolean;
  /** The option whose value comes next. */
  awaiting?: Option;
}

/** `before` are the finished words, and `current` is being typed. */
export function expectedAfter(program: Command, before: readonly string[], current: string): Expected {
  const { command, takesOptions, awaiting, operands, options } = readLine(program, before);
  if (awaiting) return valuesOf(awaiting, /[<[](\w+)/.exec(awaiting.flags)?.[1] ?? "");
  const help = command.createHelp();
  if (takesOptions && current.startsWith("-"))
    return help
      .visibleOptions(command)
      .map(({ long, short, description }) => ({ word: long ?? short!, description }));
  if (command.commands.length > 0 && operands.length === 0)
    return help
      .visibleCommands(command)
      .map((each) => ({ word: each.name(), description: each.description() }));
  const all = command.registeredArguments;
  const argument = all[operands.length] ?? all.find(({ variadic }) => variadic);
  if (!argument) return [];
  const stored = STORED[argument.name()];
  return stored ? { stored, operands, options } : valuesOf(argument, argument.name());
}

/** Walks the program as its parser would. */
function readLine(program: Command, words: readonly string[]): Line {
  const line: Line = { command: program, takesOptions: true, operands: [], options: new Map() };
  for (const word of words) {
    const { command, awaiting, operands } = line;
    const below = operands.length === 0 ? command.commands.find((each) => each.name() === word) : undefined;
    if (awaiting) {
      line.options.set(awaiting.long!, word);
      line.awaiting = undefined;
    } else if (word === "--") line.takesOptions = false;
    else if (line.takesOptions && /^-./.test(word)) {
      const [flag = "", value] = word.split(/=(.*)/s);
      const option = command.options.find(({ long, short }) => long === flag || short === flag);
      if (value !== undefined) line.options.set(flag, value);
      else if (option?.required) line.awaiting = option;
    } else if (below) line.command = below;
    else if (word !== "help" || command.commands.length === 0) operands.push(word);
  }
  return line;
}

function valuesOf({ argChoices }: Option | Argument, name: string): Expected {
  return argChoices?.map((word) => ({ word })) ?? PATHS[name] ?? [];
}
