import { expect, test } from "vitest";
import { runsIn } from "../docs/support/command-lines.ts";
import { commandsOf, examplesOf } from "../support/command-tree.ts";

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
