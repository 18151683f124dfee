// Reads what `systemctl show` prints.
import { dependenciesFrom, RELATIONS, type Unit } from "../../model/unit.ts";

const OWN_PROPERTIES = [
  "Id",
  "Names",
  "LoadState",
  "ActiveState",
  "SubState",
  "Result",
  "InvocationID",
  "MainPID",
  "EnvironmentFiles",
  "ExecStart",
  "CanStart",
  "CanReload",
  "NeedDaemonReload",
  "NRestarts",
  "Type",
  "RemainAfterExit",
  "UnitFileState",
  "StopWhenUnneeded",
] as const;

type Property = (typeof OWN_PROPERTIES)[number] | (typeof RELATIONS)[number];

/** A command's arguments are printed raw, line breaks and all, so only what follows them shows where they end. */
const COMMAND_OR_LINE =
  /ExecStart=\{ path=.*? ; argv\[\]=([^]*?) ; ignore_errors=(?:yes|no) ; start_time=.* \}\n|([^=\n]*)=?([^\n]*)\n/g;

export function shownProperties(): string {
  return [...OWN_PROPERTIES, ...RELATIONS].join(",");
}

/** The units, in the order printed. An empty line parts one from the next. */
export function parseUnits(printed: string): Unit[] {
  const units: Unit[] = [];
  let values = new Map<string, string[]>();
  for (const [line, command, key = "ExecStart", value = ""] of `${printed}\n`.matchAll(COMMAND_OR_LINE)) {
    if (line !== "\n") {
      values.set(key, [...(values.get(key) ?? []), command ?? value]);
    } else if (values.size > 0) {
      units.push(unitOf(values));
      values = new Map();
    }
  }
  return units;
}

function unitOf(values: ReadonlyMap<string, string[]>): Unit {
  const all = (property: Property): string[] => (values.get(property) ?? []).filter((value) => value !== "");
  const text = (property: Property): string => all(property)[0] ?? "";
  const list = (property: Property): string[] => wordsOf(text(property));
  const name = text("Id");
  return {
    name,
    aliases: list("Names").filter((alias) => alias !== name),
    loadState: text("LoadState"),
    activeState: text("ActiveState"),
    subState: text("SubState"),
    result: text("Result"),
    invocationId: text("InvocationID"),
    mainPid: Number(text("MainPID")) || undefined,
    environmentFiles: all("EnvironmentFiles").map((file) => file.replace(/ \(ignore_errors=\w+\)$/, "")),
    execStart: all("ExecStart"),
    canStart: text("CanStart") === "yes",
    canReload: text("CanReload") === "yes",
    needDaemonReload: text("NeedDaemonReload") === "yes",
    restarts: Number(text("NRestarts")) || 0,
    // A mount has a Type too, which is its file system's.
    type: name.endsWith(".service") ? text("Type") : "",
    remainAfterExit: text("RemainAfterExit") === "yes",
    enablement: text("UnitFileState"),
    stopWhenUnneeded: text("StopWhenUnneeded") === "yes",
    // systemd's own order changes from boot to boot.
    dependencies: dependenciesFrom((relation) => list(relation).toSorted()),
  };
}

/** In a list, a word with a space or a backslash is quoted as for a shell. */
function wordsOf(list: string): string[] {
  return Array.from(
    list.matchAll(/"((?:[^"\\]|\\.)*)"|\S+/g),
    ([word, quoted]) => quoted?.replaceAll(/\\(["\\`$])/g, "$1") ?? word,
  );
}
