// What only one container or service can hold at a time, and so must be freed before another takes it.
import type { Container, ContainerSettings, ContainerStep } from "#model/container.ts";
import type { Action } from "#model/intent.ts";
import { containerId, type Step } from "#model/step.ts";
import type { PlanDraft } from "../draft.ts";
import { mountsAfter } from "./adoption.ts";

export interface Hold {
  /** Two holds of the same thing clash. A port is `port 80/tcp`, and the machine's whole network is `port *`. */
  thing: string;
  address?: string;
}

const EVERY_PORT = "port *";

export function holdsOf(settings: Partial<ContainerSettings> | undefined): Hold[] {
  const { ports = [], networks = [], volumes = [], devices = [], networkMode } = settings ?? {};
  const things = [
    ...(networkMode === "host" ? [EVERY_PORT] : []),
    ...networks.flatMap(({ name, ipv4, ipv6 }) =>
      [ipv4, ipv6].flatMap((address) => (address ? `address ${address} on ${name}` : [])),
    ),
    // Docker lets two containers write one volume, but two databases must not.
    ...volumes.flatMap(({ source, readOnly }) => (source && !readOnly ? `mount ${source}` : [])),
    ...devices.map(({ source }) => `device ${source}`),
  ];
  const published = ports.flatMap(({ hostIp: address, published: range, protocol }) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    const numbers = range === "" ? [] : Array.from({ length: last - first + 1 }, (_, at) => first + at);
    return numbers.map((port) => ({ thing: `port ${port}/${protocol}`, address }));
  });
  return [...things.map((thing) => ({ thing })), ...published];
}

export function without(holds: readonly Hold[], others: readonly Hold[]): Hold[] {
  const keys = new Set(others.map(({ thing, address }) => `${thing} ${address}`));
  return holds.filter(({ thing, address }) => !keys.has(`${thing} ${address}`));
}

export function isPort({ thing }: Hold): boolean {
  return thing.startsWith("port ");
}

export function clash(some: readonly Hold[], others: readonly Hold[]): boolean {
  const things = new Set(others.map(({ thing }) => thing));
  return some.some(
    (hold) =>
      things.has(hold.thing) ||
      (isPort(hold) && things.has(EVERY_PORT)) ||
      (hold.thing === EVERY_PORT && others.some(isPort)),
  );
}

/** A port or a fixed address that Docker would surely refuse to give to both containers. */
export function wantedByBoth(
  a: Partial<ContainerSettings>,
  b: Partial<ContainerSettings>,
): string | undefined {
  const [some = [], others = []] = [a, b].map(({ ports, networks }) =>
    // From a range, Docker picks a port that is free.
    holdsOf({ networks, ports: ports?.filter(({ published }) => !published.includes("-")) }),
  );
  return some.find((one) => others.some((other) => one.thing === other.thing && shareAddress(one, other)))
    ?.thing;
}

function shareAddress(a: Hold, b: Hold): boolean {
  return a.address === b.address || [a, b].some(({ address }) => !address || address === "0.0.0.0");
}

/** We cannot tell which ports a service will open or close, so any service that is disturbed may do either. */
export function mayMovePorts({ consumer, verb, skipped }: Action): boolean {
  return (consumer.type === "unit" || consumer.type === "commands") && verb !== "watch" && !skipped;
}

/** Whether the action's container must stop before any other of the actions is taken. */
export function makesWay({ container, skipped }: Action, actions: readonly Action[]): boolean {
  if (container?.before === undefined || skipped) return false;
  const goes = container.spec === undefined && container.original === undefined;
  return goes || container.handsOver === true || (container.freesPort === true && actions.some(mayMovePorts));
}

interface Move {
  step: Step;
  change?: ContainerStep;
  gives: Hold[];
  takes: Hold[];
}

/** Marks the containers that pass a port, an address, a volume or a device on, and ties the two modules together. */
export function settleMoves(draft: PlanDraft): void {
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
    for (const { step: other, change: taking } of takers) {
      change.handsOver = true;
      if (taking) taking.takesOver = true;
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
  draft: PlanDraft,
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
    const started = containers.find(({ name }) => operation.target === containerId(name));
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
