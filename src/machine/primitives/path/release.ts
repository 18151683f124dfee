import type { PathRecord } from "../../../model/ledger.ts";
import { describeNode, satisfies, stampOf, type Node } from "../../../model/node.ts";
import { abandonedPath } from "../../../model/state-folder.ts";
import type { Step } from "../../../model/step.ts";
import type { Draft, Lapsed } from "../draft.ts";
import { nodeAt } from "./layout.ts";
import { resourceOf } from "./judge.ts";

/** Gives back each path that is no longer declared. The result holds the steps of each, by place. */
export function releasePaths(draft: Draft): Map<string, Step[]> {
  const released = new Map<string, Step[]>();
  for (const lapsed of draft.lapsed("path")) {
    const step = draft.attempt(lapsed.owners, () => releaseOf(draft, lapsed));
    if (step) released.set(lapsed.record.path, draft.letGo(lapsed, step));
  }
  return released;
}

function releaseOf(draft: Draft, { record, stays }: Lapsed<PathRecord>): Omit<Step, "id" | "module"> {
  const { observation, fingerprint, ledger } = draft.input;
  const { path, wrote } = record;
  const resource = resourceOf(path, wrote, record.original ?? wrote);
  if (stays || record.original === undefined) return { resource, verdict: "leave" };

  const there = nodeAt(observation.disk, path);
  const stamp = stampOf(there, fingerprint);
  if (satisfies(stamp, record.original)) return { resource, verdict: "giveBack" };
  const original = originalOf(draft, record);
  if (original === undefined) {
    draft.warn(`${path} is left as it is: the stored copy of its original is missing or damaged`);
    return { resource, verdict: "leave" };
  }
  if (satisfies(stamp, wrote)) {
    return {
      resource,
      verdict: "giveBack",
      operation: { type: "path", path, before: there, after: original },
    };
  }
  const why = there.type === "absent" ? "it is not there" : "someone has changed it";
  const kept = whereabouts(original, abandonedPath(ledger.sequence + 1, path));
  draft.warn(`${path} is no longer declared, and is left as it is because ${why}${kept}`);
  if (original.type !== "file") return { resource, verdict: "leave" };
  return { resource, verdict: "leave", keepsake: { shelf: "abandoned", path, bytes: original.bytes } };
}

function whereabouts(original: Node, shelved: string): string {
  if (original.type === "file") return `; its original is in ${shelved}`;
  return original.type === "link" ? `; its original was ${describeNode(original)}` : "";
}

function originalOf(draft: Draft, { original }: PathRecord): Node | undefined {
  if (original?.type !== "file") return original;
  const bytes = draft.input.observation.original(original.fingerprint);
  const { mode, uid, gid } = original;
  return bytes === undefined ? undefined : { type: "file", bytes, mode, uid, gid };
}
