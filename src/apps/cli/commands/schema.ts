import { GROUPS, withExamples, type Register } from "../options.ts";
import { printJson } from "../terminal.ts";

export const schema: Register = (program) => {
  const command = program
    .command("schema")
    .helpGroup(GROUPS.tools)
    .description("print a JSON Schema of the documents, which gives editors completion")
    .action(async () => printJson((await import("#config/documents/json-schema.ts")).documentSchema()));
  withExamples(command, "schema > lightfoot.schema.json");
};
