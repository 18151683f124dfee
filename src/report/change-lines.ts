import type { Disruption } from "../model/disruption.ts";
import { describeNode, FUTURE_ID } from "../model/node.ts";
import type { PathOperation, Step } from "../model/step.ts";
import { counted, listed } from "../model/wording.ts";
import { nameOfTarget } from "../plan/statuses.ts";
import { spelledOut } from "../model/setting.ts";
import { subjectOf } from "../plan/step-names.ts";
import type { Change } from "./changes.ts";
import { diffOf } from "./diff.ts";
import { besideLines, settingNotes } from "./settings.ts";
import { printable, type Paint, type Style } from "./style.ts";

const MAX_DIFF_LINES = { create: 8, update: 40, delete: 4 };
const MAX_LINE_LENGTH = 200;
const SKIPPED = "skipped under --root";

export interface Look {
  style: Style;
  /** Every change, and every diff whole. */
  verbose: boolean;
}

export function changeLines(change: Change, secrets: readonly string[], { style, verbose }: Look): string[] {
  const { action, resource, steps, done } = change;
  const [sign, paint] = (
    { create: ["+", style.green], update: ["~", style.yellow], delete: ["-", style.red] } as const
  )[action];
  const name = /^(file|directory|link|service):/.test(resource) ? subjectOf(change) : spelledOut(resource);
  const notes = [
    ...new Set([
      ...(done && !verbose && change.keys ? [listed(change.keys)] : []),
      ...steps.flatMap((step) => notesOf(step, done)),
    ]),
  ];
  const head = `  ${paint(sign)} ${printable(name)}${resource.startsWith("directory:") ? "/" : ""}`;
  const lost = steps.flatMap(({ operation }) =>
    operation?.type === "container" && operation.lost?.length
      ? [`would lose: ${operation.lost.join(", ")}`]
      : [],
  );
  const diff = done && !verbose ? [] : diffOf(change, secrets);
  const limit = change.keys ? MAX_DIFF_LINES.update : MAX_DIFF_LINES[action];
  const shown =
    verbose || diff.length <= limit + 1
      ? diff
      : [...diff.slice(0, limit), `(${counted(diff.length - limit, "more line")})`];
  return [
    notes.length > 0 ? `${head}  ${style.dim(printable(notes.join("; ")))}` : head,
    ...lost.map(
      (line) => `      ${style.yellow(printable(done ? line.replace("would lose", "lost") : line))}`,
    ),
    ...shown.map((line) => `      ${diffLine(line, style, verbose)}`),
    ...besideLines(change, verbose).map((line) => `    ${style.yellow(printable(line))}`),
  ];
}

function diffLine(line: string, style: Style, verbose: boolean): string {
  const text = printable(
    verbose || line.length <= MAX_LINE_LENGTH ? line : `${line.slice(0, MAX_LINE_LENGTH)}...`,
  );
  const paints: Record<string, Paint> = { "+": style.green, "-": style.red };
  const sign = text.charAt(0);
  return /[-+ ]/.test(sign)
    ? (paints[sign] ?? style.dim)(`${sign} ${text.slice(1)}`.trimEnd())
    : style.dim(text);
}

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

const PAST = {
  reload: "reloaded",
  restart: "restarted",
  recreate: "recreated",
  stop: "stopped",
  reboot: "rebooted",
};
export const FATES = {
  itself: "returns by itself",
  restored: "Lightfoot starts it again",
  never: "DOES NOT RETURN",
};

/** Each beside its reason, with the collateral under its cause. */
export function disruptionLines(
  disruptions: readonly (Disruption & { done?: boolean })[],
  style: Style,
): string[] {
  const heads = disruptions.map((each) => {
    const verb = each.done && !each.skipped ? PAST[each.action] : each.action;
    return `${each.collateral ? "  " : ""}! ${verb} ${printable(nameOfTarget(each))}`;
  });
  const width = Math.max(0, ...heads.map((head) => head.length));
  return disruptions.map(({ action, because, returns, skipped }, index) => {
    const head = heads[index] ?? "";
    const paint = action === "reload" ? style.cyan : returns === "never" ? style.red : style.magenta;
    const fate = returns ? `; ${returns === "never" ? style.red(FATES.never) : FATES[returns]}` : "";
    return `  ${paint(head)}${" ".repeat(width - head.length)}  because ${printable(because)}${fate}${skipped ? style.dim(` (${SKIPPED})`) : ""}`;
  });
}
