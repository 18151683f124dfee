import { expect, test } from "vitest";
import { programOf } from "../../src/cli/main.ts";

/** Each visible command of a program whose actions only tell that they were reached. */
function commandsOf(reached = (_path: string) => {}) {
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

function examplesOf(command): string[] {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return /^Examples:\n((?: {2}.*\n?)+)/m.exec(help)?.[1].match(/\S.*/g) ?? [];
}

/** The arguments of each run of lightfoot in a line for the shell. */
function runsIn(line: string): string[][] {
  const commands = line
    .split(" | ")
    .map((part) => part.replace(/ +[>#].*/, "").match(/"[^"]*"|'[^']*'|\S+/g));
  return commands
    .filter(([program]) => program === "lightfoot")
    .map((words) => words.slice(1).map((word) => word.replace(/^(["'])(.*)\1$/, "$2")));
}

test.each([...commandsOf().keys()])("%s --help has examples of it, and each parses", async (path) => {
  const reached: string[] = [];
  for (const args of examplesOf(commandsOf().get(path)).flatMap(runsIn)) {
    const program = commandsOf((each) => void reached.push(each)).get("lightfoot");
    await program.parseAsync(args, { from: "user" }).catch((error) => {
      expect(error.exitCode, `${args.join(" ")}: ${error.message}`).toBe(0);
    });
  }
  expect(reached).toContainEqual(expect.stringMatching(`^${path}( |$)`));
});
