// Packages, accounts, kernel settings and commands, as reports show them.
import { groupBy } from "../model/group-by.ts";
import type { Step } from "../model/step.ts";
import type { SettingOperation } from "../model/system.ts";
import { isSamePackage } from "../machine/primitives/setting/package-changes.ts";
import type { Change } from "./changes.ts";

const MAX_LISTED = 30;
const PAST = { install: "installed", upgrade: "upgraded", remove: "removed", configure: "configured" };

export function actionOfSetting({ setting, before, after }: SettingOperation): Change["action"] {
  if (setting.field !== undefined || setting.type === "sysctl") return "update";
  return after === undefined ? "delete" : before === undefined ? "create" : "update";
}

export function settingNotes(
  { setting, before, after, because, transaction, marks }: SettingOperation,
  done: boolean,
): string[] {
  if (setting.type === "command")
    return [
      `${done ? "ran" : "run"}${before === undefined ? "" : ` again, because ${because ?? "it changed"}`}`,
    ];
  if (marks) return [`${done ? "marked" : "mark"} as manually installed`];
  if (setting.type === "kernelArgument" && before === after) return ["the running kernel lacks it"];
  const version = transaction?.changes.find(({ name }) => isSamePackage(name, setting.name))?.version;
  return version === undefined ? [] : [version];
}

/** A command's environment is never shown. */
export function settingDiff(
  { setting, before, after, because }: SettingOperation,
  hidden: string | undefined,
): string[] {
  const { type, field, item } = setting;
  if (type === "command") {
    if (because !== undefined) return [];
    return [hidden ?? `+${JSON.stringify((JSON.parse(after ?? "{}") as { run?: unknown }).run)}`];
  }
  if (field === undefined && type !== "sysctl") return [];
  const label = field === undefined ? "" : `${field}: `;
  if (hidden && item === undefined) return [` ${label}${hidden}`];
  if (hidden) return [`${after === undefined ? "-" : "+"}${label}${hidden}`];
  const side = (sign: string, value: string | undefined): string[] =>
    value === undefined ? [] : [`${sign}${label}${item === undefined ? value : `[${item}]`}`];
  return [...side("-", before), ...side("+", after)];
}

/** What the package manager would do beside what the steps of one module name, or why it cannot tell yet. */
export function besidePackages(steps: readonly Step[], done: boolean): Pick<Change, "also" | "unresolved"> {
  const operations = steps.flatMap(({ operation }) =>
    operation?.type === "setting" && operation.transaction ? operation : [],
  );
  const { changes = [], refusal } = operations[0]?.transaction ?? {};
  const also = changes
    .filter(({ name }) => !operations.some(({ setting }) => isSamePackage(name, setting.name)))
    .map(({ name, action, version }) => ({ name, action, version }));
  return { also: also.length > 0 ? also : undefined, unresolved: done ? undefined : refusal };
}

/** A removal is never cut from the list. */
export function besideLines({ also = [], unresolved, done }: Change, verbose: boolean): string[] {
  if (unresolved !== undefined)
    return [
      "what else changes is known once apply has fetched the lists of packages",
      `for now, ${unresolved}`,
    ];
  return [...groupBy(also, ({ action }) => action)].map(([action, own]) => {
    const limit = verbose || action === "remove" ? own.length : MAX_LISTED;
    const names = own.slice(0, limit).map(({ name }) => name);
    if (own.length > limit) names.push(`and ${own.length - limit} more`);
    return `also ${done ? PAST[action] : `to ${action}`}: ${names.join(", ")}`;
  });
}
