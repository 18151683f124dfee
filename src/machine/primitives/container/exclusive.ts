// What only one container or service can hold at a time, and so must be let go of before it is taken.
import type { ContainerSettings } from "../../../model/container.ts";
import type { Action } from "../../../model/intent.ts";

export interface Hold {
  /** Two holds of the same thing clash. A port is `port 80/tcp`, and the machine's whole network is `port *`. */
  thing: string;
  /** The address that a port is published on. */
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

/** Nothing tells which ports a service will open or close, so any that is disturbed may be the other party. */
export function mayMovePorts({ consumer, verb, skipped }: Action): boolean {
  return (consumer.type === "unit" || consumer.type === "commands") && verb !== "watch" && !skipped;
}

/** Whether the action's container must stop before any other of the actions is taken. */
export function makesWay({ container, skipped }: Action, actions: readonly Action[]): boolean {
  if (container?.before === undefined || skipped) return false;
  const goes = container.spec === undefined && container.original === undefined;
  return goes || container.handsOver === true || (container.freesPort === true && actions.some(mayMovePorts));
}
