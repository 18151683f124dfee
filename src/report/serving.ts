// What a report says of a module's services and containers, beside its state. The dashboard says the same.
import { hasType, nameIn } from "#model/address.ts";
import type { ModuleStatus } from "#model/plan.ts";
import type { Stale, Unhealthy } from "#model/serving.ts";
import { listed } from "#model/wording.ts";

export interface Serving {
  unhealthy?: readonly Unhealthy[];
  stale?: readonly Stale[];
}

/** What the module's own message has is left out. */
export function servingNotes(
  { unhealthy = [], stale = [] }: Serving,
  { name, reason }: ModuleStatus,
): string[] {
  const isOwn = ({ modules }: Unhealthy | Stale): boolean => modules.includes(name);
  return [
    ...(reason === "Unhealthy" ? [] : unhealthy.filter(isOwn).map(({ message }) => message)),
    ...stale.filter(isOwn).map(sentenceOf),
  ];
}

function sentenceOf({ target, kind, paths, needs, certain }: Stale): string {
  const name = hasType(target, "container") ? `container ${nameIn(target)}` : nameIn(target);
  const has = paths.length > 1 ? "have" : "has";
  const what = `${listed(paths)}, which ${has} since ${kind === "files" ? "changed" : "been replaced"}`;
  const remedy = needs === "reload" || needs === "reboot" ? needs : "restart";
  return `${name} ${certain ? "runs" : "may run"} on an older ${what}; it needs a ${remedy}`;
}
