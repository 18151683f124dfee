import { describePart, type Edited } from "#formats/index.ts";
import type { Bytes } from "#model/bytes.ts";
import { Failure } from "#model/diagnostic.ts";
import { editsMade, nameOfGroup, type Editing, type Group, type Progress } from "#model/intent.ts";
import { bytesOf, type Node } from "#model/node.ts";
import { parentOf } from "#model/paths.ts";
import { altersPart, type PartOperation } from "#model/step.ts";
import { syncFolders } from "../../../store/private-files.ts";
import { withBytes } from "../../disk/after.ts";
import { editsOf, holds, reversed } from "../../disk/group-edits.ts";
import { editFile } from "../../disk/shared-edit.ts";
import { Stale, type Run } from "../../driver/run.ts";
import { validateCandidate } from "../../path/driver/candidates.ts";
import { readNode } from "../../path/driver/disk.ts";
import { tornPaths, writeOne } from "../../path/driver/writes.ts";

/** A file that changes under us this often in a row has a busier writer than we can outrun. */
const MAX_TRIES = 5;
const EDIT_EVENTS = new Set<Progress["event"]>(["editing", "edited", "unedited"]);

/** One shared file in one stage. All the groups' edits are one write, and each group's can be taken back alone. */
export class SharedFileWrite {
  readonly #run: Run;
  readonly #stage: number;
  readonly path: string;
  readonly #groups: readonly Group[];
  #validated: Bytes | undefined;

  constructor(run: Run, stage: number, path: string) {
    this.#run = run;
    this.#stage = stage;
    this.path = path;
    this.#groups = (run.intent.stages[stage] ?? []).filter((group) => editsOf([group], path).length > 0);
  }

