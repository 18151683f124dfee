import type { Document, Draft, Mapping } from "#config/documents/document.ts";
import { Failure, type Diagnostic } from "#model/diagnostic.ts";
import { counted } from "#model/wording.ts";
import { badInput } from "#os/errors.ts";
import { diagnosticLines, diagnosticText } from "#report/diagnostics.ts";
import type { DocumentOptions, MachineOptions, Register } from "../options.ts";
import { onMachine, refuseWarnings, withDocuments, withExamples, withStrict } from "../options.ts";
import { withInventory, type SshOptions } from "../ssh-options.ts";
import { print, printJson, styleFor } from "../terminal.ts";

type ValidateOptions = DocumentOptions & MachineOptions & SshOptions;

export const validate: Register = (program) => {
  const command = program.command("validate").description("check documents without looking at any machine");
  onMachine(withStrict(withInventory(withDocuments(command)))).action(async (options: ValidateOptions) => {
    if (!options.file) throw badInput("validate needs documents", "Give a file, a folder or - with -f.");
    const { documents, drafts } = await load(options.file, options.identity ?? []);
    const warnings = [...(await warningsIn(documents, options)), ...(await kubectlWarnings(drafts))];
    if (options.strict) refuseWarnings({ warnings });
    if (options.json) return printJson({ version: 1, errors: [], warnings: warnings.map(diagnosticText) });
    const lines = warnings.flatMap((warning) =>
      diagnosticLines(warning, "warning", styleFor(process.stdout)),
    );
    const verdict = `${counted(drafts.length, "document")}, no errors${warnings.length > 0 ? `, ${counted(warnings.length, "warning")}` : ""}.`;
    print(`${[...lines, verdict].join("\n")}\n`);
  });
  withExamples(command, "validate -f site/ --strict", "validate -f site/ -i hosts");
};

async function warningsIn(documents: Document[], options: ValidateOptions): Promise<Diagnostic[]> {
  const { hostInfoFor } = await import("../host-info.ts");
  const { validate: check } = await import("#machine/validate.ts");
  if (!options.inventory) return check(documents, hostInfoFor(documents, options));
  const { readInventory, withHosts } = await import("#ssh/inventory/index.ts");
  const inventory = await readInventory(options, documents, { runsCommands: false });
  const unreachable = inventory.hosts.flatMap(({ document, login }) => {
    try {
      login();
      return [];
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return { message: `${document.name} cannot be reached: ${error.message}`, at: document.locate([]) };
    }
  });
  const all = withHosts(documents, inventory);
  return [...check(all, hostInfoFor(all, options), { onEach: true }), ...unreachable];
}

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
