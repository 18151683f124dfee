import type { Register } from "../command.ts";
import { withExamples } from "../options.ts";
import { overrideCommand } from "../override-command.ts";

export const force: Register = (program, finish) => {
  const command = overrideCommand(
    program,
    "force",
    "save and overwrite what someone changed in a Drifted module, this once",
    finish,
  );
  withExamples(command, 'force web --reason "the hotfix is in git now"', "force web --machine edge-7");
};
