// Which of a consumer's inputs our writes change, and which steps cause that.
import { startsWith } from "#formats/index.ts";
import type { Reaction } from "#model/consumer.ts";
import { followed, overlay, type Disk } from "#model/disk.ts";
import type { ConsumerRecord } from "#model/ledger.ts";
import type { Part } from "#model/part.ts";
import type { Step } from "#model/step.ts";
import type { Input } from "./inputs.ts";
import type { Reader } from "./readers.ts";
import { ABSENT_INPUT } from "./values.ts";

export interface Writes {
  before: Disk;
  byPlace: ReadonlyMap<string, Step[]>;
  /** Those that make, move or remove a link. */
  links: readonly Step[];
}

export interface ChangedInput {
  id: string;
  input: Input;
  steps: Step[];
  /** `none` where it changes back to what the consumer has loaded. */
  reaction: Reaction;
  /** Someone else wrote it, and the consumer has not loaded it. `likely` where only a file's time says so. */
  unloaded?: "known" | "likely";
  /** The value is ours, and the consumer may have loaded one that overrode it. */
  wasShadowed?: boolean;
}

export type Inputs = ReadonlyMap<string, Input>;

export function changedInputs(
  reader: Reader,
  baseline: Readonly<Record<string, string>>,
  before: Inputs,
  after: Inputs,
  writes: Writes,
): ChangedInput[] {
  const changed: ChangedInput[] = [];
  for (const [id, input] of new Map([...before, ...after])) {
    const steps = input.reaction === "none" ? [] : causesOf(before.get(id), after.get(id), writes);
    const counted = input.source === "former" ? steps.filter(({ verdict }) => verdict === "giveBack") : steps;
    if (counted.length === 0) continue;
    const result = fingerprintOf(after, id);
    // Editors replace a file instead of writing into it, so a container that mounts the old one must be restarted.
    if (input.isPinned && counted.some(({ verdict }) => verdict === "drift")) {
      changed.push({ id, input, steps: counted, reaction: input.reaction });
      continue;
    }
    if (result === fingerprintOf(before, id)) continue;
    // Someone may have reloaded a unit or a container unnoticed, so we cannot know what it has loaded.
    const mayReload = input.reaction === "reload" || (reader.program?.askKeys && !reader.answers);
    const isKnown = reader.consumer.type === "commands" || !mayReload;
    const reaction = isKnown && baseline[id] === result ? "none" : input.reaction;
    changed.push({ id, input, steps: counted, reaction });
  }
  return changed;
}

/** What the running instance is known to have loaded. Undefined if the ledger does not know this instance. */
export function baselineOf(
  reader: Reader,
  record: ConsumerRecord | undefined,
): Record<string, string> | undefined {
  const isMet = reader.knownInstance !== undefined && record?.instance === reader.knownInstance;
  return isMet ? record?.inputs : undefined;
}

export function fingerprintOf(inputs: Inputs, id: string): string {
  return inputs.get(id)?.fingerprint() ?? ABSENT_INPUT;
}

/** Whether the input is as it was when the ledger took this fingerprint of it. */
export function isRecordedAs(input: Input | undefined, recorded: string): boolean {
  if (recorded === (input?.fingerprint() ?? ABSENT_INPUT)) return true;
  // Another syntax may not find a key that is there.
  return recorded !== ABSENT_INPUT && input?.formerFingerprints?.().includes(recorded) === true;
}

export function fingerprintsOf(inputs: Inputs): Record<string, string> {
  const used = [...inputs].filter(([, input]) => input.reaction !== "none");
  return Object.fromEntries(used.map(([id, input]) => [id, input.fingerprint()]));
}

/** Whether the input covers that part of its file. A line or a block may hold any key, so it always counts. */
export function coversPart({ key, without = [] }: Input, part: Part | undefined): boolean {
  if (part === undefined || !("path" in part)) return true;
  const inLowerCase = (path: string[]): string[] => path.map((name) => name.toLowerCase());
  const path = inLowerCase(part.path);
  if (without.some((other) => startsWith(path, inLowerCase(other)))) return false;
  return key === undefined || startsWith(path, inLowerCase(key)) || startsWith(inLowerCase(key), path);
}

export function partOf({ operation }: Step): Part | undefined {
  return operation?.type === "part" ? operation.part : undefined;
}

function causesOf(before: Input | undefined, after: Input | undefined, writes: Writes): Step[] {
  const sides = [before, after].filter((input) => input !== undefined);
  const there = [...new Set(sides.flatMap(({ places }) => places))].flatMap(
    (place) => writes.byPlace.get(place) ?? [],
  );
  const covered = there.filter((step) => sides.some((input) => coversPart(input, partOf(step))));
  // An edit can change a key that it does not name, as through a YAML anchor. So the fingerprints have the last word.
  const direct = covered.length > 0 ? covered : there;
  if (writes.links.length === 0 || before?.places.join() === after?.places.join()) return direct;
  const paths = sides.flatMap((input) => input.paths);
  const links = writes.links.filter((step) => redirects(step, paths, writes.before));
  return links.length + direct.length > 0 ? [...direct, ...links] : [...writes.links];
}

function redirects({ operation }: Step, paths: readonly string[], disk: Disk): boolean {
  if (operation?.type !== "path") return false;
  const moved = overlay(disk, new Map([[operation.path, operation.after]]));
  return paths.some((path) => followed(moved, path) !== followed(disk, path));
}
