import { hostname } from "node:os";
import { InputError } from "../../model/diagnostic.ts";
import { counted } from "../../model/wording.ts";
import { diagnosticLines, diagnosticText } from "../../report/diagnostics.ts";
import type { Register } from "../command.ts";
import {
  onMachine,
  withDocuments,
  withExamples,
  withStrict,
  type DocumentOptions,
  type MachineOptions,
} from "../options.ts";
import { print, printJson, styleFor } from "../terminal.ts";

export const validate: Register = (program) => {
  const command = program.command("validate").description("check documents, with no machine");
  onMachine(withStrict(withDocuments(command))).action(async (options: DocumentOptions & MachineOptions) => {
    const { documentsIn, refuseWarnings } = await import("../carry-out.ts");
    const documents = await documentsIn(options.file, options);
    if (!documents)
      throw new InputError([
        { message: "validate needs documents", hint: "Give a file, a folder or - with -f." },
      ]);
    const warnings = (await import("../../engine/validate.ts")).validate(documents, hostname());
    if (options.strict) refuseWarnings({ warnings });
    if (options.json) return printJson({ version: 1, errors: [], warnings: warnings.map(diagnosticText) });
    const lines = warnings.flatMap((warning) =>
      diagnosticLines(warning, "warning", styleFor(process.stdout)),
    );
    const verdict = `${counted(documents.length, "document")}, no errors${warnings.length > 0 ? `, ${counted(warnings.length, "warning")}` : ""}.`;
    print(`${[...lines, verdict].join("\n")}\n`);
  });
  withExamples(command, "validate -f site/ --strict");
};
