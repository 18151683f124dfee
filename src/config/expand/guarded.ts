// Tells the scope's Guard which entries exist only because of a fact that the machine reported.
import { spell } from "../documents/document.ts";
import { KINDS } from "../kinds/index.ts";
import { dependsOnReported, type Guard } from "../render/guard.ts";
import { type Resolved, resolveEntry } from "../render/resolve-entry.ts";
import { trailOf } from "./places.ts";

export interface Branch {
  /** A reported fact that a condition or a loop on the way here has read. */
  fact?: string;
}

/** Evaluates a condition or a loop's list, and notes on the branch any fact that it reads. */
export function deciding<T>(guard: Guard, branch: Branch, work: () => T): T {
  const { value, fact } = guard.under(branch.fact, () => guard.track(work));
  branch.fact ??= fact;
  return value;
}

/** A certificate vouches for its names, and all the text of a sensitive entry is secret, so neither may read a fact at all. */
export function resolveGuarded(branch: Branch, ...given: Parameters<typeof resolveEntry>): Resolved {
  const [module, entry, { guard }] = given;
  const own = { fact: branch.fact };
  const resolved = deciding(guard, own, () => resolveEntry(...given));
  const what = KINDS[entry.kind]!.generates
    ? "is generated"
    : resolved.isAllSecret && "is sensitive, and is made";
  if (own.fact === undefined || !what) return resolved;
  const message = `${spell(entry.pointer)} (${trailOf(module, resolved.origin)}) ${what} ${dependsOnReported(own.fact)}`;
  return { ...resolved, blocked: { reason: "TemplateFailed", message } };
}
