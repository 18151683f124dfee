import { describePart } from "../formats/index.ts";
import { groupBy } from "../model/group-by.ts";
import type { Outcome } from "../model/outcome.ts";
import { altersMachine, type Step } from "../model/step.ts";

/** What one module does to one resource. The edits of one file are one change. */
export interface Change {
  module: string;
  resource: string;
  action: "create" | "update" | "delete";
  keys?: string[];
  done: boolean;
  steps: Step[];
}

export function changesOf({ steps }: Pick<Outcome, "steps">): Change[] {
  const altering = steps.filter(altersMachine);
  return [
    ...groupBy(altering, ({ module, resource, done }) => `${module} ${done} ${resource}`).values(),
  ].flatMap((own) => {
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
}

function keysOf({ operation }: Step): string[] {
  if (operation?.type === "part") return [describePart(operation.format, operation.part)];
  return operation?.type === "container" ? operation.fields : [];
}

function actionOf({ operation, verdict }: Step): Change["action"] {
  switch (operation?.type) {
    case "path":
      return operation.before.type === "absent"
        ? "create"
        : operation.after.type === "absent"
          ? "delete"
          : "update";
    case "part":
      return operation.access ? "create" : operation.removesFile ? "delete" : "update";
    case "container":
      if (operation.step.spec === undefined) return operation.step.original ? "update" : "delete";
      return verdict === "create" || (verdict === "drift" && !operation.step.before) ? "create" : "update";
    default:
      return "update";
  }
}
