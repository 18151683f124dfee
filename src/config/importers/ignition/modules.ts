import type { Bytes } from "#model/bytes.ts";
import { groupBy } from "#model/group-by.ts";
import { isMapping, type Mapping } from "../../documents/document.ts";
import { compact, contentField, documentName, ourDocument, readableText } from "../../documents/write.ts";
import type { Survivor } from "./merge.ts";
import type { Config, Piece } from "./piece.ts";

/** Labels a module whose pieces are overridden in that pool, but not in others. */
export const notInLabel = (pool: string): string => `not-in.lightfoot.dev/${pool}`;

/** One module for the config, or several if its pieces need different pools or a different `onFound`. */
export function modulesOf(config: Config, survivors: Survivor[]): Mapping[] {
  const { name, labels } = config;
  const byLosses = groupBy(survivors, ({ lostIn }) => lostIn.join(" "));
  const piecesOf = (key: string): Piece[] => (byLosses.get(key) ?? []).map(({ piece }) => piece);
  const apart = [...byLosses.keys()]
    .filter((key) => key !== "")
    .flatMap((key) => {
      const pools = key.split(" ");
      const ownName = documentName(`${name}-not-in-${key}`);
      const marks = pools.map(notInLabel);
      config.from.warn(
        `what ${name} lost only for ${pools.join(" and ")} is in a module of its own, ${ownName}`,
        `A Pool that is imported with it leaves it out there, by the label ${marks.join(" or ")}.`,
      );
      const marked = { ...labels, ...Object.fromEntries(marks.map((mark) => [mark, "true"])) };
      return byOverwriting({ ...config, name: ownName, labels: marked }, piecesOf(key));
    });
  return [...byOverwriting(config, piecesOf("")), ...apart];
}

/** Chooses `onFound`. Ignition replaces a file or a link only with `overwrite`, and always replaces units. */
function byOverwriting({ name, labels, isMachineConfig, from }: Config, pieces: Piece[]): Mapping[] {
  const moduleOf = (ownName: string, settings: Mapping, own: Piece[]): Mapping =>
    ourDocument("Module", ownName, labels, { ...settings, ...listsOf(own) });
  const overwriting = pieces.filter(({ overwrites }) => overwrites === true);
  const holds = pieces.some(
    (piece) => ["files", "links"].includes(piece.list) && !piece.overwrites && !isAddition(piece),
  );
  if (isMachineConfig || !holds) {
    const takes = isMachineConfig || overwriting.length > 0 || pieces.some(({ list }) => list === "services");
    return [moduleOf(name, { onFound: takes ? "take" : undefined }, pieces)];
  }
  if (overwriting.length === 0) return [moduleOf(name, {}, pieces)];
  const takingName = `${name}-overwrites`;
  from.warn(
    `${name} overwrites only some of its paths, so those are in a module of their own, ${takingName}`,
  );
  // Its files may belong to these accounts.
  const taking = new Set([
    ...pieces.filter(({ list }) => list === "users" || list === "groups"),
    ...overwriting,
  ]);
  return [
    moduleOf(takingName, { onFound: "take" }, [...taking]),
    moduleOf(
      name,
      { needs: [takingName] },
      pieces.filter((piece) => !taking.has(piece)),
    ),
  ];
}

/** Whether it only appends to an existing file, which becomes an edit. */
function isAddition({ list, bytes, appended = [] }: Piece): boolean {
  return list === "files" && bytes === undefined && appended.length > 0;
}

/** The lists of a module's `spec`. */
function listsOf(pieces: Piece[]): Record<string, unknown[]> {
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
  // Ignition defaults to 0644, while Lightfoot would leave an existing file's mode alone.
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
