import { builtFile } from "#model/library.ts";
import { withExamples, type Register } from "../options.ts";
import { print } from "../terminal.ts";

export const licenses: Register = (program) => {
  const command = program
    .command("licenses")
    .description("print the licences of Lightfoot and of the software that it includes")
    .action(() => print(builtFile("NOTICES.txt")));
  withExamples(command, "licenses > NOTICES.txt");
};
