import type { Register } from "../command.ts";
import { withExamples } from "../options.ts";
import { overrideCommand } from "../override-command.ts";

export const take: Register = (program, finish) => {
  const command = overrideCommand(
    program,
    "take",
    "take over what a Held module found, keeping the original, and apply the module",
    finish,
  );
  withExamples(command, "take web --dry-run", "take web", "take web --pool worker");
};
