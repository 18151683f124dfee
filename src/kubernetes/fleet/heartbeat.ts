import type { Lease } from "../client/resources.ts";

/** So many beats may be missed. */
export const BEATS_PER_LEASE = 3;

export interface Beat {
  /** Differs from one beat to the next. */
  mark: string;
  /** By the API server's clock where that is known, since a machine's may be far out. */
  at: number;
  lastsMs: number;
}

/** Undefined until the agent has connected. */
export function beatOf({ metadata, spec }: Lease): Beat | undefined {
  if (!spec?.renewTime) return undefined;
  const { managedFields = [] } = metadata as { managedFields?: { time?: string }[] };
  const written = managedFields.flatMap(({ time }) => (time ? Date.parse(time) + 999 : []));
  return {
    mark: spec.renewTime,
    at: written.length > 0 ? Math.max(...written) : Date.parse(spec.renewTime),
    lastsMs: (spec.leaseDurationSeconds ?? 0) * 1000,
  };
}

export const lapseOf = ({ at, lastsMs }: Beat): number => at + lastsMs;
