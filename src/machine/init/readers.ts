import type { Mapping } from "#config/documents/document.ts";
import { childOf, outermost } from "#model/paths.ts";
import { listed } from "#model/wording.ts";
import { NEW_FILE, observeReaders } from "../explain.ts";
import type { Host } from "../host/host.ts";
import { isReadByProgram } from "../plan/consumers/inputs.ts";
import type { Discovered, Reader } from "../plan/consumers/readers.ts";
import { forecastAt } from "../plan/explain.ts";
import { desiredStateOf } from "../preview.ts";
import type { Notes, PathEntries } from "./entries.ts";

/** The services with a `reads` entry for each path that they are found to read, and with any that were not named. */
export async function withReaders(
  host: Host,
  services: Mapping[],
  { lists }: PathEntries,
  notes: Notes,
): Promise<Mapping[]> {
  const pathsOf = (entries: Mapping[]): string[] => entries.map(({ path }) => String(path));
  const [files, folders] = [pathsOf([...lists.files, ...lists.links]), pathsOf(lists.directories)];
  const paths = new Map([
    ...folders.map((folder) => [childOf(folder, NEW_FILE), folder] as const),
    ...files.map((file) => [file, file] as const),
  ]);
  if (paths.size === 0) return services;
  const { desired } = desiredStateOf(host, { command: "init", allow: "none" });
  const input = await observeReaders(host, desired, (disk) =>
    [...paths.keys()].map((path) => disk.place(path)),
  );
  const { disk } = input.observation;
  const pathAt = new Map([...paths].map(([probe, path]) => [disk.place(probe), path]));
  const { readers } = forecastAt(input, [...pathAt.keys()]);

  const isFor = (service: Mapping, { consumer, unit }: Reader): boolean =>
    [consumer.name, ...(unit?.aliases ?? [])].includes(String(service.name));
  const unnamed = readers.filter(
    (reader) => guessesOf(reader).length > 0 && !services.some((each) => isFor(each, reader)),
  );
  const all = [...services, ...unnamed.map(({ consumer }): Mapping => ({ name: consumer.name }))];
  return all.map((service) => {
    const reader = readers.find((each) => isFor(service, each));
    const found = guessesOf(reader).flatMap(({ path }) => pathAt.get(path) ?? []);
    // A `reads` entry would override what a known program needs, which may be milder than a restart.
    const named = pathsOf((service.reads ?? []) as Mapping[]).filter(
      (path) => !(reader && isReadByProgram(reader, disk, path)),
    );
    const reads = outermost([...named, ...found]);
    if (found.length > 0)
      notes.warnings.push({
        message: `${String(service.name)} seems to read ${listed(outermost(found))} (${guessesOf(reader)[0]?.evidence}), so a change there restarts it`,
        hint: "Give that entry of reads onChange: reload or onChange: none if that is enough.",
      });
    const { reads: _reads, ...rest } = service;
    return reads.length > 0 ? { ...service, reads: reads.map((path) => ({ path })) } : rest;
  });
}

/** What a known program takes at a reload needs no entry. */
function guessesOf(reader: Reader | undefined): Discovered[] {
  return reader?.discovered?.filter(({ onChange }) => onChange === "restart") ?? [];
}
