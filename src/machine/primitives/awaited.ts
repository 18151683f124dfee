// Which modules cannot be judged whole yet, since packages or accounts must come first.
import {
  claimsOn,
  groupNamedBy,
  permissionsOfClaim,
  type Claim,
  type LoweredModule,
} from "../../model/claim.ts";
import { settingId } from "../../model/setting.ts";
import { isAs, phaseOf, type Prerequisite } from "../../model/system.ts";
import type { PlanInput } from "./input.ts";

export interface AwaitedPhases {
  /** By module: the phases that it, or a module that it needs, has yet to apply. */
  phases: Map<string, Set<Prerequisite>>;
  /** By module: the other modules that will create an account which it names, each with that account. */
  makers: Map<string, Map<string, string>>;
}

/** Without a running system no package or account is ever made, so they stay awaited. */
export function awaitedOf({ revision, observation }: PlanInput): AwaitedPhases {
  const awaited: AwaitedPhases = { phases: new Map(), makers: new Map() };
  const makers = new Map<string, string[]>();
  const add = (module: string, phases: Iterable<Prerequisite>): void => {
    for (const phase of phases)
      awaited.phases.set(module, (awaited.phases.get(module) ?? new Set<Prerequisite>()).add(phase));
  };
  for (const { setting, value, origin } of claimsOn(revision, "setting")) {
    const phase = phaseOf(setting, value);
    if (!phase || isAs(observation.settings?.states.get(settingId(setting)), value)) continue;
    add(origin.module, [phase]);
    if (phase === "accounts") makers.set(setting.name, [...(makers.get(setting.name) ?? []), origin.module]);
  }
  if (awaited.phases.size === 0) return awaited;

  for (const module of revision.modules) awaited.makers.set(module.name, makersFor(module, makers));
  const count = (): number => [...awaited.phases.values()].reduce((sum, { size }) => sum + size, 0);
  for (let before = 0; before < count();) {
    before = count();
    for (const { name, needs } of revision.modules)
      for (const other of [...needs, ...(awaited.makers.get(name)?.keys() ?? [])])
        add(name, awaited.phases.get(other) ?? []);
  }
  return awaited;
}

function makersFor(
  { name, claims }: LoweredModule,
  makers: ReadonlyMap<string, string[]>,
): Map<string, string> {
  const found = new Map<string, string>();
  for (const account of makers.size > 0 ? new Set(claims.flatMap(accountsNamedBy)) : []) {
    const modules = makers.get(account) ?? [];
    for (const maker of modules.includes(name) ? [] : modules) found.set(maker, `the account ${account}`);
  }
  return found;
}

function accountsNamedBy(claim: Claim): string[] {
  if (claim.primitive === "setting") return [groupNamedBy(claim) ?? []].flat();
  const { owner, group } = permissionsOfClaim(claim);
  return [owner, group].filter((account) => typeof account === "string");
}
