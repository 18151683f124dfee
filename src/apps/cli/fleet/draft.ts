import type { Document } from "../../../config/documents/index.ts";
import { validateByPool } from "../../../machine/validate.ts";
import { orderWarnings, refuseUnfit, type FleetObject } from "../../../kubernetes/fleet/objects.ts";
import { prunedBy } from "../../../kubernetes/fleet/publish.ts";
import {
  readFleet,
  rehearse,
  withDocuments,
  type Fleet,
  type Rehearsal,
} from "../../../kubernetes/fleet/rehearse.ts";
import type { Kube } from "../../../kubernetes/client/client.ts";
import { Failure, type Diagnostic } from "../../../model/diagnostic.ts";
import { documentsIn } from "../given-documents.ts";
import type { DocumentOptions } from "../options.ts";

/** Documents that are to be published, and the fleet as they would leave it. */
export interface Draft {
  documents: Document[];
  fleet: Fleet;
  pruned: FleetObject[];
  rehearsals: Rehearsal[];
  warnings: Diagnostic[];
}

export async function draftOf(kube: Kube, options: DocumentOptions & { prune?: boolean }): Promise<Draft> {
  const documents = (await documentsIn(options.file, options)) ?? [];
  refuseUnfit(documents);
  const fleet = await readFleet(kube);
  const pruned = options.prune ? prunedBy(fleet, documents) : [];
  const rehearsals = await rehearse(kube, withDocuments(fleet, documents, pruned));
  const selectors = rehearsals.flatMap(({ spec }) => (spec instanceof Failure ? [] : spec.moduleSelector));
  return {
    documents,
    fleet,
    pruned,
    rehearsals,
    warnings: [...validateByPool(documents, selectors, { isWhole: false }), ...orderWarnings(documents)],
  };
}
