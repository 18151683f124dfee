import { InputError, type Diagnostic } from "#model/diagnostic.ts";
import { distinctBy } from "#model/distinct.ts";
import { groupBy } from "#model/group-by.ts";
import { isMapping, type Mapping } from "../documents/document.ts";
import type { Foreign } from "../documents/foreign.ts";
import { importCompose } from "./compose/index.ts";
import { Field, type ImportFindings } from "./field.ts";
import { importConfigs, isConfig } from "./ignition/index.ts";
import type { ImportRequest } from "./request.ts";

interface Imported {
  documents: Mapping[];
  warnings: Diagnostic[];
}

const SKIP_HINT = "To import the rest without it, add --skip-unsupported.";
const FOLDER_HINT = "In a folder, only .yaml, .yml and .json are read. Name .bu and .ign files yourself.";

/** Throws one InputError with all that is wrong, and all that is unsupported unless that is to be skipped. */
export function importDocuments(request: ImportRequest): Imported {
  const findings: ImportFindings = { errors: [], unsupported: [], warnings: [] };
  const configs = request.documents.filter(({ draft }) => isConfig(draft.value));
  const stacks = request.documents.filter(({ draft }) => !isConfig(draft.value) && isCompose(draft.value));
  const known = new Set([...configs, ...stacks]);
  for (const unknown of request.documents.filter((each) => !known.has(each)))
    refuseUnknown(unknown, findings);
  const { services, profiles, envFiles, compatibility } = request.compose;
  if (stacks.length === 0 && (compatibility || [...services, ...profiles, ...envFiles].length > 0))
    findings.errors.push({
      message:
        "--service, --profile, --env-file and --compatibility are for Compose, and no Compose file is given",
    });

  const documents = [
    ...importConfigs({ ...request, documents: configs }, findings),
    ...(stacks.length > 0 ? importCompose({ ...request, documents: stacks }, findings) : []),
  ];
  const unsupported = inOrder(findings.unsupported);
  const refused = request.skipUnsupported ? [] : unsupported.map(withSkipHint);
  const errors = [...inOrder(findings.errors), ...refused];
  if (errors.length > 0) throw new InputError(errors);
  const skipped = unsupported.map((each) => ({ ...each, message: `left out: ${each.message}` }));
  if (documents.length === 0) {
    const hint = request.documents.length === 0 ? FOLDER_HINT : undefined;
    throw new InputError([...skipped, { message: "there is nothing to import", hint }]);
  }
  return { documents, warnings: [...skipped, ...inOrder(findings.warnings)] };
}

function isCompose(value: unknown): boolean {
  return (
    isMapping(value) &&
    !("kind" in value) &&
    ["services", "include", "networks", "volumes"].some((key) => key in value)
  );
}

function refuseUnknown({ draft }: Foreign, findings: ImportFindings): void {
  const document = Field.of(draft, findings);
  const hint = "import reads MachineConfig, MachineConfigPool, Ignition, Butane and Compose.";
  const kind = document.get("kind");
  if (document.get("apiVersion").value === "lightfoot.dev/v1")
    document.refuse("is Lightfoot's already", "Give it to lightfoot apply -f.");
  else if (typeof kind.value === "string" && /^[A-Za-z]{1,63}$/.test(kind.value))
    kind.unsupported(`it is ${kind.value}`, hint);
  else document.refuse("has none of kind, ignition, variant and services", hint);
}

function withSkipHint(each: Diagnostic, index: number, all: Diagnostic[]): Diagnostic {
  return index < all.length - 1 ? each : { ...each, hint: [each.hint, SKIP_HINT].filter(Boolean).join("\n") };
}

/** Sorts by file and line, and removes repeats: a service that others extend is read once for each of them. */
function inOrder(diagnostics: Diagnostic[]): Diagnostic[] {
  const distinct = distinctBy(diagnostics, (each) => JSON.stringify(each));
  const byFile = groupBy(distinct, ({ at }) => at?.file);
  return [...byFile.values()].flatMap((own) =>
    own.toSorted(
      (a, b) => (a.at?.line ?? 0) - (b.at?.line ?? 0) || (a.at?.column ?? 0) - (b.at?.column ?? 0),
    ),
  );
}
