import type { Redactor } from "../model/redaction.ts";
import { spelledOut } from "../model/setting.ts";
import { counted, listed } from "../model/wording.ts";
import { subjectOf } from "../machine/primitives/step-names.ts";
import type { Change } from "./changes.ts";
import { diffOf } from "./diff.ts";
import { notesOf } from "./notes.ts";
import { besideLines } from "./settings.ts";
import { printable, type Look, type Paint, type Style } from "./style.ts";

const MAX_DIFF_LINES = { create: 8, update: 40, delete: 4 };
const MAX_LINE_LENGTH = 200;

export function changeLines(change: Change, redactor: Redactor, { style, verbose }: Look): string[] {
  const { action, resource, steps, done } = change;
  const safe = (text: string): string => printable(redactor.sentence(text));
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
  const head = `  ${paint(sign)} ${safe(name)}${resource.startsWith("directory:") ? "/" : ""}`;
  const lost = steps.flatMap(({ operation }) =>
    operation?.type === "container" && operation.lost?.length
      ? [`would lose: ${operation.lost.join(", ")}`]
      : [],
  );
  const diff = done && !verbose ? [] : diffOf(change, redactor);
  const limit = change.keys ? MAX_DIFF_LINES.update : MAX_DIFF_LINES[action];
  const shown =
    verbose || diff.length <= limit + 1
      ? diff
      : [...diff.slice(0, limit), `(${counted(diff.length - limit, "more line")})`];
  return [
    notes.length > 0 ? `${head}  ${style.dim(safe(notes.join("; ")))}` : head,
    ...lost.map((line) => `      ${style.yellow(safe(done ? line.replace("would lose", "lost") : line))}`),
    ...shown.map((line) => `      ${diffLine(line, style, verbose)}`),
    ...besideLines(change, verbose).map((line) => `    ${style.yellow(safe(line))}`),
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
