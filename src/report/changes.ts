import { describeKey, parseKeyLine } from "#formats/authorized-keys.ts";
import { describePart } from "#formats/index.ts";
import { isSamePackage } from "#machine/primitives/setting/package-changes.ts";
import { hasType } from "#model/address.ts";
import { groupBy } from "#model/group-by.ts";
import { describeNode, FUTURE_ID } from "#model/node.ts";
import type { Outcome } from "#model/outcome.ts";
import { altersMachine, type PathOperation, type Step } from "#model/step.ts";
import type { PackageChange, SettingOperation } from "#model/setting.ts";
import { listed } from "#model/wording.ts";
import { artifactNotes, asPathOperation } from "./artifacts.ts";
import type { Look } from "./style.ts";

/** What one module does to one resource. The edits of one file are one change. */
export interface ResourceChange {
  module: string;
  resource: Step["resource"];
  action: "create" | "update" | "delete";
  keys?: string[];
  /** Set on the last of a module's packages: the other packages that the manager changes along with them. */
  also?: PackageChange[];
  /** Set instead of `also`: why the manager cannot tell. */
  unresolved?: string;
  done: boolean;
  steps: ReportedStep[];
}

export function changesOf({ steps }: Pick<Outcome, "steps">): ResourceChange[] {
  const altering = steps.filter(altersMachine);
  const changes = [
    ...groupBy(altering, ({ module, resource, done }) => `${module} ${done} ${resource}`).values(),
  ].map((own): ResourceChange => {
    const first = own[0]!;
    const keys = [...new Set(own.flatMap(keysOf))];
    const { module, resource, done = false } = first;
    return {
      module,
      resource,
      action: actionOf(first),
      keys: keys.length > 0 ? keys : undefined,
      done,
      steps: own,
    };
  });
  const packages = changes.filter(({ resource }) => hasType(resource, "package"));
  for (const own of groupBy(packages, ({ module, done }) => `${module} ${done}`).values()) {
    const last = own.at(-1);
    const ownSteps = own.flatMap((change) => change.steps);
    if (last) Object.assign(last, otherPackages(ownSteps, last));
  }
  return changes;
}

export function keysOf({ operation }: Step): string[] {
  if (operation?.type === "part") return [describePart(operation.format, operation.part)];
  if (operation?.type === "setting") return [operation.setting.field ?? []].flat();
  return operation?.type === "container" ? operation.fields : [];
}

function actionOf({ operation, verdict }: Step): ResourceChange["action"] {
  switch (operation?.type) {
    case "path":
    case "artifact":
      if (operation.before.type === "absent") return "create";
      return operation.after.type === "absent" ? "delete" : "update";
    case "part":
      if (operation.access) return "create";
      return operation.removesFile ? "delete" : "update";
    case "container":
      if (operation.step.spec === undefined) return operation.step.original ? "update" : "delete";
      return verdict === "create" || (verdict === "drift" && !operation.step.before) ? "create" : "update";
    case "setting":
      return actionOfSetting(operation);
    default:
      return "update";
  }
}

type ReportedStep = Outcome["steps"][number];

const UNDECLARED = "no longer declared";
export const SKIPPED = "skipped under --root";

/** Where a file stays, its note names the keys that go. */
export function notesOfChange({ steps, action }: ResourceChange, namesIn = keysOf): string[] {
  const dropped = steps.filter(
    (step) =>
      step.operation?.type === "part" &&
      step.verdict === "giveBack" &&
      !step.operation.name &&
      !returningKey(step),
  );
  const keys = action === "delete" ? [] : [...new Set(dropped.flatMap((step) => namesIn(step)))];
  const notes = [...new Set(steps.flatMap(notesOf))];
  if (keys.length === 0) return notes;
  return notes.map((note) =>
    note === UNDECLARED ? `${listed(keys)} ${keys.length > 1 ? "are" : "is"} ${note}` : note,
  );
}

function notesOf(step: ReportedStep): string[] {
  const key = returningKey(step);
  const notes = key
    ? [`${key} ${step.done ? "was put back, and gives" : "is put back, and will give"} access again`]
    : [...operationNotes(step), ...verdictNotes(step)];
  return step.skipped ? [...notes, SKIPPED] : notes;
}

/** Names an authorized key that we had removed, and that is given back. */
function returningKey({ operation, verdict, sensitive }: Step): string | undefined {
  if (operation?.type !== "part" || verdict !== "giveBack" || operation.part.type !== "line")
    return undefined;
  const isBack = operation.before === undefined && operation.after !== undefined;
  const key = isBack && /\/authorized_keys2?$/.test(operation.path) && parseKeyLine(operation.part.line);
  return key ? describeKey(key, { sensitive }) : undefined;
}

