// Which modules need an approval, and what an approval covers.
import { must } from "#model/bug.ts";
import { exceeds, isUndeclared, levelOf, LEVELS, type Disruption, type Level } from "#model/disruption.ts";
import { publicDigest } from "#model/fingerprint.ts";
import type { HeldBack } from "#model/ledger.ts";
import { waitsForPerson, type ModuleStatus } from "#model/plan.ts";
import { altersMachine, type Step } from "#model/step.ts";
import { sameValue } from "#model/value.ts";
import { PRIMITIVES } from "../primitives/index.ts";
import type { PlanInput } from "../primitives/input.ts";

const ID_LENGTH = 12;

export interface Approval {
  /** Absent where nothing would be disturbed. */
  id: string | undefined;
  covered: Set<string>;
}

/** Disruptions that are skipped never happen, so they need no approval. */
export function levelToApprove(disruptions: readonly Disruption[] | undefined): Level {
  return levelOf((disruptions ?? []).filter(({ skipped }) => !skipped));
}

/** An undeclared reader is a guess, so no level covers its restart. */
export function needsApproval(
  { decisions }: PlanInput,
  disruptions: readonly Disruption[] = [],
  allow: Level,
): boolean {
  return (
    exceeds(levelToApprove(disruptions), allow) ||
    (!decisions.allowsUndeclared && disruptions.some(isUndeclared))
  );
}

/**
 * An ID is a digest of the modules above some level, their changes and what those would stop. So a plan made with one
 * `--allow` can be approved under another, and a change to a harmless module leaves the ID valid. Modules that failed
 * or were held back earlier are left out, so that approving one change never sets off another.
 */
export function approvalOf(
  input: PlanInput,
  steps: readonly Step[],
  disruptions: ReadonlyMap<string, Disruption[]>,
  { going, failed }: { going: ReadonlySet<string>; failed: readonly string[] },
): Approval {
  const { allow, approve } = input.decisions;
  const above = (limit: Level): string[] =>
    [...disruptions].flatMap(([name, own]) => (needsApproval(input, own, limit) ? [name] : [])).toSorted();
  const digests = new Map<string, string>();
  const digestOf = (name: string): string => {
    const digest = digests.get(name) ?? moduleDigest(input, name, steps, disruptions.get(name) ?? []);
    digests.set(name, digest);
    return digest;
  };
  const idOf = (names: string[]): string | undefined =>
    names.length === 0
      ? undefined
      : publicDigest([input.ledger.approvals, names.map(digestOf)]).slice(0, ID_LENGTH);
  const isEarlier = (name: string): boolean => failed.includes(name) || isHeldBack(input, name);
  const wasShown = (name: string): boolean => input.ledger.heldBack.get(name)?.approval === approve;
  const fresh = above(allow).filter((name) => !isEarlier(name));
  const waiting = above("none").filter(
    (name) => !failed.includes(name) && needsApproval(input, disruptions.get(name), allowOf(input, name)),
  );
  const id = idOf(fresh.some((name) => going.has(name)) ? fresh : waiting) ?? idOf(above("none"));
  if (approve === undefined) return { id, covered: new Set() };
  const narrow = LEVELS.map((limit) => above(limit).filter((name) => !isEarlier(name) || wasShown(name)));
  return {
    id,
    covered: new Set([...narrow, waiting, ...LEVELS.map(above)].find((names) => idOf(names) === approve)),
  };
}

/** Anyone may see the ID, so secrets enter it only through the machine's key, which exists from the first apply on. */
function moduleDigest(
  input: PlanInput,
  name: string,
  steps: readonly Step[],
  disruptions: readonly Disruption[],
): string {
  const record = input.ledger.modules.get(name);
  const hide = (value: unknown): string | undefined =>
    record?.applied ? input.fingerprint.value(value) : undefined;
  const own = steps.filter((step) => step.module === name && altersMachine(step));
  return publicDigest({
    name,
    sequence: record?.sequence,
    inputs: record?.applied && own.some(({ sensitive }) => sensitive) ? input.givenInputs(name) : undefined,
    changes: own.map((step) => publicDigest(changeOf(step, hide))).toSorted(),
    disruptions: disruptions
      .map(({ target, action, returns }) => `${target} ${action} ${returns}`)
      .toSorted(),
  });
}

function changeOf(step: Step, hide: (value: unknown) => unknown): unknown {
  const operation = must(step.operation, "a change's operation");
  const primitive = PRIMITIVES[operation.type];
  if (step.sensitive) return primitive.hasValueInId?.(operation) ? step.resource : step.id;
  return [step.id, ...(primitive.identify?.(operation, hide) ?? [operation])];
}

/** A module that a person left waiting goes on waiting, for the agent and for commands about other modules. */
function isHeldBack(input: PlanInput, module: string): boolean {
  return input.ledger.heldBack.has(module) && !isAbout(input, module);
}

/** How much the module may disturb with no approval. */
export function allowOf(input: PlanInput, module: string): Level {
  const { allow } = input.decisions;
  const held = isHeldBack(input, module) ? input.ledger.heldBack.get(module)?.allow : undefined;
  return held && exceeds(allow, held) ? held : allow;
}

/**
 * The modules that are held back after a person's command, or undefined if those have not changed. A low `--allow` also
 * holds modules that go ahead or wait for another reason, since the agent may finish them after a crash or a repair.
 */
export function heldBackAfter(
  input: PlanInput,
  statuses: readonly ModuleStatus[],
  approval: string | undefined,
): [string, HeldBack][] | undefined {
  const { ledger, decisions } = input;
  const { allow, about } = decisions;
  if (about === undefined) return undefined;
  const held = new Map(ledger.heldBack);
  for (const { name, state } of statuses) {
    if (isHeldBack(input, name)) continue;
    // While a release waits, the module and its successors stay as they were, and so does their entry here.
    const isDeclared = hasDocument(input, name);
    if (waitsForPerson(state) && (!isDeclared || decisions.successors?.includes(name))) continue;
    const isLow = exceeds("restart", allow) && state !== "Ready" && isAbout(input, name);
    if (isDeclared && state === "AwaitingApproval") held.set(name, { allow, approval });
    else if (isDeclared && isLow) held.set(name, { allow });
    else held.delete(name);
  }
  return sameValue([...held], [...ledger.heldBack]) ? undefined : [...held];
}

/** That of a module whose `when` does not hold is kept too, so the agent would go on to release it. */
function hasDocument({ inputs, revision }: PlanInput, module: string): boolean {
  return inputs.has(module) || revision.leftOut?.includes(module) === true;
}

function isAbout(input: PlanInput, module: string): boolean {
  const { about = [], take, force } = input.decisions;
  if (!hasDocument(input, module) || take.includes(module) || force.includes(module)) return true;
  return about === "all" || about.some((id) => id === `Module/${module}` || input.reads(module, id));
}
