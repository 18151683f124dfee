import type { PathChange } from "../../machine/primitives/path/driver/path-change.ts";
import { textOf } from "../../model/bytes.ts";
import type { UnitPlan } from "./install.ts";
import { AGENT_UNIT } from "./unit.ts";

const PAST = {
  create: "Created",
  update: "Updated",
  delete: "Deleted",
  start: "Started",
  restart: "Restarted",
  stop: "Stopped",
};

export function unitJson({ changes, job, skipped }: UnitPlan, done: boolean): object {
  const written = changes.map((change) => {
    const { path, from, to } = change;
    const resource = `${from.type === "link" || to.type === "link" ? "link" : "file"}:${path}`;
    return { resource, action: actionOf(change), content: contentOf(change), done };
  });
  const service = { resource: `service:${AGENT_UNIT}`, action: job, skipped: skipped || undefined };
  return { version: 1, changes: job ? [...written, { ...service, done: done && !skipped }] : written };
}

export function unitText({ changes, job, skipped }: UnitPlan, done: boolean): string {
  const line = (verb: keyof typeof PAST, what: string): string =>
    `${done ? PAST[verb] : `Would ${verb}`} ${what}\n`;
  const lines = changes.map((change) => {
    const shown = done ? undefined : contentOf(change)?.replaceAll(/^(?=.)/gm, "    ");
    return line(actionOf(change), change.path) + (shown ? `\n${shown}\n` : "");
  });
  if (job) lines.push(skipped ? `Skipped under --root: ${job} ${AGENT_UNIT}\n` : line(job, AGENT_UNIT));
  return lines.join("") || "Nothing to do.\n";
}

function actionOf({ from, to }: PathChange): "create" | "update" | "delete" {
  return from.type === "absent" ? "create" : to.type === "absent" ? "delete" : "update";
}

function contentOf({ to }: PathChange): string | undefined {
  return to.type === "file" ? textOf(to.bytes) : undefined;
}
