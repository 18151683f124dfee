// What a shared file should become, going forward or back. Nothing here touches the machine.
import type { Edited } from "#formats/index.ts";
import type { Bytes } from "#model/bytes.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import { stepsOfGroups, type Group } from "#model/intent.ts";
import { altersPart, operationsOf, type PartOperation } from "#model/step.ts";
import { sameValue, type Value } from "#model/value.ts";
import { editFile, openFile, type PartEdit } from "./shared-edit.ts";

/** The edits that go through the file itself. The others change only what the ledger remembers. */
export function editsOf(groups: readonly Group[], path?: string): PartOperation[] {
  const operations = operationsOf(stepsOfGroups(groups), "part");
  return operations.filter(
    (each) => (path ?? each.path) === each.path && each.edit !== "forget" && !each.from,
  );
}

/** Whether the part has that value, or is absent for none. A file that no longer parses holds nothing. */
export function holds(
  bytes: Bytes | undefined,
  { path, format, part }: PartOperation,
  value: Value | undefined,
): boolean {
  const isHeld = unlessFailure(() => {
    const file = openFile(path, format, bytes);
    return sameValue(file.read(part), value) || (value !== undefined && file.holds(part, value));
  });
  return isHeld === true;
}

/** Takes the edits back one by one, in a file that someone else has changed since. `kept` are theirs now. */
export function reversed(
  path: string,
  now: Edited,
  operations: readonly PartOperation[],
): Edited & { kept: PartOperation[] } {
  // Even an edit that altered nothing has an inverse that would write over their value, unless it only forgets.
  const kept = operations.filter(
    (operation) =>
      (altersPart(operation) || inverseOf(operation).edit !== "forget") &&
      !holds(now.bytes, operation, operation.after),
  );
  const inverses = operations.filter((operation) => !kept.includes(operation)).map(inverseOf);
  return { ...(inverses.length > 0 ? editFile(path, now, inverses) : now), kept };
}

function inverseOf({ format, part, edit, wasOurs, before, stays }: PartOperation): PartEdit {
  if (!wasOurs) return { format, part, edit: edit === "adopt" ? "forget" : "restore" };
  return { format, part, edit: before === undefined ? "drop" : "put", after: before, stays };
}
