import type { Argument, Command, Option } from "commander";

export interface Candidate {
  word: string;
  description?: string;
}

/** What can come next: some words, or something that is looked up. */
export type Expected = Candidate[] | "files" | "folders" | "modules";

/** By the name that a value has in the help. */
const LOOK_UPS: Record<string, Expected> = {
  file: "files",
  path: "files",
  dir: "folders",
  module: "modules",
  modules: "modules",
};

/** Walks the program as its parser would. `before` are the finished words, and `current` is being typed. */
export function expectedAfter(program: Command, before: readonly string[], current: string): Expected {
  let command = program;
  let [operands, takesOptions] = [0, true];
  let awaiting: Option | undefined;
  for (const word of before) {
    const below = operands === 0 ? command.commands.find((each) => each.name() === word) : undefined;
    if (awaiting) awaiting = undefined;
    else if (word === "--") takesOptions = false;
    else if (takesOptions && /^-./.test(word))
      awaiting = optionOf(command, word, (option) => option.required);
    else if (below) command = below;
    else if (word !== "help" || command.commands.length === 0) operands++;
  }
  if (awaiting) return valuesOf(awaiting);
  const help = command.createHelp();
  if (takesOptions && current.startsWith("-"))
    return help
      .visibleOptions(command)
      .map(({ long, short, description }) => ({ word: long ?? short!, description }));
  if (command.commands.length > 0 && operands === 0)
    return help
      .visibleCommands(command)
      .map((each) => ({ word: each.name(), description: each.description() }));
  const all = command.registeredArguments;
  const argument = all[operands] ?? all.find(({ variadic }) => variadic);
  return argument ? valuesOf(argument) : [];
}

function optionOf(command: Command, word: string, fits: (option: Option) => boolean): Option | undefined {
  return command.options.find((option) => (option.long === word || option.short === word) && fits(option));
}

function valuesOf(taker: Option | Argument): Expected {
  if (taker.argChoices) return taker.argChoices.map((word) => ({ word }));
  const name = "flags" in taker ? /[<[](\w+)/.exec(taker.flags)?.[1] : taker.name();
  return LOOK_UPS[name ?? ""] ?? [];
}
