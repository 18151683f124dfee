// What templates read as `machine` and `machines`.
import { FACT_NAMES, type Facts, type HostInfo } from "#model/facts.ts";
import { once } from "#model/once.ts";
import { type PoolSpec, selects } from "#model/pool.ts";
import type { MachineDocument, Mapping } from "../documents/document.ts";
import { withSortedKeys } from "../documents/document.ts";
import { TemplateFailure } from "../documents/template-failure.ts";
import type { Pointer } from "../kinds/kind.ts";

/** Gives a fact that the Machine's document does not declare, or throws an UnknownFact. */
export type FactSource = (name: keyof Facts) => Facts[keyof Facts];

/** Unlike a missing variable, it also blocks in a condition and before `default`: either branch would be a guess. */
export class UnknownFact extends TemplateFailure {
  constructor(name: keyof Facts, why: string) {
    super(`needs machine.facts.${name}, which ${why}`);
  }
}

/** The facts of the computer that we run on, which are read once and only if a template asks. */
export function localFacts(read: HostInfo["facts"], machine: string): FactSource {
  const known = once(() => read?.(machine));
  return (name) => {
    const facts = known();
    const value = facts?.[name];
    if (value !== undefined) return value;
    throw new UnknownFact(
      name,
      facts
        ? "is not known while the network is down or changing"
        : "only that machine knows. Declare it in the Machine's spec.facts, or give --root / to use this computer's",
    );
  };
}

export interface PoolDefaults {
  settings: Pick<PoolSpec, "machineSelector" | "vars">;
  confidential?: boolean;
}

/** The Machine with the `vars` of the Pools that select it. Its own variable replaces a Pool's whole. */
export function withPoolVars(machine: MachineDocument, pools: readonly PoolDefaults[]): MachineDocument {
  const own = pools.filter(
    ({ settings }) => settings.vars && selects(settings.machineSelector, machine.labels),
  );
  if (own.length === 0) return machine;
  const vars = Object.assign({}, ...own.map(({ settings }) => settings.vars), machine.spec.vars) as Mapping;
  return {
    ...machine,
    confidential: [machine, ...own].some(({ confidential }) => confidential),
    spec: { ...machine.spec, vars: withSortedKeys(vars) },
    poolVars: Object.keys(vars).filter((name) => !Object.hasOwn(machine.spec.vars, name)),
  };
}

/** Whether a place in `vars` is in one of the `secretVars`. */
export function isSecretVar({ secretVars = [] }: MachineDocument, place: Pointer): boolean {
  return secretVars.some((secret) => secret.every((step, depth) => step === place[depth]));
}

/** Stands for a host that has no Machine document. */
export function bareMachine(name: string): MachineDocument {
  return {
    kind: "Machine",
    name,
    labels: {},
    confidential: false,
    decrypted: false,
    locate: () => ({ file: `Machine/${name}` }),
    spec: { vars: {}, adopted: false },
    given: [],
  };
}

// Some members can be read by name but are not enumerable. So `{{ machines | json }}` does not print every machine's
// variables, and `{{ machine | json }}` neither needs the facts nor changes with them.

/** One item of `machines`. */
export function peerValues(machine: MachineDocument): Mapping {
  return Object.defineProperty(identityOf(machine), "vars", { value: machine.spec.vars, writable: true });
}

export function ownValues(machine: MachineDocument, source: FactSource): Mapping {
  const facts = {};
  for (const name of FACT_NAMES)
    Object.defineProperty(facts, name, {
      enumerable: true,
      get: () => machine.spec.facts?.[name] ?? source(name),
    });
  const values = Object.assign(identityOf(machine), { vars: machine.spec.vars });
  return Object.defineProperty(values, "facts", { value: facts, writable: true });
}

function identityOf({ name, labels, spec: { address, groups = [] } }: MachineDocument): Mapping {
  return Object.defineProperty(
    address === undefined ? { name, labels } : { name, address, labels },
    "groups",
    {
      value: [...new Set(groups)].toSorted(),
      enumerable: groups.length > 0,
      writable: true,
    },
  );
}