  /** Fails each group whose edits cannot be made, or that a validator refuses. */
  async check(): Promise<void> {
    await this.#guarded(async () => {
      await this.#settleDoubt();
      if (this.#made() === undefined) await this.#checked(this.#read());
    });
  }

  async write(): Promise<void> {
    await this.#guarded(async () => {
      for (let tries = 0; this.#made() === undefined && this.#surviving().length > 0; tries++) {
        if (tries === MAX_TRIES) throw new Stale(`another program keeps rewriting ${this.path}`);
        const now = this.#read();
        const edited = await this.#checked(now);
        if (edited)
          await this.#commit(
            now,
            { groups: this.#surviving().map(nameOfGroup), base: { bytes: bytesOf(now) } },
            edited,
          );
      }
    });
  }

  /** Takes a failed group's edits out again, but for those that someone has changed since. */
  async undo(group: Group): Promise<void> {
    await this.#settleDoubt();
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const made = this.#made();
      if (!made?.groups.includes(nameOfGroup(group))) return;
      const groups = made.groups.filter((name) => name !== nameOfGroup(group));
      const now = this.#read();
      const base = this.#fingerprintOf(bytesOf(now)) === made.result ? made.base : undefined;
      const edited = base
        ? { ...this.#edit(base.bytes, this.#groupsNamed(groups)), kept: [] }
        : reversed(this.path, { bytes: bytesOf(now), memory: made.memory }, editsOf([group], this.path));
      const kept = idsOf(group, edited.kept);
      if (await this.#commit(now, { groups, base, kept }, edited)) return;
    }
    throw new Failure("Contested", `another program keeps rewriting ${this.path}`);
  }

  /** The ids of the group's steps that the file holds, or may hold since a write to it did not end. */
  stepsHeld(group: Group): string[] {
    const own = idsOf(group, editsOf([group], this.path));
    if ([this.#made(), this.#doubtful()].some((edit) => edit?.groups.includes(nameOfGroup(group))))
      return own;
    const kept = editsMade(this.#run.events, this.path).flatMap((edit) => edit.kept ?? []);
    return own.filter((id) => kept.includes(id));
  }

  #doubtful(): Editing | undefined {
    const last = this.#run.events.findLast(
      (event) => EDIT_EVENTS.has(event.event) && "path" in event && event.path === this.path,
    );
    return last?.event === "editing" ? last : undefined;
  }

  #made(): Editing | undefined {
    return editsMade(this.#run.events, this.path).findLast(({ stage }) => stage === this.#stage);
  }

  #surviving(): Group[] {
    return this.#groups.filter((group) => !this.#run.hasFailed(group));
  }

  #groupsNamed(names: readonly string[]): Group[] {
    return this.#groups.filter((group) => names.includes(nameOfGroup(group)));
  }

  #read(): Node {
    this.#run.host.files.refresh();
    const node = readNode(this.#run.host.files, this.path);
    if (node.type === "file" || node.type === "absent") return node;
    throw new Stale(`${this.path} is no longer a file`);
  }

  #fingerprintOf(bytes: Bytes | undefined): string {
    return bytes === undefined ? "absent" : this.#run.fingerprint.bytes(bytes);
  }

  #edit(bytes: Bytes | undefined, groups: readonly Group[]): Edited {
    const earlier = editsMade(this.#run.events, this.path).findLast(({ stage }) => stage < this.#stage);
    const memory = earlier ? earlier.memory : this.#run.ledger.shared.get(this.path);
    return editFile(this.path, { bytes, memory }, editsOf(groups, this.path));
  }

  /** The file with the surviving groups' edits. Where they fail together, each is tried alone to find whose fault it is. */
  async #checked(now: Node): Promise<Edited | undefined> {
    const groups = this.#surviving();
    try {
      return groups.length === 0 ? undefined : await this.#tried(now, groups);
    } catch (error) {
      if (!(error instanceof Failure) || groups.length === 1) throw error;
      for (const group of groups)
        await this.#tried(now, [group]).catch((own: unknown) => this.#run.fail(group, own));
      if (this.#surviving().length === groups.length) throw error;
      return this.#checked(now);
    }
  }

  async #tried(now: Node, groups: readonly Group[]): Promise<Edited> {
    const operations = editsOf(groups, this.path);
    const changed = operations.find((operation) => !holds(bytesOf(now), operation, operation.before));
    if (changed)
      throw new Stale(
        `someone changed ${describePart(changed.format, changed.part)} in ${this.path} since the plan`,
      );
    const edited = this.#edit(bytesOf(now), groups);
    const validators = operations.find(({ validate }) => validate)?.validate;
    const node = withBytes(now, edited.bytes, operations);
    if (validators && node.type === "file" && node.bytes !== this.#validated) {
      await validateCandidate(this.#run, this.path, node, validators);
      this.#validated = node.bytes;
    }
    return edited;
  }

  /** False where someone else wrote the file first. */
  async #commit(
    now: Node,
    state: Pick<Editing, "groups" | "base" | "kept">,
    edited: Edited,
  ): Promise<boolean> {
    const path = this.path;
    const { bytes, memory } = edited;
    const result = this.#fingerprintOf(bytes);
    const access =
      now.type === "file" ? { mode: now.mode, uid: now.uid, gid: now.gid } : this.#made()?.access;
    const editing: Editing = { event: "editing", stage: this.#stage, path, ...state, access, result, memory };
    if (bytes === bytesOf(now)) {
      await this.#run.record(editing, { event: "edited", path });
      return true;
    }
    await this.#run.record(this.#made() ? { ...editing, previous: { bytes: bytesOf(now) } } : editing);
    const to =
      now.type === "absent" && access && bytes !== undefined
        ? { type: "file" as const, bytes, ...access }
        : withBytes(now, bytes, editsOf(this.#groups, path));
    const isWritten = await writeOne(this.#run, { path, from: now, to });
    await this.#run.record({ event: isWritten ? "edited" : "unedited", path });
    return isWritten;
  }

  /** A run that ended amid a write left no word of whether the write took effect. */
  async #settleDoubt(): Promise<void> {
    const path = this.path;
    const last = this.#doubtful();
    if (last === undefined) return;
    const previous = (last.previous ?? last.base)?.bytes;
    let now = this.#read();
    if (tornPaths(this.#run).has(path) && now.type === "file" && previous !== undefined) {
      await writeOne(this.#run, { path, from: now, to: { ...now, ...last.access, bytes: previous } });
      now = this.#read();
    }
    const bytes = bytesOf(now);
    const before = this.#made()?.groups ?? [];
    const alteringEditsOf = (names: string[]): PartOperation[] =>
      editsOf(this.#groupsNamed(names), path).filter(altersPart);
    const arriving = alteringEditsOf(last.groups.filter((name) => !before.includes(name)));
    const leaving = alteringEditsOf(before.filter((name) => !last.groups.includes(name)));
    const showsEdit = (): boolean =>
      arriving.some((each) => holds(bytes, each, each.after)) ||
      // Someone may have put back one value, and the rest must then still be taken out.
      (leaving.some((each) => holds(bytes, each, each.before)) &&
        !leaving.some((each) => holds(bytes, each, each.after)));
    const tookEffect = this.#fingerprintOf(bytes) === last.result || (bytes !== previous && showsEdit());
    if (tookEffect) await syncFolders(this.#run.host.files, [parentOf(path)]);
    await this.#run.record({ event: tookEffect ? "edited" : "unedited", path });
  }

  async #guarded(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      for (const group of this.#groups) this.#run.fail(group, error, this.path);
    }
  }
}

function idsOf({ steps }: Group, operations: readonly PartOperation[]): string[] {
  return steps.flatMap(({ id, operation }) =>
    operation?.type === "part" && operations.includes(operation) ? id : [],
  );
}
