// A checkout's own repository. Its files are read, since git would run its hooks.
import type { Content } from "#model/artifact.ts";
import { GIT_FOLDER, type TreeView } from "./survey.ts";

const BRANCHES = "refs/heads/";

/** How it differs from the one that we made. One that we adopted may have branches, if they have been pushed. */
export function repositoryDrift(
  tree: TreeView,
  content: Content,
  { adopted }: { adopted?: boolean },
): string | undefined {
  if (content.type !== "checkout") return undefined;
  if (tree.stat(GIT_FOLDER)?.type !== "directory") return "removed";
  const refs = refsIn(tree, BRANCHES);
  const head = textAt(tree, "HEAD");
  if ((refs.get(head.replace(/^ref: /, "")) ?? head) !== content.digest)
    return "another commit is checked out";
  if (adopted) return localWorkIn(tree, content.digest);
  return refs.size > 0 || hasStash(tree) ? "it has a local branch or a stash" : undefined;
}

/** What a clone that someone else made has, and a new one would lack. The commit is known to be in the repository. */
export function localWorkIn(tree: TreeView, commit: string | undefined): string | undefined {
  if (tree.stat(GIT_FOLDER)?.type !== "directory") return undefined;
  // The logs have where each remote branch was before, so a branch that is only behind counts as pushed.
  const logged = filesUnder(tree, "logs/refs/remotes").flatMap(
    (name) => textAt(tree, name).match(/\b[0-9a-f]{40,64}\b/g) ?? [],
  );
  const pushed = new Set([commit, ...refsIn(tree, "refs/remotes/").values(), ...logged]);
  const remotes = new Set(
    Array.from(textAt(tree, "config").matchAll(/^\s*\[remote "(.*)"\]/gm), ([, name]) => name),
  );
  const work = [
    ...[...refsIn(tree, BRANCHES)]
      .filter(([, id]) => !pushed.has(id))
      .map(([name]) => `the unpushed branch ${name.slice(BRANCHES.length)}`),
    ...(hasStash(tree) ? ["a stash"] : []),
    ...[...remotes]
      .filter((name) => remotes.size > 1 && name !== "origin")
      .map((name) => `the remote ${name}`),
    ...namesIn(tree, "hooks")
      .filter((name) => !name.endsWith(".sample"))
      .map((name) => `the hook ${name}`),
    ...namesIn(tree, "worktrees").map((name) => `the worktree ${name}`),
  ];
  return work.length > 0 ? `it has ${work.join(", ")}` : undefined;
}

function hasStash(tree: TreeView): boolean {
  return textAt(tree, "refs/stash") !== "" || refsIn(tree, "refs/stash").size > 0;
}

/** The ids by name. A ref's own file wins over its line in `packed-refs`. */
function refsIn(tree: TreeView, prefix: string): Map<string, string> {
  const packed = Array.from(
    textAt(tree, "packed-refs").matchAll(/^(\w+) (\S+)$/gm),
    ([, id = "", name = ""]) => [name, id] as const,
  );
  const loose = filesUnder(tree, prefix.replace(/\/$/, "")).map(
    (name) => [name, textAt(tree, name)] as const,
  );
  return new Map([...packed.filter(([name]) => name.startsWith(prefix)), ...loose]);
}

function filesUnder(tree: TreeView, folder: string): string[] {
  return namesIn(tree, folder)
    .map((name) => `${folder}/${name}`)
    .flatMap((name) => (isFolder(tree, name) ? filesUnder(tree, name) : name));
}

function namesIn(tree: TreeView, folder: string): string[] {
  return isFolder(tree, folder) ? tree.list(`${GIT_FOLDER}/${folder}`).toSorted() : [];
}

function isFolder(tree: TreeView, name: string): boolean {
  return tree.stat(`${GIT_FOLDER}/${name}`)?.type === "directory";
}

function textAt(tree: TreeView, name: string): string {
  return tree.bytes(`${GIT_FOLDER}/${name}`)?.trim() ?? "";
}
