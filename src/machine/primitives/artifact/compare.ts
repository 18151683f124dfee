// How what is at an artifact's path differs from a version.
import { isTree, type Listing, type Sharing, type Version } from "#model/artifact.ts";
import { repositoryDrift } from "./repository.ts";
import {
  carriedOver,
  GIT_FOLDER,
  hasOwner,
  NOTHING,
  sortExtras,
  surveyTree,
  type TreeView,
} from "./survey.ts";

export interface Comparison {
  drift: [path: string, how: string][];
  /** What goes on into the next version. */
  carried: string[];
  /** Those of them that no document accounts for. */
  strays: string[];
}

export const ACCESS_DRIFT = "mode or owner changed";

/** With no version, the path should hold nothing but a folder of extras. */
export function compareWith(
  tree: TreeView,
  version: (Version & { adopted?: boolean }) | undefined,
  listing: Listing | undefined,
  sharing: Sharing,
): Comparison {
  const top = tree.stat("");
  const only = (how?: string): Comparison => ({ drift: how ? [["", how]] : [], carried: [], strays: [] });
  if (top === undefined) return only(version && "removed");
  const access = version && (top.mode !== version.mode || !hasOwner(top, version)) ? ACCESS_DRIFT : undefined;
  if (version && !isTree(version.content))
    return only(top.type === "file" && tree.digest("") === version.content.digest ? access : "changed");
  if (top.type !== "directory") return only("changed");

  const survey = surveyTree(tree, listing ?? NOTHING, sharing, version);
  const { known, strays } = sortExtras(tree, survey.extras, sharing);
  const drift = [...only(access).drift, ...survey.drift];
  const repository = version && repositoryDrift(tree, version.content, version);
  if (repository) drift.push([GIT_FOLDER, repository]);
  if (!sharing.exclusive) return { drift, carried: survey.extras, strays };
  const added = strays.map((path): [string, string] => [path, "added"]);
  return { drift: [...drift, ...added], carried: known, strays: [] };
}

/** The extras that are in the way of a version's own paths. */
export function clashesWith(
  tree: TreeView,
  carried: readonly string[],
  sharing: Sharing,
  next: Listing,
): Comparison["drift"] {
  const { clashes } = carriedOver(tree, carried, sharing, (path) => next.get(path)?.type);
  return clashes.map((path) => [path, "added, where the new version has its own"]);
}

/** What of a found folder is not at the path afterwards. Until the next version has been fetched, that is all but what is kept. */
export function leavingOfFound(tree: TreeView, sharing: Sharing, next: Listing = NOTHING): string[] {
  if (tree.stat("")?.type !== "directory") return [];
  const inside = (folder: string): string[] => tree.list(folder).map((name) => `${folder}/${name}`);
  const visit = (path: string): string[] => {
    const [isFolder, type] = [tree.stat(path)?.type === "directory", next.get(path)?.type];
    if (!isFolder) return type === undefined || type === "directory" ? [path] : [];
    return type === "directory" ? inside(path).flatMap(visit) : [`${path}/`];
  };
  return sortExtras(tree, inside(""), { ...sharing, written: [] })
    .strays.flatMap(visit)
    .toSorted();
}

/** Of what was found, only the paths that documents name stay. The rest is the original. */
export function keptOfFound(tree: TreeView, sharing: Sharing): string[] {
  if (tree.stat("")?.type !== "directory") return [];
  const extras = tree.list("").map((name) => `/${name}`);
  return sortExtras(tree, extras, { ...sharing, written: [] }).known;
}
