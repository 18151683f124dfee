// Which known programs a plan concerns, and what they add to an action.
import { catalogOf, withFolders, type Instance } from "#config/programs/index.ts";
import { capturedBy } from "#config/programs/patterns.ts";
import { covers, usesUsualFiles, type Program, type ProgramRead } from "#config/programs/program.ts";
import { bytesAt, followed, typeAt, type Disk } from "#model/disk.ts";
import type { Disruption } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import { isWithin } from "#model/paths.ts";
import type { Unit } from "#model/unit.ts";
import { instanceOfUnit, type PlanInput } from "../../primitives/input.ts";
import { commandLineOf } from "../../primitives/service/units/command-line.ts";
import { unitFilesOf } from "../../primitives/service/units/files.ts";
import type { Reader } from "./readers.ts";

type Known = Pick<PlanInput, "revision" | "observation">;

/**
 * The known programs that may read the places. A stopped program counts only if one of its own paths is
 * written, so that the file is validated. If systemd cannot be asked, that rule holds for every program.
 * `supervised` are the names of services that are not systemd's.
 */
export function programsConcerned(
  { revision, observation: { live, disk } }: Known,
  places: ReadonlySet<string>,
  after: Disk,
  supervised: ReadonlySet<string>,
): Instance[] {
  if (places.size === 0) return [];
  const catalog = catalogOf(revision);
  const touched = withFolders(places);
  const isTouched = (read: ProgramRead): boolean =>
    !read.shared &&
    [read.path, followed(after, read.path)].some(
      (path) => touched.has(path) && (!read.names || [...places].some((place) => covers(read, place, path))),
    );
  // Such a path may be read by another copy of the program, as in a container.
  const isReadElsewhere = ({ path, shared }: ProgramRead): boolean =>
    !shared &&
    revision.consumers.some(
      ({ type, reads }) =>
        (type === "container" || type === "commands") &&
        reads.some((read) => isWithin(read.path, path) || isWithin(path, read.path)),
    );
  const canAsk = live !== undefined && !live.systemdTrouble;
  const running = [...(canAsk ? live.units : [])].flatMap(([unit, state]) => {
    const program = instanceOfUnit(state) === undefined ? undefined : catalog.programOf(unit);
    return program ? { unit, program } : [];
  });
  const isServed = ({ program: { name, reads } }: Instance): boolean =>
    running.some(
      ({ program }) =>
        program.name === name &&
        reads.filter(isTouched).every(({ path }) => program.reads.some((read) => read.path === path)),
    );
  const idle = catalog.instances(touched).filter((instance) => {
    const { unit, program } = instance;
    if (!program.reads.some(isTouched) || (canAsk && program.reads.some(isReadElsewhere))) return false;
    if (unit === undefined) return live !== undefined;
    return !live?.systemdTrouble?.absent && !isServed(instance) && !(canAsk && unit.endsWith(".socket"));
  });
  // Distributions have several names for one unit, and only one of them is this machine's.
  const chosen = [
    ...groupBy(idle, ({ program }) => program.name + program.reads.find(isTouched)?.path).values(),
  ].flatMap(
    (alike) =>
      alike.find(({ unit }) => revision.consumers.some(({ name }) => name === unit)) ??
      alike.find(({ unit }) => unit && unitFilesOf(disk, unit).fragment) ??
      alike.slice(0, 1),
  );
  const elsewhere = new Set([...supervised].map((name) => catalog.programOf(name)?.name ?? name));
  return [...running, ...chosen].filter(
    ({ program }) => !elsewhere.has(program.name) && isInstalled(program, disk),
  );
}

/** The program behind a unit. A unit that only shares its name has none of its files, or is pointed at others. */
export function programBehind(
  { revision, observation: { disk } }: Known,
  name: string,
  unit: Unit | undefined,
  after: Disk,
): Program | undefined {
  const catalog = catalogOf(revision);
  const program = [name, ...(unit?.aliases ?? [])].map((each) => catalog.programOf(each)).find(Boolean);
  if (program === undefined || !isInstalled(program, disk)) return undefined;
  const hasFiles = program.reads.some(
    ({ path, shared }) =>
      !shared && [disk, after].some((each) => typeAt(each, followed(each, path)) !== "absent"),
  );
  const isUsual = !unit || usesUsualFiles(program, [commandLineOf(disk, name), ...unit.execStart]);
  return hasFiles && isUsual ? program : undefined;
}

function isInstalled({ ifExists }: Program, disk: Disk): boolean {
  return ifExists === undefined || typeAt(disk, ifExists) !== "absent";
}

/** The ports that the files now name for the first time. */
export function newPorts(
  { listens }: Program,
  paths: string[],
  before: Disk,
  after: Disk,
): number[] | undefined {
  if (listens === undefined) return undefined;
  const portsOn = (disk: Disk): number[] =>
    paths
      .flatMap((path) => capturedBy(listens.port, bytesAt(disk, path) ?? ""))
      .map(({ value }) => Number(value));
  const known = portsOn(before);
  const ports = portsOn(after).filter((port) => Number.isInteger(port) && !known.includes(port));
  return ports.length > 0 ? ports : undefined;
}

/** Why the action on the reader needs an approval even if nothing else stops. */
export function riskOf(
  { program, answers, isDeclared }: Reader,
  action: Disruption["action"] | "start",
): string | undefined {
  if (action === "reboot" || action === "recreate") return undefined;
  const destroyed = answers?.destroys?.[action === "stop" ? "restart" : action];
  if (destroyed) return `destroys ${destroyed}`;
  const stops = action === "restart" || action === "stop";
  return program?.stateful && stops && !isDeclared ? "holds data, and no module declares it" : undefined;
}
