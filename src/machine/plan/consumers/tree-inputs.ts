// The inputs that a consumer has in the trees of artifacts: one for each read that reaches into one.
import { once } from "#model/once.ts";
import { ancestorsOf, isWithin } from "#model/paths.ts";
import { commandLineOf } from "../../primitives/service/units/command-line.ts";
import { settingOf, unitFilesOf } from "../../primitives/service/units/files.ts";
import { expandSpecifiers } from "../../primitives/service/units/specifiers.ts";
import { contentsAt, owns, partRead, type Artifacts, type Tree } from "./artifacts.ts";
import type { Input, Reading, SourcedRead } from "./inputs.ts";
import type { Reader } from "./readers.ts";
import { ABSENT_INPUT } from "./values.ts";

/**
 * A declared unit uses what its `ExecStart` names. A program in a tree may load any of it, unless the service's own
 * `reads` say which part.
 */
export function readsOfUnit({ consumer, isDeclared }: Reader, artifacts: Artifacts): SourcedRead[] {
  const { disk, trees, files } = artifacts;
  if (consumer.type !== "unit" || !isDeclared || trees.length + files.size === 0) return [];
  const told = consumer.reads.map(({ path }) => artifacts.reach(path));
  const words = commandLineOf(disk, consumer.name).match(/\/[^\s=,;:'"`<>|&()]+/g) ?? [];
  return [...new Set(words.map((word) => word.replace(/\/+$/, "")))].flatMap((path): SourcedRead | [] => {
    const reached = artifacts.reach(path);
    // A log or a socket that it is told to make in the tree is nothing that it loads.
    const tree = trees.find((each) => owns(each, reached) || isBehindLink(each, reached));
    if ((!tree && !files.has(reached)) || told.some((each) => isWithin(reached, each))) return [];
    const isWhole = tree && !told.some((each) => isWithin(each, tree.place));
    return { path: isWhole ? tree.place : path, onChange: "restart", source: "unit" };
  });
}

function isBehindLink({ place, listing }: Tree, reached: string): boolean {
  const folders = isWithin(reached, place) ? [...ancestorsOf(reached.slice(place.length) || "/")] : [];
  return folders.some((folder) => listing?.get(folder)?.type === "link");
}

/** By id. Where two have the same, the earlier read counts. */
export function treeInputs(
  reader: Reader,
  { artifacts, fingerprint }: Reading,
  reads: readonly SourcedRead[],
): [string, Input][] {
  if (artifacts.trees.length === 0) return [];
  const folder = workingFolderOf(reader, artifacts);
  const working: SourcedRead[] =
    folder === undefined ? [] : [{ path: folder, onChange: "restart", source: "unit" }];
  const reaching = [...reads, ...working].map((read) => ({ read, reached: artifacts.reach(read.path) }));
  return artifacts.trees.flatMap((tree) => {
    const parts = reaching.flatMap(({ read, reached }) => {
      const part = partRead(tree, read, reached);
      const isWorking = working.includes(read);
      // It holds on to the folder itself, which is deleted with the old version, whatever has changed.
      const isHeld = (isWorking || read.mounted === true) && owns(tree, reached);
      return part === undefined || (isWorking && !isHeld) ? [] : { read, part, isHeld, isWorking };
    });
    return parts.map(({ read, part, isHeld, isWorking }): [string, Input] => {
      // A longer path says for itself what a change there needs.
      const without = parts.flatMap((other) =>
        other.read.source === read.source &&
        !other.isWorking &&
        !other.read.names &&
        other.part !== part &&
        isWithin(other.part, part)
          ? other.part
          : [],
      );
      const contents = (): unknown => (isHeld ? [tree.key, tree.installed] : contentsAt(tree, part, without));
      const isRestarted = isHeld && (read.onChange === "reload" || read.onChange === "none");
      const input: Input = {
        paths: [read.path],
        places: [tree.place],
        label: part === "" ? tree.place : read.path,
        reaction: isRestarted ? "restart" : read.onChange,
        source: read.source,
        covers: (place) => owns(tree, place) && (isHeld || isWithin(place, tree.place + part)),
        fingerprint: once(() => {
          const found = contents();
          return found === undefined ? ABSENT_INPUT : fingerprint.value(found);
        }),
      };
      return [`${isWorking ? "folder" : "tree"}:${tree.place}:${read.path}`, input];
    });
  });
}

function workingFolderOf({ consumer, isDeclared }: Reader, { disk }: Artifacts): string | undefined {
  if (consumer.type !== "unit" || !isDeclared) return undefined;
  const folder = settingOf(unitFilesOf(disk, consumer.name).sections, "Service", "WorkingDirectory").at(-1);
  const path = folder && expandSpecifiers(folder, consumer.name).replace(/^-|\/+$/g, "");
  return path?.startsWith("/") ? path : undefined;
}
