import type { Level } from "../../../../model/disruption.ts";
import { counted, listed } from "../../../../model/wording.ts";
import { capitalised, partsOf } from "../parts/words.ts";
import type { Disturbed } from "./graph-model.ts";

/** A plan in one sentence: the worst that it does. */
export function verdictOf(level: Level, disruptions: readonly Disturbed[]): string {
  const named = (test: (each: Disturbed) => boolean): string[] => [
    ...new Set(disruptions.filter(test).map(({ target }) => partsOf(target).name)),
  ];
  if (level === "none") return "Nothing is disturbed";
  if (level === "reload") return `Reloads ${listed(named(() => true))}, and stops nothing`;
  const isOwn = ({ collateral, action }: Disturbed): boolean => !collateral && action !== "reload";
  const verbs = (["reboot", "stop", "recreate", "restart"] as const).flatMap((action) => {
    const names = named((each) => isOwn(each) && each.action === action);
    return names.length > 0 ? `${action}s ${listed(names)}` : [];
  });
  const others = named(({ collateral, action }) => collateral && action !== "reload");
  const too =
    others.length > 0 ? [`stops ${counted(others.length, verbs.length > 0 ? "other" : "thing")}`] : [];
  const all = [...verbs, ...too];
  const sentence = all.length > 1 ? `${all.slice(0, -1).join(", ")}, and ${all.at(-1)}` : all.join("");
  return capitalised(sentence);
}

export function lossOf(disruptions: readonly Disturbed[]): string | undefined {
  const lost = disruptions.filter(({ returns }) => returns === "never").map(({ target }) => partsOf(target));
  if (lost.length === 0) return undefined;
  const names = lost.map(({ kind, name }) => (kind === "Container" ? `container ${name}` : name));
  return `Would stay down: ${names.join(", ")}.`;
}
