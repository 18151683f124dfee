import type { ClaimId, Target } from "../../model/address.ts";
import type { Revision } from "../../model/claim.ts";
import type { Fingerprinter } from "../../model/fingerprint.ts";
import type { Ledger } from "../../model/ledger.ts";
import type { Observation } from "../../model/observation.ts";
import type { Decisions } from "../../model/plan.ts";

export interface PlanInput {
  revision: Revision;
  /** By module: the fingerprint of all that it was rendered from. */
  inputs: ReadonlyMap<string, string>;
  /** The same without generated values, which a plan cannot know before they are made. */
  givenInputs(module: string): string;
  /** Whether the module's templates read the document `Kind/name`. */
  reads(module: string, document: string): boolean;
  ledger: Ledger;
  fingerprint: Fingerprinter;
  observation: Observation;
  decisions: Decisions;
  /** What an open intent is still working on. Its present state does not count as drift. */
  underway: ReadonlySet<Target | ClaimId>;
}
