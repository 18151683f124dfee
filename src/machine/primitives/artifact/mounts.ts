// A mount holds on to a folder itself, not to its name, so it does not follow a replacement.
import { isTree, type ArtifactOperation } from "#model/artifact.ts";
import { Failure } from "#model/diagnostic.ts";
import { followed } from "#model/disk.ts";
import { isWithin } from "#model/paths.ts";
import { operationsOf, type Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import type { PlanDraft } from "../draft.ts";
import type { PlanInput } from "../input.ts";
import { isInKept } from "./survey.ts";

export function requireMovable({ observation }: PlanInput, { path }: ArtifactOperation): void {
  const point = observation.mountPoints?.().find((each) => isWithin(each, path));
  if (point === undefined) return;
  const message = `${path} cannot be replaced whole, since ${point} is a mount point; use a path with no mount at or under it`;
  throw new Failure("Mounted", message);
}

export function replacesArtifact({ operation }: Step): boolean {
  return operation?.type === "artifact" && operation.before.type !== "absent" && !operation.isAccessOnly;
}

/** A container that nobody restarts would be left with an empty folder. */
export function spareMountedArtifacts(draft: PlanDraft): void {
  const { revision, observation } = draft.input;
  const steps = draft.steps.filter(replacesArtifact);
  if (steps.length === 0) return;
  const replaced = new Set(operationsOf(draft.steps, "container").map(({ step }) => step.before?.id));
  const declared = new Set(
    revision.consumers.flatMap(({ type, name }) => (type === "container" ? name : [])),
  );
  for (const { operation, module } of steps) {
    if (operation?.type !== "artifact") continue;
    const { path, before, after, sharing } = operation;
    const isRemoved = after.type === "absent";
    if (!isRemoved && before.type === "version" && !isTree(before.content)) continue;
    const listing = before.type === "version" ? observation.artifacts?.listing(before.content) : undefined;
    const isLost = (source: string): boolean => {
      const place = followed(observation.disk, source);
      const inside = place.slice(path.length);
      return (
        place === path ||
        (isWithin(place, path) && !isInKept(sharing, inside) && (listing?.has(inside) ?? true))
      );
    };
    const names = (observation.live?.containers ?? [])
      .filter(({ id, name, running }) => running && !replaced.has(id) && (isRemoved || !declared.has(name)))
      .filter(({ config }) =>
        config.volumes.some(({ type, source }) => type === "bind" && source && isLost(source)),
      )
      .map(({ name }) => `container ${name}`);
    const advice = isRemoved
      ? "take the mount away first"
      : "declare that, or stop it, or mount the folder above";
    if (names.length > 0)
      draft.block(
        module,
        "Mounted",
        `${path} cannot be ${isRemoved ? "removed" : "replaced"} while it is mounted in ${listed(names)}; ${advice}`,
      );
  }
}
