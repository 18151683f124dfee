import { stripVTControlCharacters } from "node:util";
import { objectInJson } from "#model/value.ts";
import { dependenciesFrom, RELATIONS, type Unit } from "#model/unit.ts";

// Reads what `systemctl show` prints.

const OWN_PROPERTIES = [
  "Id",
  "Names",
  "LoadState",
  "ActiveState",
  "SubState",
  "Result",
  "InvocationID",
  "MainPID",
  "ActiveEnterTimestampMonotonic",
  "StateChangeTimestampMonotonic",
  "FreezerState",
  "EnvironmentFiles",
  "ExecStart",
  "ConfigurationDirectory",
  "WorkingDirectory",
  "KillMode",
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

export const SHOWN_PROPERTIES = [...OWN_PROPERTIES, ...RELATIONS].join(",");

/** The units, in the order printed. They are separated by empty lines. `bootMs` is when the monotonic clock read zero. */
export function parseUnits(printed: string, bootMs = 0): Unit[] {
  const units: Unit[] = [];
  let values = new Map<string, string[]>();
  for (const [line, command, key = "ExecStart", value = ""] of `${printed}\n`.matchAll(COMMAND_OR_LINE)) {
    if (line !== "\n") {
      values.set(key, [...(values.get(key) ?? []), command ?? value]);
    } else if (values.size > 0) {
      units.push(unitOf(values, bootMs));
      values = new Map();
    }
  }
  return units;
}

function unitOf(values: ReadonlyMap<string, string[]>, bootMs: number): Unit {
  const all = (property: Property): string[] => (values.get(property) ?? []).filter((value) => value !== "");
  const text = (property: Property): string => all(property)[0] ?? "";
  const list = (property: Property): string[] => wordsOf(text(property));
  const time = (property: Property): number | undefined =>
    Number(text(property)) > 0 ? bootMs + Number(text(property)) / 1000 : undefined;
  const name = text("Id");
  const stateChangedMs = time("StateChangeTimestampMonotonic");
  return {
    name,
    aliases: list("Names").filter((alias) => alias !== name),
    loadState: text("LoadState"),
    activeState: text("ActiveState"),
    subState: text("SubState"),
    result: text("Result"),
    invocationId: text("InvocationID"),
    mainPid: Number(text("MainPID")) || undefined,
    startedMs: text("ActiveState") === "activating" ? stateChangedMs : time("ActiveEnterTimestampMonotonic"),
    stateChangedMs,
    isFrozen: text("FreezerState").startsWith("frozen") || undefined,
    environmentFiles: all("EnvironmentFiles").map((file) => file.replace(/ \(ignore_errors=\w+\)$/, "")),
    execStart: all("ExecStart"),
    configurationDirectories: text("ConfigurationDirectory") ? list("ConfigurationDirectory") : undefined,
    // A folder that may be missing has a `!` before it.
    workingDirectory: /^!?(\/.+)/.exec(text("WorkingDirectory"))?.[1],
    sparesChildren: text("KillMode") === "process" || undefined,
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

// Reads what `journalctl --output=json` prints about one unit.

const MAX_LINES = 10;
const MAX_LINE_LENGTH = 1000;

/** The ID of systemd's message "Scheduled restart job". */
const AUTOMATIC_RESTART = "5eb03494b6584870a536b337290809b3";

export const JOURNAL_FIELDS = "MESSAGE,MESSAGE_ID,EXIT_STATUS,_PID,INVOCATION_ID,_SYSTEMD_INVOCATION_ID";

type JournalEntry = Record<string, unknown>;

/** What the program said in its latest run, or else what systemd said of that run. */
export function lastWordsIn(printed: string, matching = /\S/): string {
  const runs = runsOf(printed.split("\n").flatMap(parseEntry));
  const [latest = [], previous = []] = runs.toReversed();
  // In a crash loop, the latest run may not have logged its error yet.
  const isLooping = [...previous, ...latest].some((entry) => entry.MESSAGE_ID === AUTOMATIC_RESTART);
  const ended = isLooping && !latest.some((entry) => entry.EXIT_STATUS !== undefined) ? previous : latest;
  const own = ended.filter((entry) => entry._PID !== "1");
  return (own.length > 0 ? own : ended)
    .flatMap((entry) => messageText(entry.MESSAGE).split("\n"))
    .filter((line) => matching.test(line))
    .slice(-MAX_LINES)
    .map((line) => line.slice(0, MAX_LINE_LENGTH))
    .join("\n");
}

/** A line that journald read after its process had ended has no invocation, and goes with those around it. */
function runsOf(entries: readonly JournalEntry[]): JournalEntry[][] {
  const runs = new Map<unknown, JournalEntry[]>();
  let current: unknown;
  for (const entry of entries) {
    current = entry.INVOCATION_ID ?? entry._SYSTEMD_INVOCATION_ID ?? current;
    runs.set(current, [...(runs.get(current) ?? []), entry]);
  }
  return [...runs.values()];
}

function parseEntry(line: string): JournalEntry[] {
  const entry = objectInJson(line);
  return entry ? [{ ...entry }] : [];
}

/** A message with colours, or that is not UTF-8, comes as a list of bytes. */
function messageText(message: unknown): string {
  const text = Array.isArray(message) ? Buffer.from(message).toString() : message;
  return typeof text === "string" ? stripVTControlCharacters(text).replaceAll(/[^\P{Cc}\n\t]/gu, "") : "";
}
