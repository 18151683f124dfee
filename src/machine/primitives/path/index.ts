import type { PathRecord } from "#model/ledger.ts";
import { describeNode, isPrivate, satisfies, stampOf, type Node } from "#model/node.ts";
import { abandonedPath } from "#model/paths.ts";
import type { PathOperation, Step } from "#model/step.ts";
import { judgeArtifacts } from "../artifact/judge.ts";
import { releaseArtifacts } from "../artifact/release.ts";
import type { Lapsed, PlanDraft } from "../draft.ts";
import { noteRevoked } from "../part/keys/revocation.ts";
import { blockIneffective } from "../part/shadows.ts";
import { judgeSharedFiles } from "../part/shared-files.ts";
import { judgePermission, placePermissions } from "../permission/judge.ts";
import { keepForPermissions, releasePermissions } from "../permission/release.ts";
import { WAS_FIRST, type Primitive } from "../primitive.ts";
import { installClaims } from "../service/install.ts";
import { settleFolders } from "./folders.ts";
import { judgePath, placePaths, resourceOf } from "./judge.ts";
import { layoutOf, nodeAt } from "./layout.ts";
import { placeStrays } from "./strays.ts";

export const pathPrimitive: Primitive<PathOperation, PathRecord> = {
  judge: judgeFiles,
  identify: ({ before, after }, hide) => [before, after].map((node) => (isPrivate(node) ? hide(node) : node)),
  overwritten: ({ before }, { sensitive }) => ({
    hadFile: before.type === "file",
    was: sensitive && before.type === "link" ? "a link" : describeNode(before),
  }),
  staying({ path, original, wrote }, { verdict }) {
    const stays = !original || (verdict === "giveBack" && satisfies(original, wrote));
    return stays && wrote.type !== "absent" ? { what: path, because: WAS_FIRST } : undefined;
  },
};

/** Paths and parts are judged together, since a file can pass from being owned whole to being edited, and back. */
function judgeFiles(draft: PlanDraft): void {
  const claims = [...draft.claimsOn("path"), ...installClaims(draft)];
  const layout = layoutOf(draft, claims);
  const placed = placePaths(draft, layout, claims);
  judgeArtifacts(draft, layout);
  const permissions = placePermissions(draft, layout);
  const strays = placeStrays(draft, layout, placed);
  releaseArtifacts(draft);
  const released = releasePaths(draft);
  for (const each of permissions) keepForPermissions(each, released.get(each.file));
  const { unedited, keys } = judgeSharedFiles(draft, layout, released);
  releasePermissions(draft, unedited);
  for (const each of [...placed, ...strays])
    draft.attempt([each.claim.origin.module], () => judgePath(draft, each, unedited.get(each.place)));
  settleFolders(draft);
  for (const each of permissions)
    draft.attempt([each.claim.origin.module], () => judgePermission(draft, each, released.get(each.file)));
  noteRevoked(draft, keys);
  blockIneffective(draft, keys);
}

/** Gives back each path that is no longer declared. Returns the steps by place. */
function releasePaths(draft: PlanDraft): Map<string, Step[]> {
  const released = new Map<string, Step[]>();
  for (const lapsed of draft.lapsed("path")) {
    const step = draft.attempt(lapsed.owners, () => releaseOf(draft, lapsed));
    if (step) released.set(lapsed.record.path, draft.letGo(lapsed, step));
  }
  return released;
}

function releaseOf(draft: PlanDraft, { record, stays }: Lapsed<PathRecord>): Omit<Step, "id" | "module"> {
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
  const note = whereabouts(original, abandonedPath(ledger.sequence + 1, path));
  draft.warn(`${path} is no longer declared, and is left as it is because ${why}${note}`);
  if (original.type !== "file") return { resource, verdict: "leave" };
  return { resource, verdict: "leave", backup: { shelf: "abandoned", path, bytes: original.bytes } };
}

function whereabouts(original: Node, backupPath: string): string {
  if (original.type === "file") return `; its original is in ${backupPath}`;
  return original.type === "link" ? `; its original was ${describeNode(original)}` : "";
}

function originalOf(draft: PlanDraft, { original }: PathRecord): Node | undefined {
  if (original?.type !== "file") return original;
  const bytes = draft.input.observation.original(original.fingerprint);
  const { mode, uid, gid } = original;
  return bytes === undefined ? undefined : { type: "file", bytes, mode, uid, gid };
}
