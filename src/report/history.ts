import { GROUNDWORK } from "../model/groundwork.ts";
import type { HistoryEntry, Override } from "../model/history.ts";
import { counted, listed } from "../model/wording.ts";
import { nameOfTarget, subjectOf } from "../plan/step-names.ts";
import { REPORT_VERSION } from "./json.ts";
import { indented, printable, type Style } from "./style.ts";
import { paintOf } from "./text.ts";

const MAX_OVERRIDES = 10;
const DONE = { take: "took", force: "forced", revert: "reverted" };

export interface HistoryReport {
  version: number;
  entries: (Omit<HistoryEntry, "documents"> & { documents: string[] })[];
}

/** `root` goes before each saved path, so that it can be opened as it is printed. */
export function historyJson(entries: readonly HistoryEntry[], root: string): HistoryReport {
  const shown = entries.map(({ documents, overrides, ...entry }) => ({
    ...entry,
    overrides: overrides.map((each) => ({ ...each, saved: each.saved && root + each.saved })),
    documents: Object.keys(documents),
  }));
  return { version: REPORT_VERSION, entries: shown };
}

export function historyText(
  entries: readonly HistoryEntry[],
  root: string,
  isDetailed: boolean,
  style: Style,
): string {
  if (entries.length === 0) return "Nothing has been done on this machine yet.\n";
  return `${entries.flatMap((entry) => entryLines(entry, root, isDetailed, style)).join("\n")}\n`;
}

function entryLines(entry: HistoryEntry, root: string, isDetailed: boolean, style: Style): string[] {
  const {
    number,
    time,
    user,
    command,
    reason,
    approval,
    allow,
    changeCount,
    changes,
    disruptions,
    overrides,
  } = entry;
  const made = [
    ...(changeCount > 0
      ? [`${counted(changeCount, "change")} in ${listed(changes.map(({ module }) => module))}`]
      : []),
    ...(disruptions.length > 0
      ? [listed(disruptions.map((each) => `${each.action} ${nameOfTarget(each)}`))]
      : []),
  ];
  const unlisted = changeCount - changes.length;
  const details = [
    ...(reason ? [`reason: ${reason}`] : []),
    ...(approval ? [`approved: ${approval}`] : []),
    ...(allow ? [`allowed: ${allow}`] : []),
    ...(entry.changedDocuments.length > 0
      ? [`documents: ${isDetailed ? entry.changedDocuments.join(", ") : listed(entry.changedDocuments)}`]
      : []),
    ...(made.length > 0 ? [made.join("; ")] : []),
    ...(isDetailed
      ? [
          ...changes.map(({ module, resource }) => `  ${module}: ${resource}`),
          ...(unlisted > 0 ? [`  and ${unlisted} more`] : []),
        ]
      : []),
    ...(isDetailed ? disruptions.map((each) => `  ${each.action} ${nameOfTarget(each)}`) : []),
    ...overrides.slice(0, isDetailed ? undefined : MAX_OVERRIDES).map((each) => overrideLine(each, root)),
    ...(!isDetailed && overrides.length > MAX_OVERRIDES
      ? [`and ${overrides.length - MAX_OVERRIDES} more; see lightfoot history ${number}`]
      : []),
  ];
  const troubles = entry.modules.filter(({ state, reason }) => state !== "Ready" && reason !== GROUNDWORK);
  return [
    `${style.bold(String(number).padStart(3))}  ${time.replace("T", " ").replace(/\.\d+Z$/, " UTC")}  ${printable(user)}  ${style.bold(printable(command))}`,
    ...details.flatMap((line) => indented(printable(line), 7)),
    ...troubles.flatMap(({ name, state, message }) =>
      indented(`${name} ${paintOf(state, style)(state)}: ${printable(message)}`, 7),
    ),
  ];
}

function overrideLine(override: Override, root: string): string {
  const { type, module, key, saved, was } = override;
  const kept = saved ? `; what it held is in ${root}${saved}` : was ? `; it was ${was}` : "";
  return `${DONE[type]} ${key ?? subjectOf(override)} for ${module}${kept}`;
}
