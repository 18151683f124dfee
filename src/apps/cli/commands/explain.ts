import type { DocumentOptions, MachineOptions, Register } from "../options.ts";
import { documentsIn, machinePath, onMachine, withDocuments, withExamples } from "../options.ts";
import { print, printJson, styleFor } from "../terminal.ts";

export const explain: Register = (program) => {
  const command = program
    .command("explain")
    .description("show who owns a path or its keys, who reads it, and what a change would disturb")
    .argument("<path>", "a file or a folder, as the machine names it");
  onMachine(withDocuments(command)).action(
    async (given: string, options: MachineOptions & DocumentOptions) => {
      const { realHost } = await import("#machine/host/real-host.ts");
      const { explainPath } = await import("#machine/explain.ts");
      const { explanationJson, explanationText } = await import("#report/explanation.ts");
      const path = machinePath(given, options);
      const request = {
        command: "explain",
        allow: "restart" as const,
        documents: await documentsIn(options.file, options, { runsCommands: true }),
      };
      const explanation = await explainPath(realHost(options.root), request, path);
      if (options.json) printJson(explanationJson(explanation));
      else print(explanationText(explanation, styleFor(process.stdout)));
    },
  );
  withExamples(command, "explain /etc/docker/daemon.json");
};
