import type { Mapping } from "../../documents/document.ts";
import { documentName, ourDocument } from "../../documents/write.ts";
import { groupBy } from "../../../model/group-by.ts";
import { isAddition, listsOf } from "./entries.ts";
import type { Survivor } from "./merge.ts";
import type { Config, Piece } from "./piece.ts";

/** On a module that holds what lost in that pool, and only there. */
export const notInLabel = (pool: string): string => `not-in.lightfoot.dev/${pool}`;

/** One module for the config, unless its pieces differ in something that only a whole module can say. */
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

/** Ignition fails rather than replace a file or a link unasked. It always replaces units. */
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
