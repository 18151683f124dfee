// Reads what `journalctl --output=json` prints about one unit.
import { stripVTControlCharacters } from "node:util";
import { objectInJson } from "../../model/json.ts";

const MAX_LINES = 10;
const MAX_LINE_LENGTH = 1000;

/** The ID of systemd's message "Scheduled restart job". */
const AUTOMATIC_RESTART = "5eb03494b6584870a536b337290809b3";

export const JOURNAL_FIELDS = "MESSAGE,MESSAGE_ID,EXIT_STATUS,_PID,INVOCATION_ID,_SYSTEMD_INVOCATION_ID";

type Entry = Record<string, unknown>;

/** What the program said in its latest run, or else what systemd said of that run. */
export function lastWordsIn(printed: string, matching = /\S/): string {
  const runs = runsOf(printed.split("\n").flatMap(entryOf));
  const [latest = [], previous = []] = runs.toReversed();
  // In a crash loop, the latest try may not have come to its complaint yet.
  const isLooping = [...previous, ...latest].some((entry) => entry.MESSAGE_ID === AUTOMATIC_RESTART);
  const ended = isLooping && !latest.some((entry) => entry.EXIT_STATUS !== undefined) ? previous : latest;
  const own = ended.filter((entry) => entry._PID !== "1");
  return (own.length > 0 ? own : ended)
    .flatMap((entry) => textOf(entry.MESSAGE).split("\n"))
    .filter((line) => matching.test(line))
    .slice(-MAX_LINES)
    .map((line) => line.slice(0, MAX_LINE_LENGTH))
    .join("\n");
}

/** A line that journald read after its process had ended has no invocation, and goes with those around it. */
function runsOf(entries: readonly Entry[]): Entry[][] {
  const runs = new Map<unknown, Entry[]>();
  let current: unknown;
  for (const entry of entries) {
    current = entry.INVOCATION_ID ?? entry._SYSTEMD_INVOCATION_ID ?? current;
    runs.set(current, [...(runs.get(current) ?? []), entry]);
  }
  return [...runs.values()];
}

function entryOf(line: string): Entry[] {
  const entry = objectInJson(line);
  return entry ? [{ ...entry }] : [];
}

/** A message with colours, or that is not UTF-8, comes as a list of bytes. */
function textOf(message: unknown): string {
  const text = Array.isArray(message) ? Buffer.from(message).toString() : message;
  return typeof text === "string" ? stripVTControlCharacters(text).replaceAll(/[^\P{Cc}\n\t]/gu, "") : "";
}
