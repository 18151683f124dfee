import { wholeNumber, withChanges, withExamples, type ChangeOptions, type Register } from "../options.ts";
import { isOverSsh, overSsh, type SshOptions } from "../ssh-options.ts";

export const rollback: Register = (program, finish) => {
  const command = program
    .command("rollback")
    .description("go back to the modules of a history entry; secrets keep their values")
    .argument(
      "[entry]",
      "the entry's number (default: the latest with different modules, none of which failed)",
      wholeNumber,
    );
  withChanges(command).action(async (entry: number | undefined, options: ChangeOptions & SshOptions) => {
    if (isOverSsh(options))
      return finish(await (await import("../ssh/commands.ts")).rollbackOverSsh(entry, options));
    const { realHost } = await import("#machine/host/real-host.ts");
    const { modulesWorkingAt, previousEntry } = await import("#machine/history.ts");
    const { carryOut } = await import("../carry-out.ts");
    const { files } = realHost(options.root);
    const number = entry ?? previousEntry(files);
    const retry = modulesWorkingAt(files, number);
    const words = ["rollback", String(number)];
    finish(
      await carryOut({ command: words.join(" "), rollback: number, about: "all", retry }, options, words),
    );
  });
  withExamples(overSsh(command), "rollback --dry-run", "rollback 2", "rollback -i hosts");
};
