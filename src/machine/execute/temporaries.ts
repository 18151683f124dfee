import { privateFolderIn } from "../primitives/path/driver/new-folders.ts";
import { stagingFolderOf } from "../primitives/path/driver/staging.ts";
import { stepsOfGroups } from "../../model/intent.ts";
import { ancestorsOf, parentOf } from "../../model/paths.ts";
import { placeOf } from "../../model/step.ts";
import { BOOT_LINK_FOLDER, UNIT_FOLDER } from "../primitives/service/units/files.ts";
import { removeTree, syncFolders } from "../store/private-files.ts";
import { candidatePath } from "./candidates.ts";
import type { Run } from "./run.ts";

/** Removes the temporary files of a run that was killed. */
export async function sweepTemporaries(run: Run): Promise<void> {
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
