import type { Register } from "../command.ts";
import { withChanges, withExamples, type ChangeOptions } from "../options.ts";

export const release: Register = (program, finish) => {
  const command = program
    .command("release")
    .description("give back what was found, and forget the module")
    .argument("<module...>", "modules, or other kept documents as Kind/name");
  withChanges(command)
    .option("--keep", "only forget: leave everything as it is")
    .action(async (modules: string[], options: ChangeOptions & { keep?: boolean }) => {
      const { carryOut } = await import("../carry-out.ts");
      const words = ["release", ...modules, ...(options.keep ? ["--keep"] : [])];
      finish(
        await carryOut({ command: words.join(" "), release: modules, keep: options.keep }, options, words),
      );
    });
  withExamples(command, "release web", "release web --keep", "release Secret/old");
};
