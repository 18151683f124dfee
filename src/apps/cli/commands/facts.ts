import { type MachineOptions, onMachine, type Register, withExamples } from "../options.ts";
import { print, printJson } from "../terminal.ts";

export const facts: Register = (program) => {
  const command = program
    .command("facts")
    .description("show what templates read as machine.facts, as YAML that fits a Machine's spec.facts");
  onMachine(command).action(async ({ root, json }: MachineOptions) => {
    const { realHost } = await import("#machine/host/real-host.ts");
    const { dump } = await import("js-yaml");
    const found = Object.fromEntries(
      Object.entries(realHost(root).facts()).filter(([, value]) => value !== undefined),
    );
    if (json) printJson({ version: 1, facts: found });
    else print(dump(found));
  });
  withExamples(command, "facts");
};
