import { randomUUID } from "node:crypto";
import type { Container, ContainerSpec, ContainerStep } from "../../src/model/container.ts";
import { formerOf } from "../../src/machine/primitives/container/adoption.ts";
import type { Host } from "../lab/support/lab.ts";
import type * as scenarios from "./on-host.ts";

type Scenarios = typeof scenarios;

/** Runs until it is told to stop, and then stops at once, as a bare `sleep` would not as PID 1. */
export const IDLE = ["sh", "-c", "trap 'exit 0' TERM; sleep 1000 & wait"];

/** Calls a function of on-host.ts on a lab host. */
export function onHost<Name extends keyof Scenarios>(
  host: Host,
  name: Name,
  ...args: Parameters<Scenarios[Name]>
) {
  return host.evaluate<Awaited<ReturnType<Scenarios[Name]>>>(`
    import { ${name} } from "./test/containers/on-host.ts";
    export default await ${name}(...${JSON.stringify(args)});`);
}

export async function inspect(host: Host, name: string): Promise<Container> {
  const [container] = await onHost(host, "containers", [name]);
  if (!container) throw new Error(`There is no container ${name}.`);
  return container;
}

export function stepFor(spec: ContainerSpec, before?: Container, keepBefore = false): ContainerStep {
  const environment = spec.environment ?? {};
  return {
    name: spec.name,
    token: randomUUID(),
    spec,
    environment,
    before: before && formerOf(before),
    keepBefore,
  };
}
