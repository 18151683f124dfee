import { nameIn } from "#model/address.ts";
import { describeNode } from "#model/node.ts";
import { childOf, overlaps, parentOf } from "#model/paths.ts";
import { altersMachine, operationsOf, placeOf, type PathOperation, type Step } from "#model/step.ts";
import type { PlanDraft } from "../draft.ts";
import { nodeAt } from "./layout.ts";

type PathStep = Step & { operation: PathOperation };

/** Finds the folders that steps need, and keeps folders with contents from being deleted. */
export function settleFolders(draft: PlanDraft): void {
  const pathSteps = draft.steps.filter((step): step is PathStep => step.operation?.type === "path");
  const byPlace = new Map(pathSteps.map((step) => [step.operation.path, step]));
  const needed = new Set<string>();
  const inUse = new Set<string>();
  // A home belongs to its account, so it is not among the folders that we remove when they are empty.
  const homes = operationsOf(draft.steps, "setting").flatMap(({ makesHome, after }) =>
    makesHome ? after : [],
  );
  for (const step of draft.steps) {
    const place = placeOf(step);
    if (place === undefined || !altersMachine(step) || byPlace.get(place)?.operation.after.type === "absent")
      continue;
    for (let folder = parentOf(place); folder !== "/"; folder = parentOf(folder)) {
      if (needed.has(`${step.module}:${folder}`) || homes.includes(folder)) break;
      needed.add(`${step.module}:${folder}`);
      inUse.add(folder);
      draft.attempt([step.module], () => needFolder(draft, step, folder, byPlace.get(folder)));
    }
  }

  // A folder that is emptied by the release of an artifact is removed after it.
  const leaving = operationsOf(draft.steps, "artifact").flatMap(({ path, after }) =>
    after.type === "absent" ? path : [],
  );
  for (const step of pathSteps) {
    const { path, before, after } = step.operation;
    if (before.type !== "directory" || after.type === "directory") continue;
    if (inUse.has(path) || !endsEmpty(draft, path, byPlace))
      keepFolder(draft, step, { isInUse: inUse.has(path) || leaving.some((tree) => overlaps(tree, path)) });
  }
}

function needFolder(draft: PlanDraft, step: Step, folder: string, change: PathStep | undefined): void {
  const there = nodeAt(draft.input.observation.disk, folder);
  if (there.type === "directory") return;
  const after = change?.operation.after ?? there;
  if (after.type !== "directory" && after.type !== "absent") {
    const message = `${placeOf(step)} needs ${folder} to be a folder, and it is ${describeNode(after)}`;
    draft.block(step.module, "NotAFolder", message);
  } else if (change && there.type !== "absent") step.with = [...(step.with ?? []), change.module];
  if (after.type === "absent" || change?.module !== step.module) draft.addFolder(step.module, folder);
}

function endsEmpty(draft: PlanDraft, folder: string, byPlace: ReadonlyMap<string, PathStep>): boolean {
  const { observation, ledger } = draft.input;
  return observation.disk.list(folder).every((name) => {
    const child = childOf(folder, name);
    const goes = byPlace.get(child)?.operation.after.type === "absent" || ledger.folders.has(child);
    const isFolder = observation.disk.outline(child).type === "directory";
    return isFolder ? goes && endsEmpty(draft, child, byPlace) : goes && !ledger.folders.has(child);
  });
}

function keepFolder(
  draft: PlanDraft,
  step: Step & { operation?: PathOperation },
  { isInUse }: { isInUse: boolean },
): void {
  const path = nameIn(step.id);
  if (step.verdict !== "giveBack") {
    draft.block(step.module, "NotEmpty", `${path} is a folder with contents, which Lightfoot never deletes`);
    return;
  }
  if (!isInUse) draft.warn(`${path} is no longer declared, and stays because it has contents`);
  if (step.operation?.after.type === "absent") draft.addFolder(step.module, path);
  step.verdict = "leave";
  delete step.operation;
}
