import { Option, type Command } from "commander";
import type { OverrideType } from "#model/machine.ts";
import { onCluster, refuseLocalOptions, type ClusterOptions } from "../cluster-options.ts";
import { withChanges, withExamples, type ChangeOptions, type Register } from "../options.ts";
import { isOverSsh, overSsh, type SshOptions } from "../ssh-options.ts";

export const take: Register = (program, finish) => {
  const command = overrideCommand(
    program,
    "take",
    "take over what a Held module found, keeping the original, and apply the module",
    finish,
  );
  withExamples(
    overSsh(command),
    "take web --dry-run",
    "take web",
    "take web -i hosts",
    "take web --pool worker",
  );
};

export const force: Register = (program, finish) => {
  const command = overrideCommand(
    program,
    "force",
    "save and overwrite what someone changed in a Drifted module, this once",
    finish,
  );
  withExamples(
    overSsh(command),
    'force web --reason "the hotfix is in git now"',
    "force web --machine edge-7",
  );
};

export interface OverrideOptions extends ChangeOptions, ClusterOptions, SshOptions {
  machine?: string;
  pool?: string;
}

/** What `take` and `force` have in common. */
function overrideCommand(
  program: Command,
  type: OverrideType,
  description: string,
  finish: (code: number) => void,
): Command {
  return onCluster(
    withChanges(program.command(type).description(description).argument("<module...>", "the modules' names")),
  )
    .option("--machine <name>", "do it on this machine of a fleet")
    .addOption(new Option("--pool <name>", "do it on every machine of this pool").conflicts("machine"))
    .action(async (modules: string[], options: OverrideOptions) => {
      if (isOverSsh(options))
        return finish(await (await import("../ssh/commands.ts")).steerOverSsh(type, modules, options));
      if ((options.machine ?? options.pool ?? options.kubeconfig ?? options.context) !== undefined) {
        refuseLocalOptions(options);
        return finish(await (await import("../fleet/pool-steer.ts")).overrideInFleet(type, modules, options));
      }
      const { carryOut } = await import("../carry-out.ts");
      const words = [type, ...modules];
      finish(await carryOut({ command: words.join(" "), [type]: modules }, options, words));
    });
}
