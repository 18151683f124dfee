import { isTree, type ArtifactOperation, type ArtifactRecord, type Sharing } from "#model/artifact.ts";
import type { Stat } from "#model/disk.ts";
import { ABSENT, type Node } from "#model/node.ts";
import { abandonedOriginalPath, ancestorsOf } from "#model/paths.ts";
import type { Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import type { Lapsed, PlanDraft } from "../draft.ts";
import type { PlanInput } from "../input.ts";
import { resourceOf } from "./judge.ts";
import { requireMovable } from "./mounts.ts";
import { slotOf } from "./places.ts";
import { standInFor } from "./seen.ts";
import { sharingOf, withFormer } from "./sharing.ts";
import { standingOfOurs } from "./standing.ts";
import { sortExtras } from "./survey.ts";

/** Gives back each artifact that is no longer declared. What others have put in it stays. */
export function releaseArtifacts(draft: PlanDraft): void {
  for (const lapsed of draft.lapsed("artifact")) {
    const step = draft.attempt(lapsed.owners, () => releaseOf(draft, lapsed));
    if (step) draft.letGo(lapsed, step);
  }
}

function releaseOf(
  draft: PlanDraft,
  { record, stays, owners }: Lapsed<ArtifactRecord>,
): Omit<Step, "id" | "module"> {
  const { input } = draft;
  const { path, wrote, original: name } = record;
  const resource = resourceOf(path, wrote.content);
  const original = name === undefined ? undefined : input.observation.artifacts?.original(name);
  const abandons = name !== undefined && original ? abandonedOriginalPath(name) : undefined;
  if (stays && abandons)
    draft.warn(
      `${path} is left as it is; what was there first is in ${abandons}`,
      "That may be the only copy. Lightfoot never deletes it.",
    );
  if (stays) return { resource, verdict: "leave", abandons };
  if (record.adopted) return { resource, verdict: "giveBack" };
  const shared = withFormer(
    sharingOf(draft, { keep: record.sharing.keep, exclusive: false }, path),
    record.sharing,
  );
  const sharing = withoutUntouched(input, record, shared);
  const { before, drift, carried } = standingOfOurs(input, record, undefined, sharing);
  if (before.type === "absent" && name === undefined) return { resource, verdict: "giveBack" };
  if (name !== undefined && original === undefined) {
    draft.warn(`${path} is left as it is: the stored copy of its original is missing`);
    return { resource, verdict: "leave" };
  }
  if (drift.length > 0) {
    const why = before.type === "absent" ? "it is not there" : "someone has changed it";
    const note = abandons === undefined ? "" : `; its original is in ${abandons}`;
    draft.warn(`${path} is no longer declared, and is left as it is because ${why}${note}`);
    return { resource, verdict: "leave", abandons };
  }
  const operation: ArtifactOperation = {
    type: "artifact",
    path,
    before,
    after: name === undefined ? ABSENT : { type: "original", name },
    sharing,
    slot: slotOf(draft, path),
    node: nodeOf(original, name),
    seen: "",
  };
  requireMovable(input, operation);
  const tree = input.observation.artifacts?.tree(path);
  const staying = tree ? sortExtras(tree, carried, { ...sharing, keep: [], written: [] }).strays : [];
  if (staying.length > 0)
    draft.warn(
      `${path} is no longer declared; what was added to it stays: ${listed(staying.map((each) => each.slice(1)))}`,
    );
  // These go once they are empty, as they are when the entries inside them have gone too.
  const inside = [...sharing.claimed, ...sharing.accessClaimed].flatMap((each) => [...ancestorsOf(each)]);
  for (const folder of isTree(wrote.content) && name === undefined ? ["", ...inside] : [])
    for (const module of owners) draft.addFolder(module, path + folder);
  return { resource, verdict: "giveBack", operation };
}

/** Drops each pattern of `keep` under which the version's own copy is still as it came, so that this copy goes too. */
function withoutUntouched(input: PlanInput, record: ArtifactRecord, sharing: Sharing): Sharing {
  return sharing.keep.reduce((needed, pattern) => {
    const without = { ...needed, keep: needed.keep.filter((each) => each !== pattern) };
    return standingOfOurs(input, record, undefined, without).drift.length > 0 ? needed : without;
  }, sharing);
}

function nodeOf(original: Stat | undefined, name: string | undefined): Node {
  if (original === undefined) return ABSENT;
  const { type, mode, target = "" } = original;
  if (type === "link") return { type, target };
  return type === "directory" ? { type, mode } : { type: "file", bytes: standInFor(name), mode };
}
