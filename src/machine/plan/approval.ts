import { exceeds, levelOf, LEVELS, type Disruption, type Level } from "../../model/disruption.ts";
import { publicDigest } from "../../model/fingerprint.ts";
import { isPrivate, type Node } from "../../model/node.ts";
import { altersMachine, type Step } from "../../model/step.ts";
import { allowOf, isHeldBack } from "./held-back.ts";
import type { PlanInput } from "../primitives/input.ts";

const ID_LENGTH = 12;

export interface Approval {
  /** Absent where nothing would be disturbed. */
  id: string | undefined;
  /** The modules that the given approval covers. */
  covered: Set<string>;
}

/** What `--root` skips waits for no approval. */
export function levelToApprove(disruptions: readonly Disruption[] | undefined): Level {
  return levelOf((disruptions ?? []).filter(({ skipped }) => !skipped));
}

/**
 * An ID names the modules above some level, their changes and what those would stop. So a plan made with one
 * `--allow` can be approved under another, and a change to a module that disturbs nothing voids nothing.
 * It leaves out what failed or was held back earlier, so that to approve one change never sets off another.
 */
export function approvalOf(
  input: PlanInput,
  steps: readonly Step[],
  disruptions: ReadonlyMap<string, Disruption[]>,
  { going, failed }: { going: ReadonlySet<string>; failed: readonly string[] },
): Approval {
  const { allow, approve } = input.decisions;
  const above = (limit: Level): string[] =>
    [...disruptions].flatMap(([name, own]) => (exceeds(levelToApprove(own), limit) ? [name] : [])).toSorted();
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
    (name) => !failed.includes(name) && exceeds(levelToApprove(disruptions.get(name)), allowOf(input, name)),
  );
  const id = idOf(fresh.some((name) => going.has(name)) ? fresh : waiting) ?? idOf(above("none"));
  if (approve === undefined) return { id, covered: new Set() };
  const narrow = LEVELS.map((limit) => above(limit).filter((name) => !isEarlier(name) || wasShown(name)));
  return {
    id,
    covered: new Set([...narrow, waiting, ...LEVELS.map(above)].find((names) => idOf(names) === approve)),
  };
}

/** The ID is shown to anyone, so no secret may enter it unkeyed, and a machine has no key before its first apply. */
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

function changeOf(
  { id, resource, operation, sensitive }: Step,
  hide: (value: unknown) => string | undefined,
): unknown {
  // The id of a list's item holds the item.
  if (sensitive)
    return operation?.type === "part" || (operation?.type === "setting" && operation.setting.item)
      ? resource
      : id;
  if (operation?.type === "path") {
    const shown = (node: Node): unknown => (isPrivate(node) ? hide(node) : node);
    return [id, shown(operation.before), shown(operation.after)];
  }
  if (operation?.type === "part") {
    const values = [operation.before, operation.after];
    return [id, operation.private ? hide(values) : values];
  }
  return operation?.type === "container"
    ? [id, operation.step.spec, operation.step.before?.id]
    : [id, operation];
}
