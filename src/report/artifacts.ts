// Downloads and checkouts, as reports show them.
import { isCommit, type ArtifactOperation, type Content } from "#model/artifact.ts";
import type { Node } from "#model/node.ts";
import { storedOriginalPath } from "#model/paths.ts";
import type { PathOperation } from "#model/step.ts";
import { listed } from "#model/wording.ts";

const SHOWN_DIGITS = 12;

/** The operation as one on the path alone, for its mode and owner. */
export function asPathOperation({ path, before, after, node }: ArtifactOperation): PathOperation {
  const nodeOf = (side: ArtifactOperation["before"]): Node =>
    side.type === "version" && "mode" in node
      ? { ...node, mode: side.mode, uid: side.uid, gid: side.gid }
      : { type: "absent" };
  return { type: "path", path, before: nodeOf(before), after: nodeOf(after) };
}

export function artifactNotes(
  { before, after, ref, isOtherRef, shelves, leaving = [] }: ArtifactOperation,
  { sensitive, done }: { sensitive?: boolean; done?: boolean },
): string[] {
  if (after.type === "original") return ["what was there first comes back"];
  if (after.type !== "version") return [];
  const was = before.type === "found" ? [`was ${sensitive ? "something else" : before.what}`] : [];
  if (done && shelves !== undefined && leaving.length > 0) {
    const names = sensitive ? "" : `, with ${listed(leaving.map((path) => path.slice(1)))},`;
    was.push(`that${names} is now in ${storedOriginalPath(shelves)}`);
  }
  if (sensitive) return was;
  const next = digitsOf(after.content);
  const old = before.type === "version" ? digitsOf(before.content) : undefined;
  const digits = next === undefined ? [] : [old === undefined || old === next ? next : `${old} -> ${next}`];
  if (ref === undefined) return [["sha256", ...digits].join(" "), ...was];
  if (isOtherRef && old && next && old !== next) return [`${old} -> ${ref} ${next}`];
  const name = isCommit(ref) ? "commit" : ref;
  return [
    next === undefined ? `${name}, whose commit is not known yet` : `${name} ${digits.join("")}`,
    ...was,
  ];
}

function digitsOf({ digest }: Content): string | undefined {
  return digest?.slice(0, SHOWN_DIGITS);
}

export function artifactDiff(
  { from, drift = [], before, node, isUnfetched, leaving = [], localWork }: ArtifactOperation,
  hidden: string | undefined,
): string[] {
  const unless = isUnfetched && node.type === "directory" ? ", unless the new version has its own" : "";
  const how = node.type === "directory" ? "; list under keep what must stay" : "";
  const notice = (what: string): string[] =>
    leaving.length > 0 ? [`(${what} the path${unless}, and is stored until a release${how})`] : [];
  if (hidden) return [hidden, ...notice("what is there now leaves")];
  const isUncompared = isUnfetched && before.type === "found" && node.type === "directory";
  return [
    ...(from === undefined ? [] : [`(from ${from})`]),
    ...(isUncompared ? ["(apply fetches it, and adopts what is there if that is the same)"] : []),
    ...(localWork ? [`(.git: ${localWork})`] : []),
    ...notice("the following leaves"),
    ...leaving.map((path) => `-${path.slice(1)}`),
    ...drift.map(([path, how]) => `(${path === "" ? "" : `${path.slice(1)}: `}${how})`),
  ];
}
