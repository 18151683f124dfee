import { Option, type Command } from "commander";
import type { OverrideType } from "../../model/machine.ts";
import { onCluster, refuseLocalOptions, type ClusterOptions } from "./cluster-options.ts";
import { withChanges, type ChangeOptions } from "./options.ts";

interface OverrideOptions extends ChangeOptions, ClusterOptions {
  machine?: string;
  pool?: string;
}

/** What `take` and `force` have in common. */
export function overrideCommand(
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
      if ((options.machine ?? options.pool ?? options.kubeconfig ?? options.context) !== undefined) {
        refuseLocalOptions(options);
        return finish(await (await import("./fleet/override.ts")).overrideInFleet(type, modules, options));
      }
      const { carryOut } = await import("./carry-out.ts");
      const words = [type, ...modules];
      finish(await carryOut({ command: words.join(" "), [type]: modules }, options, words));
    });
}
