import type { Register } from "../command.ts";
import { withChanges, withExamples, type ChangeOptions } from "../options.ts";

export const force: Register = (program, finish) => {
  const command = program
    .command("force")
    .description("overwrite the drift that is there now, once, saving it first")
    .argument("<module...>");
  withChanges(command).action(async (modules: string[], options: ChangeOptions) => {
    const { carryOut } = await import("../carry-out.ts");
    const words = ["force", ...modules];
    finish(await carryOut({ command: words.join(" "), force: modules }, options, words));
  });
  withExamples(command, 'force web --reason "the hotfix is in git now"');
};
