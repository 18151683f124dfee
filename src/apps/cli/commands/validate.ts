import type { Document, Draft, Mapping } from "#config/documents/document.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { counted } from "#model/wording.ts";
import { badInput } from "#os/errors.ts";
import { diagnosticLines, diagnosticText } from "#report/diagnostics.ts";
import type { DocumentOptions, MachineOptions, Register } from "../options.ts";
import { onMachine, refuseWarnings, withDocuments, withExamples, withStrict } from "../options.ts";
import { print, printJson, styleFor } from "../terminal.ts";

export const validate: Register = (program) => {
  const command = program.command("validate").description("check documents without looking at any machine");
  onMachine(withStrict(withDocuments(command))).action(async (options: DocumentOptions & MachineOptions) => {
    if (!options.file) throw badInput("validate needs documents", "Give a file, a folder or - with -f.");
    const { documents, drafts } = await load(options.file, options.identity ?? []);
    const { hostInfoFor } = await import("../host-info.ts");
    const warnings = [
      ...(await import("#machine/validate.ts")).validate(documents, hostInfoFor(documents, options)),
      ...(await kubectlWarnings(drafts)),
    ];
    if (options.strict) refuseWarnings({ warnings });
    if (options.json) return printJson({ version: 1, errors: [], warnings: warnings.map(diagnosticText) });
    const lines = warnings.flatMap((warning) =>
      diagnosticLines(warning, "warning", styleFor(process.stdout)),
    );
    const verdict = `${counted(drafts.length, "document")}, no errors${warnings.length > 0 ? `, ${counted(warnings.length, "warning")}` : ""}.`;
    print(`${[...lines, verdict].join("\n")}\n`);
  });
  withExamples(command, "validate -f site/ --strict");
};

/** Certificates are checked and counted. They belong to a cluster, so they are not among the documents. */
async function load(
  paths: string[],
  identities: string[],
): Promise<{ documents: Document[]; drafts: Draft[] }> {
  const { loadDocuments } = await import("#config/load/index.ts");
  const { checkIfCertificate } = await import("#config/documents/read-certificate.ts");
  const drafts: Draft[] = [];
  const documents = await loadDocuments(paths, {
    identities,
    divert(draft, errors) {
      drafts.push(draft);
      return checkIfCertificate(draft, errors);
    },
  });
  return { documents, drafts };
}

/** A bare `true` or `1.5` is fine on one machine, so it draws a warning only if a Pool shows that a fleet is meant. */
async function kubectlWarnings(drafts: Draft[]): Promise<Diagnostic[]> {
  const { changedByKubectl, unspelledIn } = await import("#config/documents/spelling.ts");
  const isFleet = drafts.some(({ value }) => (value as Mapping).kind === "Pool");
  const refused = ({ value, locate, decrypted }: Draft): Diagnostic[] =>
    isFleet && !decrypted
      ? unspelledIn(value as Mapping, locate, "so the controller refuses it from kubectl")
      : [];
  return drafts.flatMap((draft) => [...changedByKubectl(draft), ...refused(draft)]);
}
