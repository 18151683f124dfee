import { describeNode, FUTURE_ID } from "../model/node.ts";
import type { PathOperation, Step } from "../model/step.ts";
import { listed } from "../model/wording.ts";
import { settingNotes } from "./settings.ts";

export const SKIPPED = "skipped under --root";

export function notesOf(step: Step, done: boolean): string[] {
  const notes = [...operationNotes(step, done), ...verdictNotes(step)];
  return step.skipped ? [...notes, SKIPPED] : notes;
}

function operationNotes({ operation, skipped, down, sensitive }: Step, done: boolean): string[] {
  switch (operation?.type) {
    case "path":
      return sensitive ? hiddenPathNotes(operation) : pathNotes(operation);
    case "part":
      if (operation.name === undefined) return [];
      return [
        `${operation.after === undefined ? (done ? "removed" : "remove") : done ? "added" : "add"} ${operation.name}`,
      ];
    case "setting":
      return settingNotes(operation, done);
    case "container":
      return operation.fields.length > 0 && !done ? [listed(operation.fields)] : [];
    case "run":
      if (done && !skipped) return [operation.running ? "started" : "stopped"];
      if (!operation.running) return ["stop"];
      return [down ? "start again" : "start"];
    default:
      return [];
  }
}

function verdictNotes({ verdict, override }: Step): string[] {
  if (verdict === "found") return [override ? "taken over" : "found here, and different"];
  if (verdict === "giveBack") return ["no longer declared"];
  if (verdict !== "drift") return [];
  if (!override) return ["changed by someone else"];
  return [override === "force" ? "forced over someone else's change" : "someone else's change is reverted"];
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

/** Says what differs, and not how. The mode that a secret gets by default tells nothing. */
function hiddenPathNotes(operation: PathOperation): string[] {
  return pathNotes(operation).map((note) =>
    note === "mode 0600" ? note : note.replace(/^(mode|owner|group|->|was a link to) .*/s, "$1 [hidden]"),
  );
}

function spellId(id: number): string {
  return id === FUTURE_ID ? "(to be made)" : String(id);
}
