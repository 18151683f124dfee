import type { MachineRow } from "#model/pool-report.ts";
import { inWords, type Mark } from "../parts/inline.tsx";

export const PROGRESS_MARKS: Record<MachineRow["state"], Mark> = {
  Updated: { label: "Updated", icon: "check", tone: "good" },
  Updating: { label: "Updating", icon: "turning", tone: "busy" },
  Waiting: { label: "Waiting", icon: "ring", tone: "plain" },
  Stalled: { label: "Stalled", icon: "pause", tone: "warn" },
};

/** Whether it is updated, whether it is degraded and whether it can serve are three questions, with a mark each. */
export function marksOf(row: MachineRow): Mark[] {
  const [{ state, degraded }, unready] = [row, unreadinessOf(row)];
  const marks = [PROGRESS_MARKS[state]];
  if (degraded) marks.push({ label: inWords(degraded.reason), icon: "alert", tone: "bad" });
  if (unready)
    marks.push({
      label: inWords(unready.reason),
      icon: unready.reason === "Cordoned" ? "barred" : "down",
      tone: "severe",
    });
  return marks;
}

/** The one mark to show where there is no room for more. */
export function leadingMark(marks: readonly Mark[]): Mark {
  return marks[1] ?? marks[0]!;
}

export function causesOf(row: MachineRow): string[] {
  const { state, reason, message, degraded } = row;
  const progress = reason === "AwaitingApproval" ? `${message}, and needs an approval` : message;
  const causes = [degraded?.message, unreadinessOf(row)?.message, state === "Updated" ? undefined : progress];
  return [...new Set(causes.filter((each) => each !== undefined))];
}

/** Being down for its own update is part of Updating. */
function unreadinessOf({ state, unready }: MachineRow): MachineRow["unready"] {
  return unready?.reason === "Disrupted" && state === "Updating" ? undefined : unready;
}
