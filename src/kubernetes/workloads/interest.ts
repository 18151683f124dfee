import { asksForReloader, namesObjects, reloaderChoice, type Catalogue, type Choice } from "./reloader.ts";
import type { SourceId, Workload } from "./workload.ts";
import { ANNOTATIONS, BadAnnotation, parseNarrowing, quoted, splitId } from "./workload.ts";

/** The part of one Secret or ConfigMap whose change would roll a workload. */
export interface Followed {
  keys: string[];
  isWhole: boolean;
  /** Those of `keys` that the annotation gave. */
  narrowedTo: string[];
  isOnlyWhilePresent: boolean;
}

export interface Interest {
  isOptedIn: boolean;
  /** For a workload that has not opted in, what it would follow if it did. */
  followed: Map<SourceId, Followed>;
  /** An invalid annotation. Until it is fixed nothing rolls, and no change is forgotten. */
  error?: string;
  warnings: string[];
}

/** Whether the controller needs to track this workload. */
export function isOfConcern(workload: Workload, honoursReloader: boolean): boolean {
  const { annotations, podAnnotations } = workload;
  if (ANNOTATIONS.reload in annotations || ANNOTATIONS.record in annotations) return true;
  return ANNOTATIONS.reload in podAnnotations || (honoursReloader && asksForReloader(workload));
}

/** Whether a change to this object of its namespace could bear on it. */
export function mayFollow(workload: Workload, id: SourceId, honoursReloader: boolean): boolean {
  return workload.uses.has(id) || (honoursReloader && namesObjects(workload, splitId(id)[0]));
}

/** Reloader's annotations count if there is a `catalogue`, and ours does not say otherwise. */
export function interestOf(workload: Workload, catalogue: Catalogue | undefined): Interest {
  const { annotations, podAnnotations, uses } = workload;
  const reload = annotations[ANNOTATIONS.reload];
  const isReloaders = reload === undefined && catalogue !== undefined && asksForReloader(workload);
  const isOptedIn = isReloaders || (reload !== undefined && reload !== "false");
  const everything: Choice = new Map(Array.from(uses.keys(), (id) => [id, "always"]));
  try {
    if (reload !== undefined && reload !== "true" && reload !== "false")
      throw new BadAnnotation(`${ANNOTATIONS.reload} is ${quoted(reload)}. Write "true" or "false".`);
    const choice = isReloaders ? reloaderChoice(workload, catalogue) : everything;
    const narrowing = parseNarrowing(isOptedIn ? (annotations[ANNOTATIONS.keys] ?? "") : "");
    const followed = follow(workload, choice, narrowing);
    const warnings = [...narrowing.keys()]
      .filter((id) => !followed.get(id)?.narrowedTo.length)
      .map((id) => `${ANNOTATIONS.keys} names ${id}, which this workload does not take whole.`);
    if (reload === undefined && ANNOTATIONS.reload in podAnnotations)
      warnings.push(
        `${ANNOTATIONS.reload} is on the pod template, where it does nothing. Move it to the ${workload.kind}'s own metadata.`,
      );
    return { isOptedIn, followed, warnings };
  } catch (error) {
    if (!(error instanceof BadAnnotation)) throw error;
    const followed = follow(workload, everything, new Map());
    return { isOptedIn, followed, error: error.message, warnings: [] };
  }
}

function follow(
  { uses }: Workload,
  choice: Choice,
  narrowing: Map<SourceId, string[]>,
): Map<SourceId, Followed> {
  const entries = Array.from(choice, ([id, when]): [SourceId, Followed] => {
    // If only an annotation names the object, its used keys are unknown, so all count.
    const { keys = [], isWhole = true } = uses.get(id) ?? {};
    const narrowedTo = isWhole ? (narrowing.get(id) ?? []) : [];
    const followed = {
      keys: [...new Set([...keys, ...narrowedTo])].toSorted(),
      isWhole: isWhole && narrowedTo.length === 0,
      narrowedTo,
      isOnlyWhilePresent: when === "while-present",
    };
    return [id, followed];
  });
  return new Map(entries);
}

/** The objects that must be read to judge a workload: those that it follows, and those that its Pods cannot do without. */
export function sourcesOf({ uses }: Workload, { followed }: Interest): SourceId[] {
  return [...new Set([...followed.keys(), ...uses.keys()])];
}
