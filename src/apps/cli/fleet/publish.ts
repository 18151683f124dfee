import type { Document } from "#config/documents/index.ts";
import { connect, type Kube } from "#kubernetes/client/client.ts";
import { requestSync } from "#kubernetes/fleet/observed.ts";
import { othersInCluster, prunedBy, publish, renderWarnings } from "#kubernetes/fleet/publish.ts";
import {
  type Fleet,
  type FleetObject,
  type LocalRender,
  orderWarnings,
  readFleet,
  refuseUnpublishable,
  renderLocally,
  withDocuments,
} from "#kubernetes/fleet/unpublished.ts";
import { validateByPool } from "#machine/validate.ts";
import { type Diagnostic, Failure } from "#model/diagnostic.ts";
import { badInput } from "#os/errors.ts";
import { appliedText } from "#report/applied.ts";
import { diagnosticLines, diagnosticText } from "#report/diagnostics.ts";
import { phaseText } from "#report/pool/status.ts";
import type { FleetCommandOptions } from "../cluster-options.ts";
import { EXIT } from "../exit-codes.ts";
import { documentsIn, refuseWarnings, type DocumentOptions } from "../options.ts";
import { print, printJson, styleFor } from "../terminal.ts";

/** `apply --kubeconfig`. It returns once each pool's status is about these documents. */
export async function publishDocuments(options: FleetCommandOptions & DocumentOptions): Promise<number> {
  if (options.file === undefined)
    throw badInput("apply --kubeconfig needs documents", "Give a file, a folder or - with -f.");
  const kube = await connect(options);
  const given = await readUnpublished(kube, options);
  const warnings = [...given.warnings, ...renderWarnings(given.renders)];
  if (options.strict) refuseWarnings({ warnings });
  const isDryRun = options.dryRun === true;
  const objects = await publish(kube, given.fleet, given.documents, given.pruned, { isDryRun });

  const isChanged = !isDryRun && objects.some(({ action }) => action !== "none");
  const names = isChanged ? given.renders.map(({ name }) => name) : [];
  const pools = await Promise.all(
    names.map(async (name) => ({ name, conditions: (await requestSync(kube, name))?.status?.conditions })),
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
    print(appliedText(objects, { isDryRun }) + (lines.length > 0 ? `\n${lines.join("\n")}\n` : ""));
  }
  return EXIT.done;
}

/** Documents that are to be published, and the fleet as they would leave it. */
export interface Unpublished {
  documents: Document[];
  fleet: Fleet;
  pruned: FleetObject[];
  renders: LocalRender[];
  warnings: Diagnostic[];
}

export async function readUnpublished(kube: Kube, options: DocumentOptions): Promise<Unpublished> {
  const documents = (await documentsIn(options.file, options, { runsCommands: true })) ?? [];
  refuseUnpublishable(documents);
  const fleet = await readFleet(kube);
  const pruned = options.prune ? prunedBy(fleet, documents) : [];
  const renders = await renderLocally(kube, withDocuments(fleet, documents, pruned));
  const selectors = renders.flatMap(({ spec }) => (spec instanceof Failure ? [] : spec.moduleSelector));
  const warnings = [
    ...validateByPool([...documents, ...othersInCluster(fleet, documents)], selectors, { isWhole: false }),
    ...orderWarnings(documents),
  ];
  return { documents, fleet, pruned, renders, warnings };
}
