import { COMMAND_TIMEOUT_MS, demand } from "../../../host/demand.ts";
import { readNode } from "./disk.ts";
import { makeFolders } from "./new-folders.ts";
import type { Argv } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { satisfies, type FileNode } from "#model/node.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { operationsOf } from "#model/step.ts";
import { removeTree, syncFolders } from "../../../store/private-files.ts";
import type { Pass } from "../../driver/pass.ts";
import type { Run } from "../../driver/run.ts";
import { changesOf, writeChanges } from "./writes.ts";

const MAX_NAME_TAIL = 200;

/** Beside the file and with its ending, so that relative includes and a reader that goes by the name both work. */
export function candidatePath(path: string, sequence: number): string {
  return childOf(parentOf(path), `.lightfoot-${sequence}.${nameOf(path).slice(-MAX_NAME_TAIL)}`);
}

/** Runs the validators on a copy, and throws if one refuses it. */
export async function validateCandidate(
  run: Run,
  path: string,
  node: FileNode,
  validators: readonly Argv[],
): Promise<void> {
  const { files, commands } = run.host;
  const candidate = candidatePath(path, run.intent.sequence);
  run.listener.progress(`Validating ${path}`);
  makeFolders(files, parentOf(path), node.uid);
  removeTree(files, candidate);
  try {
    files.create(candidate, node.bytes, node);
    const made = files.stat(candidate);
    for (const validator of validators) {
      const argv = validator.map((word) => word.replaceAll("{}", () => files.root + files.place(candidate)));
      await demand(
        commands,
        argv,
        COMMAND_TIMEOUT_MS,
        "ValidateFailed",
        `the validate command of ${path}`,
      ).catch((error: unknown) => {
        // A user who can write the folder may have had it read another file, and its output may quote that.
        const now = files.stat(candidate);
        if (now?.type === "file" && now.changedMs === made?.changedMs) throw error;
        throw new Failure(
          "UnsafeLink",
          `the validate command of ${path} failed, and the copy that it was given was changed meanwhile`,
        );
      });
    }
  } finally {
    removeTree(files, candidate);
    // It may hold a secret, and must not come back after a loss of power.
    await syncFolders(files, [parentOf(path)]);
  }
}

/** Validates the whole files of a group before any of its files is replaced. */
export async function validateFiles(pass: Pass): Promise<void> {
  const { run, steps } = pass;
  const operations = operationsOf(steps, "path");
  const checked = operations.filter(({ validate }) => validate?.length);
  if (checked.length === 0 && !operationsOf(steps, "part").some(({ validate }) => validate)) return;
  // A candidate may name a new file, such as a certificate, and a new file replaces nothing.
  const unchecked = new Set(operations.filter(({ validate }) => !validate?.length).map(({ path }) => path));
  await writeChanges(
    run,
    changesOf(pass).filter(({ path, from }) => from.type === "absent" && unchecked.has(path)),
  );
  for (const { path, after, validate = [] } of checked) {
    if (!pass.isLive || after.type !== "file" || satisfies(readNode(run.host.files, path), after)) continue;
    try {
      await validateCandidate(run, path, after, validate);
    } catch (error) {
      pass.fail(error, path);
    }
  }
}