function operationNotes({ operation, skipped, down, sensitive, done }: ReportedStep): string[] {
  switch (operation?.type) {
    case "path":
      return sensitive ? hiddenPathNotes(operation) : pathNotes(operation);
    case "artifact":
      return [
        ...artifactNotes(operation, { sensitive, done }),
        ...(sensitive ? hiddenPathNotes : pathNotes)(asPathOperation(operation)),
      ];
    case "part":
      if (operation.name === undefined) return [];
      return [
        `${operation.after === undefined ? (done ? "removed" : "remove") : done ? "added" : "add"} ${operation.name}`,
      ];
    case "permission": {
      const { field, before, after } = operation;
      const spell = (value: number): string => (field === "mode" ? octal(value) : spellId(value));
      const from = before === undefined || before === after ? "" : `${spell(before)} -> `;
      return [`${field} ${sensitive ? "[hidden]" : from + spell(after)}`];
    }
    case "setting":
      return settingNotes(operation, { done: done && !skipped });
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

function verdictNotes({ verdict, override, operation }: Step): string[] {
  if (verdict === "found") return [override ? "taken over" : "found here, and different"];
  if (verdict === "giveBack")
    return [
      operation?.type === "setting" && operation.setting.field === "hold"
        ? `the hold is ${UNDECLARED}`
        : UNDECLARED,
    ];
  if (verdict !== "drift") return [];
  if (!override) return ["changed by someone else"];
  return [override === "force" ? "forced over someone else's change" : "someone else's change is reverted"];
}

function pathNotes({ before, after }: PathOperation): string[] {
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

/** Says which attributes differ, but not their values. Mode 0600 is shown, since it is the default for secrets. */
function hiddenPathNotes(operation: PathOperation): string[] {
  return pathNotes(operation).map((note) =>
    note === "mode 0600" ? note : note.replace(/^(mode|owner|group|->|was a link to) .*/s, "$1 [hidden]"),
  );
}

function octal(mode: number): string {
  return mode.toString(8).padStart(4, "0");
}

function spellId(id: number): string {
  return id === FUTURE_ID ? "(to be made)" : String(id);
}

// Packages, accounts, kernel settings and commands, as reports show them.

const MAX_LISTED = 30;
const PAST = { install: "installed", upgrade: "upgraded", remove: "removed", configure: "configured" };

function actionOfSetting({ setting, before, after }: SettingOperation): ResourceChange["action"] {
  if (setting.field === "purge") return "delete";
  if (setting.field !== undefined || setting.type === "sysctl") return "update";
  return after === undefined ? "delete" : before === undefined ? "create" : "update";
}

function commandNote(
  { before, after, because, check, ifWritten }: SettingOperation,
  { done }: { done?: boolean },
): string {
  if (after === undefined) return `${done ? "ran" : "run"} its onRelease`;
  if (check && done) return "ran, because its check failed";
  if (check === "fails") return "run, because its check fails";
  if (check) return "run if its check fails by then";
  if (ifWritten && !done) return `run again if ${because}`;
  return `${done ? "ran" : "run"}${before === undefined ? "" : ` again, because ${because ?? "it changed"}`}`;
}

function settingNotes(operation: SettingOperation, { done }: { done?: boolean }): string[] {
  const { setting, before, after, transaction, marks } = operation;
  if (setting.type === "command") return [commandNote(operation, { done })];
  if (setting.field === "hold" && after === undefined) return [done ? "hold lifted" : "lift the hold"];
  if (setting.field === "hold" || setting.field === "purge") return [setting.field];
  if (marks) return [`${done ? "marked" : "mark"} as manually installed`];
  if (setting.type === "kernelArgument" && before === after) return ["the running kernel lacks it"];
  const version = transaction?.changes.find(({ name }) => isSamePackage(name, setting.name))?.version;
  return version === undefined ? [] : [version];
}

/** A command's environment and input are never shown. */
export function settingDiff(
  { setting, before, after, because, remnants }: SettingOperation,
  hidden: string | undefined,
): string[] {
  const { type, field, item } = setting;
  if (type === "command") {
    if (because !== undefined || after === undefined) return [];
    return [hidden ?? `+${JSON.stringify((JSON.parse(after) as { run?: unknown }).run)}`];
  }
  if (field === "purge")
    return [
      ...(remnants?.data ?? []).map(
        (folder) => `-${folder}/ has data, which the package's script may delete`,
      ),
      ...(remnants?.files ?? []).map((path) => `-${path}`),
    ];
  if (field === "hold" || (field === undefined && type !== "sysctl")) return [];
  const label = field === undefined ? "" : `${field}: `;
  if (hidden && item === undefined) return [` ${label}${hidden}`];
  if (hidden) return [`${after === undefined ? "-" : "+"}${label}${hidden}`];
  const side = (sign: string, value: string | undefined): string[] =>
    value === undefined ? [] : [`${sign}${label}${item === undefined ? value : `[${item}]`}`];
  return [...side("-", before), ...side("+", after)];
}

/** The other packages that the manager would change along with a module's own, or why it cannot tell yet. */
function otherPackages(
  steps: readonly Step[],
  { done }: ResourceChange,
): Pick<ResourceChange, "also" | "unresolved"> {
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
export function otherPackageLines(
  { also = [], unresolved, done }: ResourceChange,
  { verbose }: Look,
): string[] {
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
