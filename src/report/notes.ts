import { describeNode, FUTURE_ID } from "../model/node.ts";
import type { PathOperation, Step } from "../model/step.ts";
import { listed } from "../model/wording.ts";
import { settingNotes } from "./settings.ts";

export const SKIPPED = "skipped under --root";

export function notesOf({ operation, verdict, override, skipped, down }: Step, done: boolean): string[] {
  const notes: string[] = [];
  if (operation?.type === "path") notes.push(...pathNotes(operation));
  if (operation?.type === "setting") notes.push(...settingNotes(operation, done));
  if (operation?.type === "run")
    notes.push(
      operation.running
        ? done && !skipped
          ? "started"
          : down
            ? "start again"
            : "start"
        : done && !skipped
          ? "stopped"
          : "stop",
    );
  if (operation?.type === "container" && operation.fields.length > 0 && !done)
    notes.push(listed(operation.fields));
  if (verdict === "found") notes.push(override ? "taken over" : "found here, and different");
  if (verdict === "drift")
    notes.push(
      override
        ? `someone else's change is ${override === "force" ? "forced" : "reverted"}`
        : "changed by someone else",
    );
  if (verdict === "giveBack") notes.push("no longer declared");
  return skipped ? [...notes, SKIPPED] : notes;
}

function pathNotes({ before, after }: PathOperation): string[] {
  const octal = (mode: number): string => mode.toString(8).padStart(4, "0");
  const was =
    before.type !== "absent" &&
    after.type !== "absent" &&
    (before.type !== after.type || before.type === "link")
      ? [`was ${describeNode(before)}`]
      : [];
  if (after.type === "link") return [`-> ${after.target}`, ...was];
  if (!("mode" in after)) return [];
  const old = before.type === after.type && "mode" in before ? before : undefined;
  const differs = (
    name: string,
    from: number | undefined,
    to: number | undefined,
    spell: (id: number) => string,
  ): string[] =>
    to === undefined || to === from
      ? []
      : [`${name} ${from === undefined ? "" : `${spell(from)} -> `}${spell(to)}`];
  const isUsual = old === undefined && after.mode === (after.type === "file" ? 0o644 : 0o755);
  return [
    ...(isUsual ? [] : differs("mode", old?.mode, after.mode, octal)),
    ...differs("owner", old?.uid, after.uid, spellId),
    ...differs("group", old?.gid, after.gid, spellId),
    ...was,
  ];
}

function spellId(id: number): string {
  return id === FUTURE_ID ? "(to be made)" : String(id);
}
