import type { Container, ContainerSettings, ContainerStep } from "../../../model/container.ts";
import type { Step } from "../../../model/step.ts";
import { mountsAfter } from "./adoption.ts";
import { clash, holdsOf, isPort, wantedByBoth, without, type Hold } from "./exclusive.ts";
import type { Draft } from "../draft.ts";

/** What one step makes a container let go of, and take. */
interface Move {
  step: Step;
  change?: ContainerStep;
  gives: Hold[];
  takes: Hold[];
}

/** Marks the containers that pass a port, an address, a volume or a device on, and ties the two modules together. */
export function settleMoves(draft: Draft): void {
  const { steps, input } = draft;
  const { containers = [], listening } = input.observation.live ?? {};
  const moves = steps.flatMap((step) => moveOf(step, containers) ?? []);
  if (moves.length === 0) return;
  blockRivalsOfOriginals(draft, moves, containers);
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

/** An original that a release starts again needs its ports and addresses, which another container may have by then. */
function blockRivalsOfOriginals(
  draft: Draft,
  moves: readonly Move[],
  containers: readonly Container[],
): void {
  const going = new Set(moves.map(({ change }) => change?.before?.id));
  const rivals = [
    ...moves.flatMap(({ step, change }) =>
      change?.spec ? { name: change.name, config: change.spec, modules: [step.module] } : [],
    ),
    ...containers.flatMap(({ id, name, config, running }) =>
      running && !going.has(id) ? { name, config, modules: [] } : [],
    ),
  ];
  for (const { step, change } of moves) {
    const original = containers.find(({ id }) => id === change?.original?.id);
    if (!change?.original?.running || original === undefined || original.running) continue;
    for (const { name, config, modules } of rivals) {
      const thing = wantedByBoth(original.config, config);
      if (thing === undefined) continue;
      const removal = change.before
        ? `docker stop ${change.name} && docker rm ${change.name} ${original.name}`
        : `docker rm ${original.name}`;
      const message = `container ${change.name} is no longer declared, so its original would return, and it needs ${thing}, as container ${name} does; give ${name} another, or to be rid of the original, run ${removal} and try again`;
      for (const module of [step.module, ...modules]) draft.block(module, "OriginalClashes", message);
    }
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
