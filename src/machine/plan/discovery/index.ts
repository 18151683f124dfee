// The readers that nobody declared and no catalogue knows. docs/readers.md lists the rules.
import { covers, specificityOf, type ProgramRead } from "#config/programs/program.ts";
import { addressOf, type Target } from "#model/address.ts";
import { followed, typeAt, type Disk } from "#model/disk.ts";
import { oncePer } from "#model/once.ts";
import { parentOf } from "#model/paths.ts";
import type { PlanInput, RunningService, Usage } from "../../primitives/input.ts";
import { partsOfName } from "../../primitives/service/units/names.ts";
import type { Artifacts } from "../consumers/artifacts.ts";
import type { Inputs, Writes } from "../consumers/changes.ts";
import { isReadByProgram, readsOf } from "../consumers/inputs.ts";
import { undeclaredReader, type Discovered, type Reader } from "../consumers/readers.ts";
import type { Clue } from "./clue.ts";
import { isConfiguration } from "./conventions.ts";
import { Footprint, type Match } from "./footprint.ts";
import { PackageClues } from "./package-clues.ts";
import { processClues } from "./process-clues.ts";

export interface Scene {
  input: PlanInput;
  writes: Writes;
  after: Disk;
  artifacts: { before: Artifacts };
  inputsOf(reader: Reader): { before: Inputs; after: Inputs };
}

interface Found extends Match {
  reader: Reader;
  path: string;
}

/** A plan is forecast several times, and what is running stays the same. */
const footprintsOn = oncePer<Usage, Map<string, Footprint>>(() => new Map());
const packageCluesOn = new WeakMap<Usage, PackageClues>();

/** The readers, with the services that seem to read one of the places, and what each seems to read. */
export function withDiscovered(scene: Scene, readers: Reader[], asked: ReadonlySet<string>): Reader[] {
  const { input, writes, after } = scene;
  const { usage, disk } = input.observation;
  const files = [...asked].filter((place) => [disk, after].some((each) => isFileOrLink(each, place)));
  const trees = scene.artifacts.before.trees.flatMap(({ place }) => (asked.has(place) ? place : []));
  if (usage === undefined || files.length + trees.length === 0) return readers;
  const links = files.filter((place) =>
    writes.links.some((step) => writes.byPlace.get(place)?.includes(step)),
  );
  const byTarget = new Map(readers.map((reader) => [reader.target, reader]));
  const found = usage.services.flatMap((service): Found[] => {
    const target = addressOf("service", service.name);
    const reader = byTarget.get(target) ?? undeclaredReader(input, service.name, after);
    // A service with commands of its own is not systemd's to restart.
    if (reader.consumer.type !== "unit") return [];
    const footprint = footprintOf(disk, usage, service, reader);
    const own: Found[] = [
      ...files.flatMap((path) => {
        const match = footprint.match(path);
        return match ? { ...match, reader, path } : [];
      }),
      ...links.flatMap((link) => footprint.through(link).map((clue) => ({ ...clue, reader }))),
      ...trees.flatMap((path) => {
        const clue = footprint.inside(path);
        return clue ? { evidence: clue.evidence, strength: clue.strength, reader, path } : [];
      }),
    ];
    return service.unit?.enablement === "transient" ? own.filter(isGivenSettings) : own;
  });
  const discovered = new Map<Target, Discovered[]>();
  for (const { reader, path, evidence, isReloaded } of found.filter(
    (each) => !isSettled(scene, readers, each),
  )) {
    const own = discovered.get(reader.target) ?? [];
    own.push({ path, evidence, onChange: isReloaded ? "reload" : "restart" });
    if (own.length === 1) byTarget.set(reader.target, { ...reader, discovered: own });
    discovered.set(reader.target, own);
  }
  return [...byTarget.values()];
}

/** A transient unit is most often a job, whose work a restart would begin again. */
function isGivenSettings({ path, strength }: Found): boolean {
  return strength === "given" && (isConfiguration(path) || path.startsWith("/etc/"));
}

