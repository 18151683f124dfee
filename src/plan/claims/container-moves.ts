import type { Container, ContainerSettings, ContainerStep } from "../../model/container.ts";
import type { Step } from "../../model/step.ts";
import { mountsAfter } from "../containers/adoption.ts";
import { clash, holdsOf, isPort, without, type Hold } from "../containers/exclusive.ts";
import type { Draft } from "./draft.ts";

/** What one step makes a container let go of, and take. */
interface Move {
  step: Step;
  change?: ContainerStep;
  gives: Hold[];
  takes: Hold[];
}

/** Marks the containers that pass a port, an address, a volume or a device on, and ties the two modules together. */
export function settleMoves({ steps, input }: Draft): void {
  const { containers = [], listening } = input.observation.live ?? {};
  const moves = steps.flatMap((step) => moveOf(step, containers) ?? []);
  if (moves.length === 0) return;
  const held = containers.flatMap(({ running, config }) => (running ? holdsOf(config) : []));
  const published = new Set(held.map(({ thing }) => thing));
  const ofServices = [...(listening ?? [])]
    .map((port) => ({ thing: `port ${port}` }))
    .filter(({ thing }) => !published.has(thing));
  for (const { step, change, gives, takes } of moves) {
    if (change === undefined) continue;
    const takers = moves.filter((other) => other.step.id !== step.id && clash(gives, other.takes));
    for (const { step: other } of takers) {
      change.handsOver = true;
      step.with = [...(step.with ?? []), other.module];
      other.with = [...(other.with ?? []), step.module];
    }
    const taken = takers.flatMap((other) => other.takes);
    if (without(gives, taken).some(isPort)) change.freesPort = true;
    const named = takes.filter(({ address }) => address !== undefined);
    if (clash(named, ofServices)) change.awaitsPort = true;
  }
}

function moveOf(step: Step, containers: readonly Container[]): Move | undefined {
  const { operation } = step;
  const withId = (id: string | undefined): Container | undefined => containers.find((each) => each.id === id);
  if (operation?.type === "run") {
    const started = containers.find(({ name }) => operation.target === `container:${name}`);
    return started && { step, gives: [], takes: holdsOf(started.config) };
  }
  if (operation?.type !== "container") return undefined;
  const { spec, before, original } = operation.step;
  const next: Partial<ContainerSettings> | undefined = spec
    ? { ...spec, volumes: mountsAfter(spec, before?.volumes ?? []) }
    : withId(original?.id)?.config;
  const [old, wanted] = [holdsOf(before?.running ? withId(before.id)?.config : undefined), holdsOf(next)];
  return { step, change: operation.step, gives: without(old, wanted), takes: without(wanted, old) };
}
