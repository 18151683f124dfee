// A value can be in its file and have no effect, because its reader takes another from a later line or another file.
import { decidesFirst, describePart, hbaRules, inferFormat, type Setting } from "#formats/index.ts";
import { NO_BYTES, textOf } from "#model/bytes.ts";
import type { PartClaim } from "#model/claim.ts";
import { Failure, unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, followed, type Disk } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import type { Syntax } from "#model/part.ts";
import { nameOf } from "#model/paths.ts";
import { sameValue } from "#model/value.ts";
import { openFile } from "../../disk/shared-edit.ts";
import type { PlanDraft } from "../../draft.ts";
import { LAYERINGS, type Layering } from "./layerings.ts";
import { readLayers, type Met, type Reading } from "./walk.ts";

export function blockOverridden(draft: PlanDraft): void {
  for (const [path, claims] of groupBy(draft.claimsOn("part"), (claim) => claim.path)) {
    // Lines that are edited as text mean the same to the file's reader.
    const syntax = claims.find(({ format }) => format !== "text")?.format ?? inferFormat(path);
    const layering = syntax && LAYERINGS[syntax];
    const file = once(() => layering && LayeredFile.open(draft.declaredDisk(), path, syntax, layering));
    for (const [module, own] of groupBy(claims, ({ origin }) => origin.module))
      draft.attempt([module], () => {
        if (syntax === "text/pg-hba") refuseLateRules(draft.declaredDisk(), path, own);
        else file()?.refuseOverridden(own);
      });
  }
}

/** An edited file among the others that its readers read. */
class LayeredFile {
  readonly #path: string;
  readonly #place: string;
  readonly #layering: Layering;
  readonly #settingsOf: (claim: PartClaim) => readonly Setting[];
  /** For each reader, the settings by their identity. */
  readonly #readings: Map<string, Met[]>[];

  /** Undefined if the file does not parse, which may be why it is edited as text. */
  static open(disk: Disk, path: string, syntax: Syntax, layering: Layering): LayeredFile | undefined {
    const bytes = unlessFailure(() => bytesAt(disk, path));
    const document = bytes === undefined ? undefined : unlessFailure(() => openFile(path, syntax, bytes));
    if (document === undefined) return undefined;
    const place = followed(disk, path);
    const read = (stack: string[]): Reading => readLayers(disk, syntax, layering, stack);
    const all = (layering.stacks?.(path, disk) ?? []).map(read);
    const reaching = all.filter(({ files }) => files.has(place));
    if (reaching.length === 0) refuseUnread(path, layering, all);
    const readings = reaching.length > 0 ? reaching : [read([path])];
    return new LayeredFile(path, place, layering, ({ part }) => document.settings(part), readings);
  }

  constructor(
    path: string,
    place: string,
    layering: Layering,
    settingsOf: (claim: PartClaim) => readonly Setting[],
    readings: Reading[],
  ) {
    this.#path = path;
    this.#place = place;
    this.#layering = layering;
    this.#settingsOf = settingsOf;
    this.#readings = readings.map(({ settings }) =>
      groupBy(layering.firstWins ? settings.toReversed() : settings, (setting) => this.#identityOf(setting)),
    );
  }

  /** Takes all of one module's claims, since a key that it gives several times is a list to it. */
  refuseOverridden(claims: readonly PartClaim[]): void {
    const ours = new Map(
      claims.flatMap((claim) => this.#settingsOf(claim).map(({ start }) => [start, claim])),
    );
    const claimOf = ({ place, start }: Met): PartClaim | undefined =>
      place === this.#place ? ours.get(start) : undefined;
    for (const rivals of this.#readings.flatMap((reading) => [...reading.values()])) {
      // A file that is included twice counts where it is read last.
      const own = new Map(rivals.flatMap((met, index) => (claimOf(met) ? [[met.start, index]] : [])));
      const values = new Set([...own.values()].map((index) => JSON.stringify(rivals[index]?.value)));
      for (const index of own.values()) {
        const [setting, ...later] = rivals.slice(index) as [Met, ...Met[]];
        const claim = claimOf(setting) as PartClaim;
        const winner = this.#winnerOver(setting, later, {
          isList: values.size > 1 || claim.part.type === "item",
        });
        if (winner && !claimOf(winner)) throw this.#shadowed(claim, setting, winner);
      }
    }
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

  #shadowed({ format, part, origin }: PartClaim, setting: Met, winner: Met): Failure {
    // A secret may stand anywhere in a line, also where its key would.
    const name = "path" in part || origin.sensitive ? describePart(format, part) : setting.path.join(".");
    const advice =
      winner.place === this.#place
        ? "take that line out, or use set or replace"
        : "edit it in that file instead";
    const order = this.#layering.firstWins ? "first" : "later";
    return new Failure(
      "Shadowed",
      `${name} in ${this.#path} is shadowed by ${winner.file}:${winner.line()}, which is read ${order}; ${advice}`,
    );
  }
}

/** Two names for one setting may be opposites, as `skip-networking` and `networking` are. */
function isSameKey(a: Setting, b: Setting): boolean {
  return a.path.at(-1) === b.path.at(-1);
}

function refuseUnread(path: string, { unread }: Layering, readings: Reading[]): void {
  const files = readings.flatMap((reading) => [...reading.files.values()]);
  const twin = files.find((file) => nameOf(file) === nameOf(path));
  if (unread === "hidden" && twin !== undefined && /^\/(run|usr|lib)\//.test(path))
    throw new Failure(
      "Shadowed",
      `${path} is shadowed by ${twin}, which is read in its place; edit that file instead`,
    );
  if (unread === "not included" && files[0] !== undefined)
    throw new Failure(
      "Shadowed",
      `${path} is not read, since ${files[0]} does not include it; add an include there`,
    );
}

function refuseLateRules(disk: Disk, path: string, claims: readonly PartClaim[]): void {
  const rules = hbaRules(textOf(bytesAt(disk, path) ?? NO_BYTES).replace(/^\ufeff/, ""));
  for (const { part, value } of claims) {
    if ("path" in part) continue;
    const text =
      part.type === "line" ? part.line : part.type === "match" ? part.lines.join("\n") : (value as string);
    for (const declared of hbaRules(text)) {
      const index = rules.findIndex((rule) => rule.text === declared.text);
      const isPlaced = part.place !== undefined || part.type === "match";
      const winner = rules
        .slice(0, Math.max(index, 0))
        .find((rule) => decidesFirst(rule, declared, { isPlaced }));
      if (winner === undefined) continue;
      throw new Failure(
        "Shadowed",
        `a rule in ${path} is shadowed by ${path}:${winner.line}, which decides first; place it above that line with before`,
      );
    }
  }
}
