import { nameOfTarget } from "#machine/primitives/step-names.ts";
import { hasType, nameIn } from "#model/address.ts";
import { verbOf, type Disruption } from "#model/disruption.ts";
import type { Outcome } from "#model/outcome.ts";
import type { StayingReport } from "./plan-report.ts";
import type { Redactor } from "#model/redaction.ts";
import { spelledOut } from "#model/setting.ts";
import type { Step } from "#model/step.ts";
import { counted, listed } from "#model/wording.ts";
import { notesOfChange, otherPackageLines, SKIPPED, type ResourceChange } from "./changes.ts";
import { clientsSentence } from "./clients.ts";
import { diffOf } from "./diff.ts";
import { namesOf } from "./key-names.ts";
import { printable, type Look, type Paint, type Style } from "./style.ts";

const MAX_DIFF_LINES = { create: 8, update: 40, delete: 4 };
const MAX_LINE_LENGTH = 200;

export function changeLines(change: ResourceChange, redactor: Redactor, look: Look): string[] {
  const { style, verbose } = look;
  const { action, resource, steps, done } = change;
  const safe = (text: string): string => printable(redactor.sentence(text));
  const [sign, paint] = (
    { create: ["+", style.green], update: ["~", style.yellow], delete: ["-", style.red] } as const
  )[action];
  const name = ["file", "directory", "link", "service"].some((type) => hasType(resource, type))
    ? nameIn(resource)
    : spelledOut(resource);
  const quote = (text: string): string => redactor.sentence(redactor.quote(text));
  const namesIn = (step: Step): string[] => namesOf(step, { quote });
  // The keys that go are named in their own note.
  const kept = steps.filter(
    ({ operation, verdict }) => action === "delete" || operation?.type !== "part" || verdict !== "giveBack",
  );
  // A new account has all its fields, and a package's notes tell of its hold.
  const areKeysTold =
    hasType(resource, "package") || (action === "create" && steps[0]?.operation?.type === "setting");
  const keys = done && !verbose && !areKeysTold ? kept.flatMap(namesIn) : [];
  const notes = [...new Set([...(keys.length > 0 ? [listed(keys)] : []), ...notesOfChange(change, namesIn)])];
  const head = `  ${paint(sign)} ${safe(name)}${hasType(resource, "directory") ? "/" : ""}`;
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
    ...shown.map((line) => `      ${diffLine(line, look)}`),
    ...otherPackageLines(change, look).map((line) => `    ${style.yellow(safe(line))}`),
  ];
}

function diffLine(line: string, { style, verbose }: Look): string {
  const text = printable(
    verbose || line.length <= MAX_LINE_LENGTH ? line : `${line.slice(0, MAX_LINE_LENGTH)}...`,
  );
  const paints: Record<string, Paint> = { "+": style.green, "-": style.red };
  const sign = text.charAt(0);
  return /[-+ ]/.test(sign)
    ? (paints[sign] ?? style.dim)(`${sign} ${text.slice(1)}`.trimEnd())
    : style.dim(text);
}

const PAST = {
  start: "started",
  reload: "reloaded",
  restart: "restarted",
  recreate: "recreated",
  stop: "stopped",
  reboot: "rebooted",
};

export const RETURNS = {
  itself: "returns by itself",
  restored: "Lightfoot starts it again",
  never: "DOES NOT RETURN",
};

/** One line for each disruption with its reason. Collateral ones are indented under their cause. */
export function disruptionLines(
  disruptions: readonly (Disruption & { done?: boolean })[],
  style: Style,
): string[] {
  const heads = disruptions.map((each) => {
    const verb = each.done && !each.skipped ? PAST[verbOf(each)] : verbOf(each);
    return `${each.collateral ? "  " : ""}! ${verb} ${printable(nameOfTarget(each))}`;
  });
  const width = Math.max(0, ...heads.map((head) => head.length));
  return disruptions.flatMap((disruption, index) => {
    const { action, because, returns, skipped, collateral } = disruption;
    const head = heads[index] ?? "";
    const paint = action === "reload" ? style.cyan : returns === "never" ? style.red : style.magenta;
    const afterwards = returns
      ? `; ${returns === "never" ? style.red(RETURNS.never) : RETURNS[returns]}`
      : "";
    const clients = clientsSentence(disruption);
    return [
      `  ${paint(head)}${" ".repeat(width - head.length)}  because ${printable(because)}${afterwards}${skipped ? style.dim(` (${SKIPPED})`) : ""}`,
      ...(clients ? [`${collateral ? "  " : ""}      ${style.yellow(printable(clients))}`] : []),
    ];
  });
}

/** What is no longer declared, but is left on the machine. */
export function stayingOf({ steps }: Pick<Outcome, "steps">): StayingReport[] {
  return steps.flatMap(({ module, resource, staying }) => (staying ? { module, resource, ...staying } : []));
}

export function stayingLines(outcome: Outcome, module: string, style: Style): string[] {
  return stayingOf(outcome)
    .filter((each) => each.module === module)
    .map(({ what, because }) => {
      const name = printable(outcome.redactor.sentence(what));
      return `  = ${name}  ${style.dim(`no longer declared, and stays: ${because}`)}`;
    });
}
