import type { Unhealthy } from "#model/serving.ts";
import type { PlanInput } from "../../primitives/input.ts";
import { troubleOfContainer, troubleOfUnit } from "../../primitives/service/trouble.ts";
import { nameOfTarget } from "../../primitives/step-names.ts";
import type { Reader } from "./readers.ts";

/** The declared services and containers that run, and that systemd or Docker says do not serve. */
export function unhealthyAmong(
  readers: readonly Reader[],
  { ledger, observation: { live } }: PlanInput,
): Unhealthy[] {
  return readers.flatMap(({ target, consumer: { type, name, modules }, unit }) => {
    const container = type === "container" ? live?.containers.find((each) => each.name === name) : undefined;
    const trouble = container
      ? troubleOfContainer(container)
      : unit && troubleOfUnit(unit, ledger.consumers.get(target));
    return trouble && modules.length > 0
      ? { target, modules, message: `${nameOfTarget({ target })} ${trouble}` }
      : [];
  });
}
