import { describePart } from "../formats/index.ts";
import { groupBy } from "../model/group-by.ts";
import type { Outcome } from "../model/outcome.ts";
import { altersMachine, type Step } from "../model/step.ts";
import type { PackageChange } from "../model/system.ts";
import { actionOfSetting, besidePackages } from "./settings.ts";

/** What one module does to one resource. The edits of one file are one change. */
export interface Change {
  module: string;
  resource: string;
  action: "create" | "update" | "delete";
  keys?: string[];
  /** On the last of a module's packages: what else the package manager changes for them. */
  also?: PackageChange[];
  /** In its place: why the manager cannot tell. */
  unresolved?: string;
  done: boolean;
  steps: Step[];
}

export function changesOf({ steps }: Pick<Outcome, "steps">): Change[] {
  const altering = steps.filter(altersMachine);
  const changes = [
    ...groupBy(altering, ({ module, resource, done }) => `${module} ${done} ${resource}`).values(),
  ].flatMap((own): Change[] | Change => {
    const [first] = own;
    if (first === undefined) return [];
    const keys = [...new Set(own.flatMap(keysOf))];
    const { module, resource, done = false } = first;
    return {
      module,
      resource,
      action: actionOf(first),
      keys: keys.length > 0 ? keys : undefined,
      done,
      steps: own,
    };
  });
  const packages = changes.filter(({ resource }) => resource.startsWith("package:"));
  for (const own of groupBy(packages, ({ module, done }) => `${module} ${done}`).values()) {
    const last = own.at(-1);
    const ownSteps = own.flatMap((change) => change.steps);
    if (last) Object.assign(last, besidePackages(ownSteps, last.done));
  }
  return changes;
}

export function keysOf({ operation }: Step): string[] {
  if (operation?.type === "part") return [describePart(operation.format, operation.part)];
  if (operation?.type === "setting") return [operation.setting.field ?? []].flat();
  return operation?.type === "container" ? operation.fields : [];
}

function actionOf({ operation, verdict }: Step): Change["action"] {
  switch (operation?.type) {
    case "path":
      if (operation.before.type === "absent") return "create";
      return operation.after.type === "absent" ? "delete" : "update";
    case "part":
      if (operation.access) return "create";
      return operation.removesFile ? "delete" : "update";
    case "container":
      if (operation.step.spec === undefined) return operation.step.original ? "update" : "delete";
      return verdict === "create" || (verdict === "drift" && !operation.step.before) ? "create" : "update";
    case "setting":
      return actionOfSetting(operation);
    default:
      return "update";
  }
}
