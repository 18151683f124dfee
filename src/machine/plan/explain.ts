import { describePart } from "#formats/index.ts";
import type { Target } from "#model/address.ts";
import { must } from "#model/bug.ts";
import { NO_BYTES } from "#model/bytes.ts";
import { allClaims, type Claim, type EntryPlace } from "#model/claim.ts";
import type { Reaction } from "#model/consumer.ts";
import { followed, overlay, typeAt } from "#model/disk.ts";
import { levelOf, type Disruption, type Level } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import { recordsOn } from "#model/ledger.ts";
import { isWithin } from "#model/paths.ts";
import { placeOfSetting, settingId } from "#model/setting.ts";
import type { PlanInput } from "../primitives/input.ts";
import { owns } from "./consumers/artifacts.ts";
import { verbFor } from "./consumers/demands.ts";
import { disruptionsOf } from "./consumers/disruptions.ts";
import { Forecast } from "./consumers/forecast.ts";
import { strength, type Input } from "./consumers/inputs.ts";
import type { Reader } from "./consumers/readers.ts";

export interface Explanation {
  path: string;
  /** Where the path leads, if a link takes it elsewhere. */
  resolved?: string;
  owners: Owner[];
  readers: ReaderExplained[];
}

export interface Owner {
  module: string;
  path: string;
  /** Absent where it owns the whole. */
  key?: string;
  /** Declared, and not the module's yet. */
  pending?: boolean;
  /** The recipes through which the module declares it, from the outermost in. */
  recipes?: string[];
}

export interface ReaderExplained {
  target: Target;
  /** Absent where it is the whole, or all the keys that no other entry names. */
  keys?: string[];
  onChange: Reaction;
  /** `reads`, `unit`, `discovery`, or the name of the known program. */
  knownFrom: string;
  /** Why a discovered reader seems to read it. */
  evidence?: string;
  running: boolean;
  level: Level;
  disruptions: Disruption[];
}

/** Who owns a file or a folder, who reads it, and what a change to it would disturb. */
export function explain(input: PlanInput, path: string): Explanation {
  const { disk } = input.observation;
  const reached = followed(disk, path);
  const concerns = (place: string): boolean => isWithin(place, reached) || isWithin(place, path);
  const tops = recordsOn(input.ledger, "artifact").flatMap(({ path: top }) =>
    isWithin(reached, top) ? top : [],
  );
  const forecast = forecastAt(input, [reached, ...tops, ...(input.observation.usage?.places ?? [])]);
  const isInTree = (place: string): boolean =>
    forecast.artifacts.before.trees.some((tree) => tree.place === place && owns(tree, reached));
  const readers = forecast.readers.flatMap((reader) => {
    const inputs = [...forecast.inputsOf(reader).before.values()].filter(
      (each) => each.source !== "former" && (each.places.some(concerns) || each.covers?.(reached)),
    );
    return explainReader(forecast, reader, inputs, concerns);
  });
  return {
    path,
    resolved: reached === path ? undefined : reached,
    owners: ownersOf(input, (place) => concerns(place) || isInTree(place)),
    readers,
  };
}

/** The readers of the places. A missing file is taken to exist, so that its future readers are found. */
export function forecastAt(input: PlanInput, places: readonly string[]): Forecast {
  const { disk } = input.observation;
  const missing = places.filter((place) => typeAt(disk, place) === "absent");
  const seen = overlay(
    disk,
    new Map(missing.map((place) => [place, { type: "file", bytes: NO_BYTES, mode: 0o644 }])),
  );
  return new Forecast({ ...input, observation: { ...input.observation, disk: seen } }, [], places);
}

function ownersOf(
  { ledger, revision, observation }: PlanInput,
  concerns: (place: string) => boolean,
): Owner[] {
  const owners = new Map<string, Owner>();
  const add = (owner: Owner): void => {
    const id = JSON.stringify([owner.path, owner.key, owner.module]);
    if (!concerns(owner.path)) return;
    const known = owners.get(id) ?? owner;
    owners.set(id, owner.recipes ? { ...known, recipes: owner.recipes } : known);
  };
  for (const { record, owners: modules } of ledger.claims.values()) {
    if (record.primitive === "permission")
      for (const module of modules) add({ module, path: record.file, key: `its ${record.field}` });
    if (!("path" in record)) continue;
    const key = record.primitive === "part" ? describePart(record.format, record.part) : undefined;
    for (const module of modules) add({ module, path: record.path, key });
  }
  for (const claim of allClaims(revision)) {
    const { module } = claim.origin;
    const recipes = recipesOf(claim.origin);
    if (claim.primitive === "setting") {
      const place = placeOfSetting(claim.setting, claim.origin.sensitive);
      if (place)
        add({
          module,
          recipes,
          ...place,
          pending: !ledger.claims.has(settingId(claim.setting)) || undefined,
        });
    } else if ("path" in claim) {
      const isLink = claim.primitive === "path" && typeAt(observation.disk, claim.path) === "link";
      const path = isLink ? claim.path : followed(observation.disk, claim.path);
      add({ module, recipes, path, key: keyClaimed(claim), pending: true });
    }
  }
  return [...owners].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, owner]) => owner);
}

function recipesOf({ via }: EntryPlace): string[] | undefined {
  return via?.use && [...(recipesOf(via.use) ?? []), via.recipe!];
}

function keyClaimed(claim: Claim): string | undefined {
  if (claim.primitive === "part") return describePart(claim.format, claim.part);
  if (claim.primitive === "permission") return `its ${claim.field}`;
  return claim.primitive === "removal" ? [claim.key].flat().join(".") : undefined;
}

function knownFrom(source: Input["source"], { program }: Reader): string {
  if (source === "program") return program?.name ?? source;
  if (source === "discovered") return "discovery";
  return source === "unit" ? source : "reads";
}

function explainReader(
  forecast: Forecast,
  reader: Reader,
  inputs: readonly Input[],
  concerns: (place: string) => boolean,
): ReaderExplained[] {
  const uses: Pick<Input, "reaction" | "source" | "key" | "label">[] = inputs.toSorted(
    (a, b) => strength(a.reaction) - strength(b.reaction),
  );
  const splits = reader.program?.reads.find(
    ({ byKey, path }) => byKey && concerns(followed(forecast.after, path)),
  );
  if (splits && !inputs.some(({ key }) => key === undefined))
    uses.push({ reaction: splits.onChange, source: "program", label: "" });
  return [...groupBy(uses, ({ reaction, source }) => `${reaction} ${source}`).values()].flatMap((alike) => {
    const { reaction, source } = must(alike[0], "a group's first input");
    const verb = verbFor(forecast, reader, reaction);
    const disruptions = disruptionsOf(forecast, reader, { verb, reaction, because: "it changes" });
    return {
      target: reader.target,
      keys: alike.every(({ key }) => key) ? alike.map(({ label }) => label) : undefined,
      onChange: reaction,
      knownFrom: knownFrom(source, reader),
      evidence: source === "discovered" ? reader.discovered?.[0]?.evidence : undefined,
      running: reader.instance !== undefined,
      level: levelOf(disruptions),
      disruptions,
    };
  });
}
