// A line, a pattern and a key can cover the same text, so each is judged with the other parts of its file in mind.
import { describePart, lineLabel, type SharedFile } from "#formats/index.ts";
import type { Bytes } from "#model/bytes.ts";
import { Failure, unlessFailure } from "#model/diagnostic.ts";
import type { PartRecord } from "#model/ledger.ts";
import { bytesOf } from "#model/node.ts";
import { once } from "#model/once.ts";
import type { Part, Placement } from "#model/part.ts";
import { altersMachine, type Step } from "#model/step.ts";
import type { Value } from "#model/value.ts";
import { openFile } from "../disk/shared-edit.ts";
import type { PlanDraft } from "../draft.ts";
import type { DesiredPart, SharedPlace } from "./judge.ts";
import { withoutParts } from "./release.ts";

/** An undefined value asks whether the part is absent. */
export function holdsIn(file: SharedFile, part: Part, value: Value | undefined): boolean {
  return value === undefined ? file.read(part) === undefined : file.holds(part, value);
}

export class Neighbours {
  readonly #draft: PlanDraft;
  readonly #shared: SharedPlace;
  readonly #parts: readonly DesiredPart[];
  readonly #leaving: readonly PartRecord[];
  readonly #leavingTypes = once(
    () => new Set(this.#leaving.map(({ part }) => ("path" in part ? "key" : part.type))),
  );
  readonly #peers = {
    before: once(() => this.#peersOn("before")),
    after: once(() => this.#peersOn("after")),
  };
  readonly #afterLeaving = once(() =>
    unlessFailure(() => ({
      bytes: withoutParts(this.#draft, this.#shared.place, this.#shared.node, this.#leaving),
    })),
  );

  /** `leaving` are the parts that the same plan gives back. */
  constructor(
    draft: PlanDraft,
    shared: SharedPlace,
    parts: readonly DesiredPart[],
    leaving: readonly PartRecord[],
  ) {
    this.#draft = draft;
    this.#shared = shared;
    this.#parts = parts;
    this.#leaving = leaving;
  }

  /** The part as it is looked for. A pattern also covers the line that we wrote for it last time. */
  partOf({ part }: DesiredPart, known?: PartRecord): Part {
    if ("path" in part) return part;
    const placed = part.place
      ? { ...part, place: { ...part.place, peers: this.#peers[part.place.side]() } }
      : part;
    if (placed.type !== "match" || known?.part.type !== "match") return placed;
    return { ...placed, lines: [...new Set([...placed.lines, ...known.part.lines])] };
  }

  /** Whether a line or a block, if it is there, stands where it should. */
  isInPlace(file: SharedFile, part: Part): boolean {
    const value = file.read(part);
    return value === undefined || file.holds(part, value);
  }

  /**
   * A new part as it will be once the leaving ones are given back, where one of those may be the same text under
   * another name, as when `set` takes over from `lines`.
   */
  inherited(
    { claim, value }: DesiredPart,
    part: Part,
  ): { before: Value | undefined; holds: boolean } | undefined {
    const type = "path" in part ? "key" : part.type;
    const mayOverlap = [...this.#leavingTypes()].some((other) => other !== type || type === "match");
    const after = mayOverlap && !claim.authorizedKey ? this.#afterLeaving() : undefined;
    if (after === undefined) return undefined;
    const file = openFile(claim.path, claim.format, after.bytes);
    return { before: file.read(part), holds: holdsIn(file, part, value) };
  }

  /** Blocks the edits if they would break a pattern or a place that holds now. The two would undo each other for ever. */
  refuseDisturbing(bytes: Bytes | undefined, steps: readonly Step[]): void {
    const { place, node } = this.#shared;
    const modules = [
      ...new Set(steps.filter((step) => step.record && altersMachine(step)).map(({ module }) => module)),
    ];
    for (const desired of this.#parts) {
      const { claim, value } = desired;
      if ("path" in desired.part || (desired.part.type !== "match" && !desired.part.place)) continue;
      const part = this.partOf(desired);
      const holdsAt = (at: Bytes | undefined): boolean =>
        holdsIn(openFile(place, claim.format, at), part, value);
      this.#draft.attempt(modules, () => {
        if (holdsAt(bytes) || !holdsAt(bytesOf(node))) return;
        throw new Failure(
          "EditRefused",
          `${claim.path}: the edit goes against ${describePart(claim.format, part)} of module ${claim.origin.module}, which a pattern covers or places`,
        );
      });
    }
  }

  #peersOn(side: Placement["side"]): number[] {
    const placed = this.#parts.flatMap(({ part }) =>
      !("path" in part) && part.place?.side === side ? part : [],
    );
    return [...placed, ...this.#leaving.map(({ part }) => part)].flatMap((part) =>
      part.type === "line" ? lineLabel(part.line) : part.type === "match" ? part.lines.map(lineLabel) : [],
    );
  }
}
