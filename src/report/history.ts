import { nameOfTarget } from "#machine/primitives/step-names.ts";
import type { HistoryEntry, Override } from "#model/outcome.ts";
import { counted, listed } from "#model/wording.ts";
import { REPORT_VERSION } from "./json.ts";
import { indented, printable, type Look } from "./style.ts";
import { paintOf } from "./text.ts";
import { nameIn } from "#model/address.ts";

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
    abandoned: entry.abandoned?.map((each) => ({ ...each, saved: root + each.saved })),
    documents: Object.keys(documents),
  }));
  return { version: REPORT_VERSION, entries: shown };
}

export function historyText(entries: readonly HistoryEntry[], root: string, look: Look): string {
  if (entries.length === 0) return "Nothing has been done on this machine yet.\n";
  return `${entries.flatMap((entry) => entryLines(entry, root, look)).join("\n")}\n`;
}

function entryLines(entry: HistoryEntry, root: string, look: Look): string[] {
  const { style, verbose } = look;
  const { number, user, command, reason, approval, allow, changedDocuments, overrides } = entry;
  const time = entry.time.replace("T", " ").replace(/\.\d+Z$/, " UTC");
  const documents = verbose ? changedDocuments.join(", ") : listed(changedDocuments);
  const labelled = Object.entries({ reason, approved: approval, allowed: allow, documents });
  const shown = verbose ? overrides : overrides.slice(0, MAX_OVERRIDES);
  const unshown = overrides.length - shown.length;
  const details = [
    ...labelled.flatMap(([label, text]) => (text ? `${label}: ${text}` : [])),
    ...workLines(entry, look),
    ...shown.map((each) => overrideLine(each, root)),
    ...(entry.abandoned ?? []).map(
      ({ resource, saved }) =>
        `left ${nameIn(resource)} as it is; what was there first is in ${root}${saved}`,
    ),
    ...(unshown > 0 ? [`and ${unshown} more; see lightfoot history ${number}`] : []),
  ];
  const troubles = entry.modules.filter(({ state, reason }) => state !== "Ready" && reason !== "Groundwork");
  return [
    `${style.bold(String(number).padStart(3))}  ${time}  ${printable(user)}  ${style.bold(printable(command))}`,
    ...details.flatMap((line) => indented(printable(line), 7)),
    ...troubles.flatMap(({ name, state, message }) =>
      indented(`${name} ${paintOf(state, style)(state)}: ${printable(message)}`, 7),
    ),
  ];
}

function workLines({ changeCount, changes, disruptions }: HistoryEntry, { verbose }: Look): string[] {
  const disturbed = disruptions.map((each) => `${each.action} ${nameOfTarget(each)}`);
  const modules = listed(changes.map(({ module }) => module));
  const made = [
    ...(changeCount > 0 ? [`${counted(changeCount, "change")} in ${modules}`] : []),
    ...(disturbed.length > 0 ? [listed(disturbed)] : []),
  ];
  const unlisted = changeCount - changes.length;
  const items = [
    ...changes.map(({ module, resource }) => `${module}: ${resource}`),
    ...(unlisted > 0 ? [`and ${unlisted} more`] : []),
    ...disturbed,
  ];
  return made.length === 0 ? [] : [made.join("; "), ...(verbose ? items.map((item) => `  ${item}`) : [])];
}

function overrideLine(override: Override, root: string): string {
  const { type, module, key, saved, was } = override;
  const before = saved ? `; what it held is in ${root}${saved}` : was ? `; it was ${was}` : "";
  return `${DONE[type]} ${key ?? nameIn(override.resource)} for ${module}${before}`;
}
