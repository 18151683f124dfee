import type { Target } from "./address.ts";
import type { Client } from "./client.ts";

export const LEVELS = ["none", "reload", "restart", "cutover"] as const;

export type Level = (typeof LEVELS)[number];

/** How a thing that stops comes back: by itself, because we start it again, or not at all. */
export type Return = "itself" | "restored" | "never";

export interface Disruption {
  target: Target;
  action: "reload" | "restart" | "recreate" | "stop" | "reboot";
  because: string;
  /** It is disturbed only because something else is. */
  collateral: boolean;
  /** For collateral, the target that takes it along. */
  follows?: Target;
  returns?: Return;
  /** It stops because a module was left out, which may be a mistake. */
  omitted?: boolean;
  /** Docker comes back with other storage, and so without its containers, images and volumes. */
  hidesData?: boolean;
  /** Why it needs an approval although nothing else stops. It follows "it", as in "it holds data". */
  risk?: string;
  /** It is not running, so this restart is only a start. */
  starts?: boolean;
  /** It needs the real systemd, Docker or kernel, which `--root` never touches. */
  skipped?: boolean;
  /** No module says that it reads the files, so it needs an approval whatever level is allowed. */
  undeclared?: Evidence[];
  /** Who is connected to it now. It changes by itself, so nothing stores it, and no approval depends on it. */
  clients?: Client[];
}

/** Why a service seems to read a file. */
export interface Evidence {
  path: string;
  evidence: string;
}

export function isUndeclared({ undeclared, skipped }: Pick<Disruption, "undeclared" | "skipped">): boolean {
  return undeclared !== undefined && !skipped;
}

/** The action, as people are told of it. */
export function verbOf({
  action,
  starts,
}: Pick<Disruption, "action" | "starts">): Disruption["action"] | "start" {
  return starts ? "start" : action;
}

export function exceeds(level: Level, limit: Level): boolean {
  return LEVELS.indexOf(level) > LEVELS.indexOf(limit);
}

/** Disruptions with the same key count as one, whatever their causes. The key is stored in the ledger. */
export function keyOfDisruption({ target, action }: Disruption): string {
  return `${target} ${action}`;
}

export function levelOf(
  disruptions: readonly Pick<
    Disruption,
    "action" | "collateral" | "omitted" | "hidesData" | "returns" | "risk"
  >[],
): Level {
  let highest: Level = "none";
  for (const { action, collateral, omitted, hidesData, returns, risk } of disruptions) {
    const isCutover = collateral || omitted || hidesData || returns === "never" || action === "reboot";
    const level = risk ? "cutover" : action === "reload" ? "reload" : isCutover ? "cutover" : "restart";
    if (exceeds(level, highest)) highest = level;
  }
  return highest;
}
