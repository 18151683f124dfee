import type { Register } from "../command.ts";
import { withChanges, withExamples, type ChangeOptions } from "../options.ts";

export const take: Register = (program, finish) => {
  const command = program
    .command("take")
    .description("take what is found there now, and apply the module")
    .argument("<module...>");
  withChanges(command).action(async (modules: string[], options: ChangeOptions) => {
    const { carryOut } = await import("../carry-out.ts");
    const words = ["take", ...modules];
    finish(await carryOut({ command: words.join(" "), take: modules }, options, words));
  });
  withExamples(command, "take web --dry-run", "take web");
};
