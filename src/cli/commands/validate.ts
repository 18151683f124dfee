import { hostname } from "node:os";
import type { Document } from "../../documents/index.ts";
import { InputError } from "../../model/diagnostic.ts";
import { counted } from "../../model/wording.ts";
import { diagnosticLines, diagnosticText } from "../../report/diagnostics.ts";
import type { Register } from "../command.ts";
import { refuseWarnings } from "../given-documents.ts";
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
  const command = program.command("validate").description("check documents without looking at any machine");
  onMachine(withStrict(withDocuments(command))).action(async (options: DocumentOptions & MachineOptions) => {
    if (!options.file)
      throw new InputError([
        { message: "validate needs documents", hint: "Give a file, a folder or - with -f." },
      ]);
    const { documents, count } = await load(options.file, options.identity ?? []);
    const warnings = (await import("../../engine/validate.ts")).validate(documents, hostname());
    if (options.strict) refuseWarnings({ warnings });
    if (options.json) return printJson({ version: 1, errors: [], warnings: warnings.map(diagnosticText) });
    const lines = warnings.flatMap((warning) =>
      diagnosticLines(warning, "warning", styleFor(process.stdout)),
    );
    const verdict = `${counted(count, "document")}, no errors${warnings.length > 0 ? `, ${counted(warnings.length, "warning")}` : ""}.`;
    print(`${[...lines, verdict].join("\n")}\n`);
  });
  withExamples(command, "validate -f site/ --strict");
};

/** Certificates are checked and counted. They belong to a cluster, so they are not among the documents. */
async function load(
  paths: string[],
  identities: string[],
): Promise<{ documents: Document[]; count: number }> {
  const { loadDocuments } = await import("../../load/index.ts");
  const { checkIfCertificate } = await import("../../documents/read-certificate.ts");
  let count = 0;
  const documents = await loadDocuments(paths, {
    identities,
    divert(draft, errors) {
      count++;
      return checkIfCertificate(draft, errors);
    },
  });
  return { documents, count };
}
