import { synced } from "../../../kubernetes/fleet/observed.ts";
import { publish, renderWarnings } from "../../../kubernetes/fleet/publish.ts";
import { connect } from "../../../kubernetes/client/client.ts";
import { InputError } from "../../../model/diagnostic.ts";
import { appliedText } from "../../../report/applied.ts";
import { diagnosticLines, diagnosticText } from "../../../report/diagnostics.ts";
import { phaseText } from "../../../report/pool/status.ts";
import { refuseWarnings } from "../given-documents.ts";
import type { ClusterOptions } from "../cluster-options.ts";
import { EXIT } from "../exit-codes.ts";
import type { DocumentOptions } from "../options.ts";
import { print, printJson, styleFor } from "../terminal.ts";
import { draftOf } from "./draft.ts";

export interface PublishOptions extends ClusterOptions, DocumentOptions {
  prune?: boolean;
  strict?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

/** `apply --kubeconfig`. It returns once each pool's status is about these documents. */
export async function publishDocuments(options: PublishOptions): Promise<number> {
  if (options.file === undefined)
    throw new InputError([
      { message: "apply --kubeconfig needs documents", hint: "Give a file, a folder or - with -f." },
    ]);
  const kube = await connect(options);
  const draft = await draftOf(kube, options);
  const warnings = [...draft.warnings, ...renderWarnings(draft.rehearsals)];
  if (options.strict) refuseWarnings({ warnings });
  const isDryRun = options.dryRun === true;
  const objects = await publish(kube, draft.fleet, draft.documents, draft.pruned, isDryRun);

  const names =
    isDryRun || objects.every(({ action }) => action === "none")
      ? []
      : draft.rehearsals.map(({ pool }) => pool.metadata.name);
  const pools = await Promise.all(
    names.map(async (name) => ({ name, conditions: (await synced(kube, name))?.status?.conditions })),
  );
  if (pools.some(({ conditions }) => !conditions))
    warnings.push({
      message: "no controller has taken this up yet",
      hint: "Nothing is rolled out until one does: see lightfoot controller.",
    });
  if (options.json) printJson({ version: 1, objects, pools, warnings: warnings.map(diagnosticText) });
  else {
    const lines = [
      ...warnings.flatMap((warning) => diagnosticLines(warning, "warning", styleFor(process.stdout))),
      ...pools.flatMap(({ name, conditions }) =>
        conditions ? `Pool ${name} is ${phaseText(conditions)}` : [],
      ),
    ];
    print(appliedText(objects, !isDryRun) + (lines.length > 0 ? `\n${lines.join("\n")}\n` : ""));
  }
  return EXIT.done;
}
