import type { Setting } from "#formats/index.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, followed, type Disk } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import type { Part, Syntax } from "#model/part.ts";
import { sameValue } from "#model/value.ts";
import { openFile } from "../../disk/shared-edit.ts";
import type { Layering } from "./layerings.ts";
import { readLayers, type Met, type Reading } from "./walk.ts";

/** A setting of a claim, and the one that its reader takes instead. */
export interface Overridden<Claim> {
  claim: Claim;
  setting: Met;
  winner: Met;
}

/** A declared file among the others that its readers read. */
export class LayeredFile {
  readonly place: string;
  /** What its readers read instead, if none of them comes to this file. */
  readonly missedBy: Reading[];
  readonly #layering: Layering;
  readonly #settingsOf: (part?: Part) => readonly Setting[];
  /** For each reader, the settings by their identity. */
  readonly #readings: Map<string, Met[]>[];

  /** Undefined if the file does not parse, which may be why it is edited as text. */
  static open(disk: Disk, path: string, syntax: Syntax, layering: Layering): LayeredFile | undefined {
    const bytes = unlessFailure(() => bytesAt(disk, path));
    const document = bytes === undefined ? undefined : unlessFailure(() => openFile(path, syntax, bytes));
    return document && new LayeredFile(disk, path, syntax, layering, (part) => document.settings(part));
  }

  constructor(
    disk: Disk,
    path: string,
    syntax: Syntax,
    layering: Layering,
    settingsOf: (part?: Part) => readonly Setting[],
  ) {
    this.place = followed(disk, path);
    this.#layering = layering;
    this.#settingsOf = settingsOf;
    const read = (stack: string[]): Reading => readLayers(disk, syntax, layering, stack);
    const all = (layering.stacks?.(path, disk) ?? []).map(read);
    const reaching = all.filter(({ files }) => files.has(this.place));
    this.missedBy = reaching.length > 0 ? [] : all;
    this.#readings = (reaching.length > 0 ? reaching : [read([path])]).map(({ settings }) =>
      groupBy(layering.firstWins ? settings.toReversed() : settings, (setting) => this.#identityOf(setting)),
    );
  }

  /** Takes all of one module's claims, since a key that it gives several times is a list to it. No part means the whole. */
  overridden<Claim extends { part?: Part }>(claims: readonly Claim[]): Overridden<Claim>[] {
    const ours = new Map(
      claims.flatMap((claim) => this.#settingsOf(claim.part).map(({ start }) => [start, claim])),
    );
    const claimOf = ({ place, start }: Met): Claim | undefined =>
      place === this.place ? ours.get(start) : undefined;
    return this.#readings
      .flatMap((reading) => [...reading.values()])
      .flatMap((rivals) => {
        // A file that is included twice counts where it is read last.
        const own = new Map(rivals.flatMap((met, index) => (claimOf(met) ? [[met.start, index]] : [])));
        const values = new Set([...own.values()].map((index) => JSON.stringify(rivals[index]?.value)));
        return [...own.values()].flatMap((index) => {
          const [setting, ...later] = rivals.slice(index) as [Met, ...Met[]];
          const claim = claimOf(setting) as Claim;
          const winner = this.#winnerOver(setting, later, {
            isList: values.size > 1 || claim.part?.type === "item",
          });
          return winner && !claimOf(winner) ? { claim, setting, winner } : [];
        });
      });
  }

  #winnerOver(setting: Met, later: Met[], { isList }: { isList: boolean }): Met | undefined {
    const { addsUp, resets } = this.#layering;
    if (setting.path.at(-1) === "") return undefined;
    const isAlike = (other: Met): boolean =>
      sameValue(other.value, setting.value) && isSameKey(other, setting);
    if (isList || addsUp?.test(setting.path.join("."))) {
      const last =
        resets && setting.value !== ""
          ? later.findLast((each) => each.value === "" || isAlike(each))
          : undefined;
      return last?.value === "" ? last : undefined;
    }
    const last = later.findLast((each) => !this.#layering.extends?.(each));
    return last && !isAlike(last) ? last : undefined;
  }

  #identityOf(setting: Setting): string {
    return JSON.stringify(this.#layering.identity?.(setting) ?? setting.path);
  }
}

/** Two names for one setting may be opposites, as `skip-networking` and `networking` are. */
function isSameKey(a: Setting, b: Setting): boolean {
  return a.path.at(-1) === b.path.at(-1);
}
