import type { Mount } from "#model/container.ts";
import { followed } from "#model/disk.ts";
import type { Action } from "#model/intent.ts";
import { recordAt } from "#model/ledger.ts";
import { isWithin } from "#model/paths.ts";
import type { PartOperation, PathOperation, Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import type { PlanDraft } from "../draft.ts";

interface Mounter {
  name: string;
  place: string;
  /** The step that ends the mount, where this plan has one. */
  ending?: Step;
}

/** Whether the step deletes a file or a folder, or puts something of another type in its place. */
export function unlinks(step: Step): step is Step & { operation: PathOperation | PartOperation } {
  const { operation } = step;
  if (operation?.type === "part") return operation.removesFile === true;
  if (operation?.type !== "path") return false;
  const { before, after } = operation;
  return (before.type === "file" || before.type === "directory") && after.type !== before.type;
}

/** Whether the step puts back a deleted file that the action's container mounts on its own, and cannot start without. */
export function repairsMount({ verdict, operation }: Step, { consumer }: Action): boolean {
  if (verdict !== "drift" || operation?.type !== "path" || operation.before.type === "file") return false;
  return consumer.reads.some(({ mounted, path }) => mounted && path === operation.path);
}

/** Keeps what a container mounts from being deleted. It would go on using the deleted file, and lose what it writes. */
export function spareMounted(draft: PlanDraft): void {
  const steps = draft.steps.filter(unlinks).filter((step) => !replacesPlaceholder(draft, step));
  const mounters = steps.length === 0 ? [] : mountersOf(draft);
  for (const step of steps) {
    const { operation, module } = step;
    const { path } = operation;
    const all = mounters.filter(({ place }) => isWithin(place, path));
    const staying = [...new Set(all.flatMap(({ name, ending }) => (ending ? [] : `container ${name}`)))];
    if (staying.length === 0) {
      if (all.length > 0)
        step.with = [...(step.with ?? []), ...all.flatMap(({ ending }) => ending?.module ?? [])];
    } else if (
      step.verdict !== "giveBack" ||
      (operation.type === "path" && operation.after.type !== "absent")
    ) {
      const message = `${path} cannot be deleted or replaced while it is mounted in ${listed(staying)}; take the mount away first`;
      draft.block(module, "Mounted", message);
    } else {
      draft.warn(`${path} is no longer declared, and stays because it is mounted in ${listed(staying)}`);
      leave(step);
    }
  }
}

/** Docker makes an empty folder where a mount's source is missing, as after a boot. Our file takes its place again. */
function replacesPlaceholder({ input }: PlanDraft, { id, operation }: Step): boolean {
  if (operation?.type !== "path" || operation.before.type !== "directory") return false;
  return operation.after.type === "file" && recordAt(input.ledger, "path", id)?.wrote.type === "file";
}

function leave(step: Step): void {
  const { operation } = step;
  step.verdict = "leave";
  step.operation =
    operation?.type === "part"
      ? { ...operation, edit: "forget", before: undefined, after: undefined, removesFile: undefined }
      : undefined;
}

function mountersOf({ input, steps }: PlanDraft): Mounter[] {
  const { live, disk } = input.observation;
  const mounters = (name: string, mounts: readonly Mount[] = [], ending?: Step): Mounter[] =>
    mounts.flatMap(({ type, source }) =>
      type === "bind" && source ? { name, place: followed(disk, source), ending } : [],
    );
  const replacing = new Map<string | undefined, Step>();
  const coming: Mounter[] = [];
  for (const step of steps) {
    if (step.operation?.type !== "container") continue;
    const { name, spec, before } = step.operation.step;
    replacing.set(before?.id, step);
    coming.push(...mounters(name, spec?.volumes));
  }
  const there = (live?.containers ?? []).flatMap(({ id, name, config }) =>
    mounters(name, config.volumes, replacing.get(id)),
  );
  return [...there, ...coming];
}
