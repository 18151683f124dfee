// A key that is no longer declared must stop working, whoever put it there and however often.
import { describeKey, keyLinesIn, parseKeyLine, type KeyLine } from "../../formats/authorized-keys.ts";
import { partId, wasAdded } from "../../formats/index.ts";
import type { PartRecord } from "../../model/ledger.ts";
import { isPrivate, type Node } from "../../model/node.ts";
import { nameOf } from "../../model/paths.ts";
import { KEY_FILES } from "../../model/setting.ts";
import type { PartOperation, Step } from "../../model/step.ts";
import { openFile } from "../disk/shared-edit.ts";
import type { Draft, Lapsed } from "./draft.ts";

type LapsedPart = Lapsed<PartRecord>;

/** The key that an owned line holds, if the line is in a file that sshd takes keys from. */
export function keyOf({ path, part, isKey }: PartRecord): KeyLine | undefined {
  return part.type === "line" && (isKey || isKeyFile(path)) ? parseKeyLine(part.line) : undefined;
}

export function isKeyFile(path: string): boolean {
  return KEY_FILES.some((name) => name === nameOf(path));
}

/** Removes every line of each key among the lapsed parts of a file. Gives the steps, and the parts that are left. */
export function revokeKeys(
  draft: Draft,
  { place, node }: { place: string; node: Node },
  lapsed: readonly LapsedPart[],
): { steps: Step[]; others: LapsedPart[] } {
  const keys = lapsed.flatMap((each) => {
    const key = each.stays || each.isReleased ? undefined : keyOf(each.record);
    return key ? { ...each, key } : [];
  });
  if (keys.length === 0 || node.type !== "file") return { steps: [], others: [...lapsed] };

  const { ledger } = draft.input;
  const file = openFile(place, "text", node.bytes);
  const lines = keyLinesIn(node.bytes).filter(({ line }) => file.read({ type: "line", line }));
  const idOf = ({ line }: KeyLine): string => `part:${place}#${partId({ type: "line", line })}`;
  // A blocked module claims nothing, and yet gives nothing up.
  const isOwned = (id: string): boolean =>
    draft.claimantsOf(id).length > 0 || (ledger.claims.has(id) && !lapsed.some((each) => each.id === id));
  const wanted = new Set(lines.flatMap((key) => (isOwned(idOf(key)) ? key.blob : [])));
  const revoked = keys.filter(({ key }) => !wanted.has(key.blob));

  const steps = new Map<string, Step[]>();
  const resource = `file:${place}`;
  for (const key of lines) {
    const cause =
      revoked.find(({ id }) => id === idOf(key)) ?? revoked.find((each) => each.key.blob === key.blob);
    if (cause === undefined) continue;
    const part = { type: "line", line: key.line } as const;
    const isAdded = wasAdded(ledger.shared.get(place), part);
    const operation: PartOperation = {
      type: "part",
      path: place,
      format: "text",
      part,
      ...(isAdded ? { edit: "restore" } : { edit: "drop", stays: true }),
      wasOurs: true,
      before: true,
      private: isPrivate(node) || undefined,
      name: describeKey(key, cause.record.sensitive),
    };
    const keepsake = isAdded ? undefined : ({ shelf: "saved", path: place, bytes: node.bytes } as const);
    const step = {
      resource,
      verdict: "giveBack",
      operation,
      keepsake,
      revokes: !isAdded || undefined,
    } as const;
    steps.set(idOf(key), draft.letGo({ ...cause, id: idOf(key) }, step));
  }
  // A line that a take removed, or that is gone already, is only forgotten.
  const others = lapsed
    .filter(({ id }) => !steps.has(id))
    .map((each) => (revoked.some(({ id }) => id === each.id) ? { ...each, stays: true } : each));
  return { steps: [...steps.values()].flat(), others };
}
