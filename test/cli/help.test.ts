import { expect, test } from "vitest";
import { commandsOf, examplesOf } from "../support/command-tree.ts";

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
