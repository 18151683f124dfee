import { GROUPS, withExamples, type Register } from "../options.ts";
import { print, printJson } from "../terminal.ts";

export const programs: Register = (program) => {
  const command = program
    .command("programs")
    .helpGroup(GROUPS.tools)
    .description("list the known programs, or print one's document, to copy and change")
    .argument("[name]", "a program of the catalogue")
    .option("--json", "print JSON")
    .action(async (name: string | undefined, { json }: { json?: boolean }) => {
      const { shippedPrograms } = await import("#config/programs/index.ts");
      const { didYouMean } = await import("#config/documents/nearest.ts");
      const { builtFile } = await import("#model/library.ts");
      const { badInput } = await import("#os/errors.ts");
      const all = shippedPrograms();
      const names = all.map((each) => each.name);
      if (name !== undefined && !names.includes(name))
        throw badInput(
          `the catalogue has no program ${name}`,
          didYouMean(name, names) ?? "List them with lightfoot programs.",
        );
      if (json)
        return printJson({ programs: all.filter((each) => name === undefined || each.name === name) });
      if (name !== undefined) return print(builtFile(`catalog/programs/${name}.yaml`));
      const width = Math.max(...names.map(({ length }) => length));
      print(all.map((each) => `${each.name.padEnd(width)}  ${each.spec.description}\n`).join(""));
    });
  withExamples(command, "programs", "programs nginx > nginx.yaml");
};
