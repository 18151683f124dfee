// Names for sentences. They never hold a value.
import { hasType, MACHINE, nameIn } from "#model/address.ts";
import type { Disruption } from "#model/disruption.ts";
import { describeSetting, spelledOut } from "#model/setting.ts";
import type { Step } from "#model/step.ts";
import { PRIMITIVES } from "./index.ts";

export function nameOfStep(step: Step): string {
  const { operation, resource } = step;
  const described = operation && PRIMITIVES[operation.type].describe?.(operation, step);
  return described ?? (hasType(resource, "container") ? spelledOut(resource) : nameIn(resource));
}

export function nameOfTarget({ target }: Pick<Disruption, "target">): string {
  if (target === MACHINE) return "the machine";
  if (hasType(target, "access")) return `the access that ${nameIn(target)} gives`;
  if (hasType(target, "command")) return describeSetting({ type: "command", name: nameIn(target) });
  return hasType(target, "container") ? spelledOut(target) : nameIn(target);
}
