import { badInput } from "#os/errors.ts";
import { onMachine, wholeNumber, withExamples, type MachineOptions, type Register } from "../options.ts";
import { print, printJson, styleFor } from "../terminal.ts";

export const history: Register = (program) => {
  const command = program
    .command("history")
    .description("show what was done, by whom and why")
    .argument("[entry]", "the number of an entry to show in full", wholeNumber);
  onMachine(command).action(async (number: number | undefined, options: MachineOptions) => {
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
  withExamples(command, "history", "history 2");
};
