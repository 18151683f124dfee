import { programOf } from "../../src/apps/cli/main.ts";

/** Each visible command of a program whose actions only tell that they were reached. */
export function commandsOf(reached = (_path: string) => {}) {
  const commands = new Map();
  const visit = (command, path) => {
    commands.set(path, command);
    command.configureOutput({ writeOut: () => {}, writeErr: () => {} });
    if (command.commands.length === 0) command.action(() => reached(path));
    for (const below of command.createHelp().visibleCommands(command))
      if (below.name() !== "help") visit(below, `${path} ${below.name()}`);
  };
  visit(
    programOf(() => {}),
    "lightfoot",
  );
  return commands;
}

export function examplesOf(command): string[] {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return /^Examples:\n((?: {2}.*\n?)+)/m.exec(help)?.[1].match(/\S.*/g) ?? [];
}
