import { badInput } from "#os/errors.ts";
import { onMachine, wholeNumber, withExamples, type MachineOptions, type Register } from "../options.ts";
import { isOverSsh, overSsh, type SshOptions } from "../ssh-options.ts";
import { print, printJson, styleFor } from "../terminal.ts";

export const history: Register = (program, finish) => {
  const command = program
    .command("history")
    .description("show what was done, by whom and why")
    .argument("[entry]", "the number of an entry to show in full", wholeNumber);
  onMachine(command).action(async (number: number | undefined, options: MachineOptions & SshOptions) => {
    if (isOverSsh(options))
      return finish(await (await import("../ssh/commands.ts")).historyOverSsh(number, options));
    const { realHost } = await import("#machine/host/real-host.ts");
    const { historyOf } = await import("#machine/history.ts");
    const { historyJson, historyText } = await import("#report/history.ts");
    const { files } = realHost(options.root);
    const entries = historyOf(files).filter((entry) => (number ?? entry.number) === entry.number);
    if (number !== undefined && entries.length === 0)
      throw badInput(`the history has no entry ${number}`, "See lightfoot history.");
    if (options.json) printJson(historyJson(entries, files.root));
    else
      print(
        historyText(entries, files.root, { style: styleFor(process.stdout), verbose: number !== undefined }),
      );
  });
  withExamples(overSsh(command), "history", "history 2");
};
