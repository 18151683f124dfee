import { hasEndedWrites, progressOn, stepsOfGroups } from "#model/intent.ts";
import { satisfies } from "#model/node.ts";
import { abandonedPath, ancestorsOf, parentOf } from "#model/paths.ts";
import { operationsOf, pathId, placeOf } from "#model/step.ts";
import { counted } from "#model/wording.ts";
import { removeTree, syncFolders, writePrivate } from "../../../store/private-files.ts";
import { forEachPass, type Driver } from "../../driver/driver.ts";
import type { Pass } from "../../driver/pass.ts";
import type { Run } from "../../driver/run.ts";
import { invertSteps } from "../../inverse.ts";
import { BOOT_LINK_FOLDER } from "../../service/units/files.ts";
import { UNIT_FOLDER } from "../../service/units/names.ts";
import { repairsMount } from "../mounted-paths.ts";
import { candidatePath, validateFiles } from "./candidates.ts";
import { readNode } from "./disk.ts";
import { privateFolderIn } from "./new-folders.ts";
import { stagingFolderOf } from "./staging.ts";
import { changesOf, tornPaths, writeChanges } from "./writes.ts";

export const paths: Driver = {
  apply: {
    recover: (_, run) => sweepTemporaries(run),
    check: forEachPass(validateFiles),
    async write(passes, run) {
      const changes = passes.flatMap(changesOf);
      if (changes.length > 0) run.listener.progress(`Writing ${counted(changes.length, "path")}`);
      for (const { pass, path } of await writeChanges(run, changes))
        if (pass.undoing) await saveDoubtful(pass, path);
    },
  },
  look({ run, stage, group }) {
    const torn = tornPaths(run);
    const wasWritten = hasEndedWrites(run.events, stage, group);
    run.host.files.refresh();
    const taken = operationsOf(group.steps, "path").filter(({ path, before, after }) => {
      const node = readNode(run.host.files, path);
      // What someone has changed since we wrote it is ours, and has drifted.
      return !satisfies(node, before) && (wasWritten || torn.has(path) || satisfies(node, after));
    });
    return Promise.resolve({ taken: taken.map(({ path }) => pathId(path)) });
  },
  invert({ steps, actions }, { events }) {
    const stopped = actions.filter(({ target }) => {
      const { begun, done } = progressOn(events, target, { undoing: false });
      return begun || done;
    });
    const undone = steps.filter((step) => !stopped.some((action) => repairsMount(step, action)));
    return {
      steps: invertSteps(undone, (each) =>
        each.type === "path"
          ? { type: "path", path: each.path, before: each.after, after: each.before }
          : undefined,
      ),
    };
  },
};

/** We may have overwritten a found file before someone changed it, and the ledger will not know its original. */
async function saveDoubtful({ run, stage, group }: Pass, path: string): Promise<void> {
  const operation = group.steps.find(
    ({ id, verdict }) => id === pathId(path) && verdict === "found",
  )?.operation;
  if (
    operation?.type !== "path" ||
    operation.before.type !== "file" ||
    hasEndedWrites(run.events, stage, group)
  )
    return;
  const copy = abandonedPath(run.intent.sequence, path);
  await writePrivate(run.host.files, new Map([[copy, operation.before.bytes]]));
  run.warnings.push({
    message: `someone changed ${path} while it was being taken; what it held before is in ${copy}`,
  });
}

/** Removes the temporary files of a run that was killed. */
async function sweepTemporaries(run: Run): Promise<void> {
  const { files } = run.host;
  const { sequence, stages } = run.intent;
  const steps = stepsOfGroups(stages.flat());
  const interims = run.events.flatMap((event) => (event.event === "interim" ? event.path : []));
  const reboots = run.events.some((event) => event.event === "acting" && event.boot !== undefined);
  const resumers = reboots ? [UNIT_FOLDER, BOOT_LINK_FOLDER] : [];
  const written = [...steps.flatMap((step) => placeOf(step) ?? []), ...interims];
  const parents = new Set([...written.map(parentOf), ...resumers.map((folder) => files.follow(folder))]);
  // A new folder is staged in the nearest one above it that was there.
  const folders = new Set([...parents].flatMap((folder) => [folder, ...ancestorsOf(folder), "/"]));
  const validated = steps.flatMap(({ operation }) =>
    operation && "validate" in operation ? operation.path : [],
  );
  const temporaries = [
    ...[...folders].flatMap((folder) => [stagingFolderOf(folder, sequence), privateFolderIn(folder)]),
    ...validated.map((path) => candidatePath(path, sequence)),
  ];
  const left = temporaries.filter((path) => files.stat(path));
  for (const path of left) removeTree(files, path);
  await syncFolders(files, folders);
}
