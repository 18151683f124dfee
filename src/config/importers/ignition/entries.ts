import type { Mapping } from "../../documents/document.ts";
import { isMapping } from "../../documents/pointer.ts";
import { compact, contentField, readableText } from "../../documents/write.ts";
import type { Bytes } from "../../../model/bytes.ts";
import { groupBy } from "../../../model/group-by.ts";
import type { Piece } from "./piece.ts";

/** Whether it only adds to a file that is someone else's. */
export function isAddition({ list, bytes, appended = [] }: Piece): boolean {
  return list === "files" && bytes === undefined && appended.length > 0;
}

/** The lists of a module's `spec`. */
export function listsOf(pieces: Piece[]): Record<string, unknown[]> {
  const lists = groupBy(pieces, (piece) => (isAddition(piece) ? "edits" : piece.list));
  const of = (list: Piece["list"] | "edits"): Piece[] => lists.get(list) ?? [];
  return {
    groups: joined(of("groups")),
    users: joined(of("users")),
    directories: of("directories").map(({ entry }) => entry),
    files: of("files").map(fileOf),
    links: of("links").map(({ entry }) => entry),
    edits: of("edits").flatMap((piece) => editOf(piece) ?? []),
    services: joined(of("services")),
    kernelArguments: distinctArguments(of("kernelArguments")),
  };
}

/** One entry for each name. */
function joined(pieces: Piece[]): Mapping[] {
  return [...groupBy(pieces, ({ entry }) => entry.name).values()].map((parts) => {
    const whole: Mapping = {};
    for (const [field, value] of parts.flatMap(({ entry }) => Object.entries(entry))) {
      const before = whole[field];
      if (Array.isArray(value)) whole[field] = [...new Set([before ?? [], value].flat())];
      else whole[field] = isMapping(value) && isMapping(before) ? { ...before, ...value } : value;
    }
    return whole;
  });
}

function fileOf({ entry: { path, mode, owner, group }, bytes, appended = [], from }: Piece): Mapping {
  if (bytes === undefined)
    from.warn(
      `${String(path)} has no contents, so it is declared empty`,
      "Ignition would leave the contents of a file that is there. Remove the entry if there may be one.",
    );
  const contents = contentField([bytes ?? "", ...appended].join("") as Bytes);
  // Ignition's default, where ours is to keep the mode of a file that is found.
  return compact({ path, mode: mode ?? "0644", owner, group, ...contents });
}

function editOf({ entry: { path, ...permissions }, appended = [], from }: Piece): Mapping | undefined {
  const text = readableText(appended.join("") as Bytes);
  if (text === undefined)
    return from.get("append").unsupported("only text can be added to someone else's file");
  if (text === "") return undefined;
  const line = text.replace(/\n$/, "");
  if (!/[\r\n]/.test(line) && line.trim() !== "")
    return { path, format: "text", ...permissions, lines: [line] };
  from.warn(
    `what is added to ${String(path)} stands between two # comments, by which Lightfoot finds it again`,
  );
  return { path, format: "text", ...permissions, block: text };
}

function distinctArguments(pieces: Piece[]): string[] {
  const byText = groupBy(pieces, ({ entry }) => String(entry.argument));
  const once = "Lightfoot gives each argument to the kernel once";
  for (const [argument, [, repeat]] of byText)
    // Each count of huge pages belongs to the size before it.
    if (argument.startsWith("hugepages")) repeat?.from.unsupported(`it is a repeat, and ${once}`);
    else repeat?.from.warn(`${argument} is repeated, and ${once}`);
  return [...byText.keys()];
}
