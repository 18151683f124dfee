import { nameIn } from "#model/address.ts";
import type { Disruption } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import { outermost, parentOf } from "#model/paths.ts";
import { counted } from "#model/wording.ts";
import { entryOf } from "./conventions.ts";

/** With more files of one folder than this, the entry names the folder. */
const MAX_FILES_NAMED = 3;

/** The evidence for each guessed restart, and the `reads` entry that settles it. */
export function undeclaredLines(guesses: readonly Pick<Disruption, "target" | "undeclared">[]): string[] {
  if (guesses.length === 0) return [];
  const findings = guesses.map(({ target, undeclared: [first, ...rest] = [] }) => {
    const more = rest.length > 0 ? `, and ${counted(rest.length, "more file")}` : "";
    return `${nameIn(target)} seems to read ${first?.path} (${first?.evidence})${more}, and no module says so.`;
  });
  const entries = guesses.map(({ target, undeclared = [] }) => {
    const reads = outermost(pathsToDeclare(undeclared.map(({ path }) => path)));
    const written = reads.map((path) => `{path: ${scalar(path)}, onChange: restart}`);
    return `  - {name: ${scalar(nameIn(target))}, reads: [${written.join(", ")}]}`;
  });
  return [
    ...findings,
    "If you choose reload, give the service a validate or health entry too, or nothing confirms that it took the change.",
    "Approve the restart, or add this to a module, with onChange: reload or onChange: none if that is enough:",
    "services:",
    ...entries,
  ];
}

function pathsToDeclare(paths: readonly string[]): string[] {
  return [...groupBy(paths, parentOf)].flatMap(([folder, files]) =>
    files.length > MAX_FILES_NAMED && entryOf(files[0]!) !== files[0] ? folder : files,
  );
}

/** As YAML reads it back. */
function scalar(text: string): string {
  return /^[\w/][\w/.@+-]*$/.test(text) ? text : JSON.stringify(text);
}
