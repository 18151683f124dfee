// Which lines of a user's key files stand for a declared key, and which must go because they give it other options.
import { describeKey, keyLinesIn, parseKeyLine, type KeyLine } from "#formats/authorized-keys.ts";
import { wasAdded } from "#formats/index.ts";
import type { PartClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { followed } from "#model/disk.ts";
import type { PartRecord } from "#model/ledger.ts";
import { bytesOf } from "#model/node.ts";
import { explained, NO_PART, openFile } from "../../disk/shared-edit.ts";
import type { PlanInput } from "../../input.ts";

export interface KeyFile {
  path: string;
  /** What it holds now. `isAdded` where we wrote the line, and did not find it. */
  lines: (KeyLine & { isAdded: boolean; isInBlock: boolean })[];
  /** What we own in it, by the ledger. */
  held: (KeyLine & { isAdded: boolean; isAbsent: boolean; isNew: boolean })[];
}

export type DesiredLine = Pick<PartClaim, "path" | "part" | "authorizedKey">;

/** `records` are the ledger's lines, by file. */
export function readKeyFile(
  { observation: { disk }, ledger }: PlanInput,
  records: ReadonlyMap<string, PartRecord[]>,
  path: string,
): KeyFile {
  const place = followed(disk, path);
  const bytes = bytesOf(disk.node(place));
  const file = openFile(path, "text", bytes);
  const isAdded = (line: string): boolean => wasAdded(ledger.shared.get(place), { type: "line", line });
  return {
    path,
    lines: explained(path, "Unparsable", () => keyLinesIn(bytes)).map((key) => ({
      ...key,
      isAdded: isAdded(key.line),
      isInBlock: file.read({ type: "line", line: key.line }) === undefined,
    })),
    held: (records.get(place) ?? []).flatMap(({ part, wrote, isNewKey: isNew = false }) => {
      const key = part.type === "line" ? parseKeyLine(part.line) : undefined;
      return key ? { ...key, isAdded: isAdded(key.line), isAbsent: wrote === NO_PART, isNew } : [];
    }),
  };
}

/**
 * `declared` are all the declarations of this one key for the user. The key is added only to the first file, but
 * sshd lets it in by any line of either. `elsewhere` are the lines of any other files that it reads.
 */
export function linesFor(
  key: KeyLine,
  declared: readonly KeyLine[],
  files: readonly KeyFile[],
  elsewhere: readonly KeyLine[],
  sensitive: boolean,
): DesiredLine[] {
  const name = describeKey(key, { sensitive });
  const isOfKey = ({ blob }: KeyLine): boolean => blob === key.blob;
  const isWanted = ({ options }: KeyLine): boolean => declared.some((each) => each.options === options);
  const known = files.flatMap(({ lines, held }) => [...lines, ...held]).filter(isOfKey);
  const isNew =
    files.some(({ held }) => held.some((each) => isOfKey(each) && each.isNew)) ||
    (known.every(({ isAdded }) => isAdded) && !elsewhere.some(isOfKey));
  return files.flatMap((file, index) => {
    const [path, lines, held] = [file.path, file.lines.filter(isOfKey), file.held.filter(isOfKey)];
    if (lines.some((each) => each.isInBlock && !isWanted(each)))
      throw new Failure("Conflict", `a module's block in ${path} gives ${name} other options`);
    const found = lines.filter((each) => each.options === key.options && !each.isAdded && !each.isInBlock);
    const present = index === 0 ? [spellingOf(key, found, held)] : found;

    // A line that we added goes by itself once nothing declares it.
    const rivals = lines.filter((each) => !isWanted(each) && !each.isAdded);
    const removed = held.filter((each) => each.isAbsent && !hasLine([...lines, ...declared], each));
    const hasDrifted = index === 0 && held.some((each) => !each.isAbsent && !hasLine(lines, each));
    const rival = { name: `${name} with other options`, rival: hasDrifted ? "drift" : "found" } as const;
    const desired = (
      { line }: KeyLine,
      authorizedKey: NonNullable<DesiredLine["authorizedKey"]>,
    ): DesiredLine => ({
      path,
      part: { type: "line", line },
      authorizedKey: { ...authorizedKey, isNew },
    });
    return [
      ...present.map((each) => desired(each, { name })),
      ...[...rivals, ...removed].map((each) => desired(each, rival)),
    ];
  });
}

/** An existing line that differs only in its comment or spacing counts as the key, which is not written again. */
function spellingOf(key: KeyLine, found: readonly KeyLine[], held: KeyFile["held"]): KeyLine {
  const owned = held.filter(({ isAbsent, options }) => !isAbsent && options === key.options);
  if (hasLine(owned, key) || owned.some(({ isAdded }) => isAdded)) return key;
  return found.find((each) => hasLine(owned, each)) ?? found[0] ?? owned[0] ?? key;
}

function hasLine(keys: readonly KeyLine[], { line }: KeyLine): boolean {
  return keys.some((each) => each.line === line);
}