function isFileOrLink(disk: Disk, place: string): boolean {
  return ["file", "link"].includes(typeAt(disk, place));
}

function footprintOf(disk: Disk, usage: Usage, service: RunningService, reader: Reader): Footprint {
  const footprints = footprintsOn(usage);
  const footprint =
    footprints.get(service.name) ??
    new Footprint(disk, cluesOf(disk, usage, service, reader), {
      instance: partsOfName(service.name).instance,
      isKnown: reader.program !== undefined,
    });
  footprints.set(service.name, footprint);
  return footprint;
}

function cluesOf(disk: Disk, usage: Usage, service: RunningService, reader: Reader): Clue[] {
  // A file is followed once, from the first read that covers it.
  const known = (reader.program?.reads ?? []).toSorted((a, b) => specificityOf(b) - specificityOf(a));
  const reads: ProgramRead[] = [
    ...known,
    ...reader.consumer.reads,
    ...(service.unit?.environmentFiles ?? []).map((path) => ({ path, onChange: "restart" as const })),
  ];
  // These are settled already, but may include others. Files in their subfolders may be spare ones.
  const told = reads.flatMap((read): Clue[] => {
    const { path, onChange, shared } = read;
    const evidence = `it reads ${path}`;
    const accepts = (file: string): boolean => parentOf(file) === path && covers(read, file);
    return onChange === "none" || shared
      ? []
      : [
          {
            path,
            evidence,
            within: { evidence, accepts },
            strength: "seen",
            read: known.includes(read) ? read : undefined,
          },
        ];
  });
  // A known program's children are its users' sessions and jobs, or workers that hold its content open.
  if (reader.program) {
    const own = service.processes.filter((process) => process === service.main);
    return [...told, ...processClues(disk, service, own).filter(({ strength }) => strength === "given")];
  }
  const seen = processClues(disk, service, service.processes);
  const isConfigured =
    reader.consumer.reads.length > 0 ||
    seen.some(({ path, strength }) => strength === "given" && isConfiguration(path));
  const packages = packageCluesOn.get(usage) ?? new PackageClues(disk, usage);
  packageCluesOn.set(usage, packages);
  return [...seen, ...told, ...packages.cluesOf(service, { isConfigured })];
}

/** Whether a module or a known program already says what the file means to this service. */
function isSettled(
  scene: Scene,
  readers: readonly Reader[],
  { reader, path, strength, isInferred }: Found,
): boolean {
  // A client shares its server's packages, and so seems to include the server's files.
  if (isInferred && readers.some((each) => isReadByProgram(each, scene.after, path))) return true;
  const speaksForIt = ({ consumer, program }: Reader): boolean =>
    // Another supervisor's service runs inside the supervisor's unit.
    (consumer.type === "commands" && !program) ||
    (consumer.type === "unit" &&
      (strength === "likely" || reader.unit?.dependencies.PartOf.includes(consumer.name) === true));
  return [reader, ...readers.filter(speaksForIt)].some((each) => isToldOf(scene, each, path));
}

/** By reader: the places of the files that it is known to read. */
const knownPlaces = new WeakMap<Reader, Set<string>>();

function isToldOf(scene: Scene, reader: Reader, place: string): boolean {
  const { writes, after } = scene;
  // A read that is no longer declared still counts for what is given back.
  const isGivenBack = writes.byPlace.get(place)?.every(({ verdict }) => verdict === "giveBack") === true;
  const isNamed = readsOf(reader, after).some(
    (read) =>
      (read.source !== "former" || isGivenBack) &&
      (covers(read, place) || covers(read, place, followed(after, read.path))),
  );
  if (isNamed) return true;
  let places = knownPlaces.get(reader);
  if (places === undefined) {
    const inputs = Object.values(scene.inputsOf(reader)).flatMap((side) => [...side.values()]);
    places = new Set(inputs.flatMap((each) => (each.source === "former" ? [] : each.places)));
    knownPlaces.set(reader, places);
  }
  return places.has(place);
}
