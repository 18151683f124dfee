import { Failure } from "../../model/diagnostic.ts";
import type { GeneratedSpec } from "../../model/generated.ts";
import { canonicalJson } from "../../model/value.ts";
import { inFleet, isLeaf } from "./pool-renderer.ts";

export interface Declared {
  pool: string;
  /** By machine. */
  specs: ReadonlyMap<string, GeneratedSpec[] | Failure>;
}

/** One secret or certificate, under its name in the fleet. */
export interface Declaration {
  spec: GeneratedSpec;
  /** Whose leaf it is. */
  machine?: string;
  pools: Set<string>;
  /** Why it must not be minted. */
  objection?: string;
}

export function declarationsOf(all: readonly Declared[]): Map<string, Declaration> {
  const declarations = new Map<string, Declaration>();
  for (const { pool, specs } of all)
    for (const [machine, own] of specs)
      for (const spec of own instanceof Failure ? [] : own.map((each) => inFleet(each, machine))) {
        const first = declarations.get(spec.name) ?? {
          spec,
          machine: isLeaf(spec) ? machine : undefined,
          pools: new Set(),
        };
        declarations.set(spec.name, first);
        first.pools.add(pool);
        first.objection ??= conflictOf(first.spec, spec);
      }
  return declarations;
}

function conflictOf(first: GeneratedSpec, second: GeneratedSpec): string | undefined {
  const meaning = (spec: GeneratedSpec): string => canonicalJson({ ...spec, module: undefined });
  if (first === second || meaning(first) === meaning(second)) return undefined;
  const places =
    first.module === second.module
      ? `module ${first.module} declares it differently for two machines`
      : `modules ${first.module} and ${second.module} declare it differently`;
  return `the secret ${first.name} is one for the whole fleet, but ${places}. Declare it alike, or under two names`;
}
