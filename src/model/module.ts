import type { Claim, ClaimOn } from "./claim.ts";
import type { Consumer } from "./consumer.ts";
import type { Diagnostic } from "./diagnostic.ts";
import { groupBy } from "./group-by.ts";
import { oncePer } from "./once.ts";

/** A module after rendering and lowering: plain values, as claims on a few primitives. */
export interface LoweredModule {
  name: string;
  /** Declared and implied. May name a module that does not exist, which blocks this one. */
  needs: string[];
  onFound: "hold" | "take";
  onDrift: "report" | "revert";
  claims: Claim[];
  /** Why it cannot be applied whatever the machine looks like, such as a missing secret. */
  blocked?: { reason: string; message: string };
  /** The values that its templates read, by name. Holds secrets. */
  readings: Record<string, unknown>;
}

/** What one machine should be. */
export interface Revision {
  /** Each after those that it needs, otherwise by name. */
  modules: LoweredModule[];
  /** One for each target, in the order of the modules, services before containers. */
  consumers: Consumer[];
  warnings: Diagnostic[];
}

export const allClaims = oncePer(({ modules }: Revision): readonly Claim[] =>
  modules.flatMap(({ claims }) => claims),
);

const claimsByPrimitive = oncePer((revision: Revision) =>
  groupBy(allClaims(revision), ({ primitive }) => primitive),
);

export function claimsOn<P extends Claim["primitive"]>(
  revision: Revision,
  primitive: P,
): readonly ClaimOn<P>[] {
  return (claimsByPrimitive(revision).get(primitive) ?? []) as ClaimOn<P>[];
}
