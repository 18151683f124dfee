import { describePart } from "../../formats/index.ts";
import type { Disruption } from "../../model/disruption.ts";
import { describeSetting } from "../../model/setting.ts";
import type { Step } from "../../model/step.ts";

/** The resource without its type: a path, a service's name or a container's. */
export function subjectOf({ resource }: Pick<Step, "resource">): string {
  return resource.slice(resource.indexOf(":") + 1);
}

/** For a sentence. It never holds a value. */
export function nameOfStep(step: Step): string {
  const { operation, resource } = step;
  if (operation?.type === "part")
    return `${operation.name ?? describePart(operation.format, operation.part)} in ${subjectOf(step)}`;
  if (operation?.type === "setting") return describeSetting(operation.setting, step.sensitive);
  return resource.startsWith("container:") ? `container ${subjectOf(step)}` : subjectOf(step);
}

/** For a sentence. */
export function nameOfTarget({ target }: Pick<Disruption, "target">): string {
  if (target === "machine") return "the machine";
  if (target.startsWith("access:")) return `the access that ${subjectOf({ resource: target })} gives`;
  if (target.startsWith("command:"))
    return describeSetting({ type: "command", name: subjectOf({ resource: target }) });
  return target.startsWith("container:") ? target.replace(":", " ") : subjectOf({ resource: target });
}
