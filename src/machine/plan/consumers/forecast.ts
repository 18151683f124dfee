import { must } from "#model/bug.ts";
import type { Disk } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import type { Syntax } from "#model/part.ts";
import { altersMachine, placeOf, type Step } from "#model/step.ts";
import { sameValue } from "#model/value.ts";
import { runtimeAfter } from "../../primitives/container/runtime.ts";
import { diskAfter } from "../../primitives/disk/after.ts";
import type { PlanInput } from "../../primitives/input.ts";
import { withDeclared, type DeclaredChange } from "../../primitives/service/units/declared.ts";
import { unitFilesOf, unitNamedBy } from "../../primitives/service/units/files.ts";
import { FSTAB, fstabEntryOf, isMount } from "../../primitives/service/units/mounts.ts";
import type { Running } from "../../primitives/service/blast.ts";
import { withDiscovered } from "../discovery/index.ts";
import { Artifacts } from "./artifacts.ts";
import type { Inputs, Writes } from "./changes.ts";
import { inputsOf, type Reading } from "./inputs.ts";
import { readersOf, type Reader } from "./readers.ts";
import { hasType, type Target } from "#model/address.ts";
import { RUNNING_NOTE } from "#model/paths.ts";
import { adoptionsAmong, unloadedInputs, type Adoption } from "./unloaded.ts";

/** The machine before and after some steps, as its consumers will see it. */
export class Forecast {
  readonly input: PlanInput;
  readonly steps: readonly Step[];
  readonly after: Disk;
  readonly writes: Writes;
  /** By place: the steps that take up what someone else wrote there. */
  readonly adopted: ReadonlyMap<string, Adoption[]>;
  readonly artifacts: { before: Artifacts; after: Artifacts };
  readonly readers: Reader[];
  #known: Pick<Reading, "ours" | "formats"> | undefined;
  #running: Running | undefined;
  readonly #inputs = new Map<Reader, { before: Inputs; after: Inputs }>();

  /** `asked` are places whose readers are wanted although no step writes them. */
  constructor(input: PlanInput, steps: readonly Step[], asked: readonly string[] = []) {
    const { disk } = input.observation;
    this.input = input;
    this.steps = steps.filter(altersMachine);
    this.after = diskAfter(disk, input.ledger.shared, this.steps);
    const onDisk = this.steps.filter((step) => placeOf(step) !== undefined);
    const byPlace = groupBy(onDisk, (step) => must(placeOf(step), "a write's place"));
    this.writes = { before: disk, byPlace, links: onDisk.filter(changesLink) };
    const before = new Artifacts(input, steps, "before", disk);
    this.artifacts = { before, after: new Artifacts(input, steps, "after", this.after, before.trees) };
    this.adopted = groupBy(adoptionsAmong(steps, input), ({ record }) => record.path);
    // A command may write any file. With any one place, such as its note, every known program that runs is a reader.
    const byCommands = this.steps.some(({ id }) => hasType(id, "command")) ? [RUNNING_NOTE] : [];
    const places = new Set([...byPlace.keys(), ...asked]);
    this.readers = withDiscovered(
      this,
      readersOf(input, new Set([...places, ...this.adopted.keys(), ...byCommands]), this.after),
      places,
    );
  }

  inputsOf(reader: Reader): { before: Inputs; after: Inputs } {
    let inputs = this.#inputs.get(reader);
    if (inputs === undefined) {
      const reading = { ...(this.#known ??= this.#managed()), fingerprint: this.input.fingerprint };
      const on = (artifacts: Artifacts): Inputs =>
        inputsOf(reader, { ...reading, artifacts, disk: artifacts.disk });
      const before = on(this.artifacts.before);
      const after = this.writes.byPlace.size === 0 ? before : on(this.artifacts.after);
      this.#inputs.set(reader, (inputs = { before, after }));
    }
    return inputs;
  }

  /** What is running, with the dependencies that systemd will have once it has read our unit files. */
  running(): Running | undefined {
    const { live, disk } = this.input.observation;
    if (live === undefined) return undefined;
    return (this.#running ??= {
      ...runtimeAfter(live, disk, this.after, (target, key) => this.#isUnloaded(target, key)),
      units: withDeclared(live.units, this.#unitChanges()),
    });
  }

  /** Whether a known program has yet to take a key that no step of this plan writes. */
  #isUnloaded(target: Target, key: string): boolean {
    if (this.input.ledger.consumers.get(target)?.owed?.keys?.includes(key)) return true;
    const reader = this.readers.find((each) => each.target === target);
    return (
      reader !== undefined && unloadedInputs(this, reader, []).some(({ input }) => input.setting === key)
    );
  }

  #unitChanges(): Map<string, DeclaredChange> {
    const changes = new Map<string, DeclaredChange>();
    const change = (unit: string, enabled?: boolean): void => {
      const [before, after] = [
        unitFilesOf(this.writes.before, unit).sections,
        unitFilesOf(this.after, unit).sections,
      ];
      changes.set(unit, { before, after, enabled: enabled ?? changes.get(unit)?.enabled });
    };
    for (const [place, [step]] of this.writes.byPlace) {
      if (!place.includes("/systemd/")) continue;
      const linked = /\.(?:wants|requires|upholds)\/([^/]+)$/.exec(place)?.[1];
      const defined = unitNamedBy(place);
      if (defined !== undefined) change(defined);
      if (linked !== undefined && step?.operation?.type === "path") {
        change(linked, step.operation.after.type === "link" || changes.get(linked)?.enabled === true);
      }
    }
    for (const unit of this.writes.byPlace.has(FSTAB) ? this.#mountsChanged() : []) change(unit, true);
    return changes;
  }

  #mountsChanged(): string[] {
    return [...(this.input.observation.live?.units.keys() ?? [])].filter(
      (unit) =>
        isMount(unit) && !sameValue(fstabEntryOf(this.writes.before, unit), fstabEntryOf(this.after, unit)),
    );
  }

  #managed(): Pick<Reading, "ours" | "formats"> {
    const ours = new Set(this.writes.byPlace.keys());
    const formats = new Map<string, Syntax>();
    const adoptions = [...this.adopted.values()].flat();
    const records = [...this.input.ledger.claims.values(), ...adoptions, ...this.steps].map(
      ({ record }) => record,
    );
    for (const record of records) {
      if (record && "path" in record) ours.add(record.path);
      if (record?.primitive === "part" && record.format !== "text") formats.set(record.path, record.format);
    }
    return { ours, formats };
  }
}

function changesLink({ operation }: Step): boolean {
  return operation?.type === "path" && (operation.before.type === "link" || operation.after.type === "link");
}
