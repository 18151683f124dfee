import { inferFormat } from "#formats/index.ts";
import type { Syntax } from "#model/part.ts";
import { isMapping, type Mapping } from "../documents/document.ts";
import type { Instance } from "../expand/order.ts";
import { syntaxOfEdit } from "../kinds/edits.ts";
import { normalisePath } from "../kinds/fields.ts";
import type { Catalog } from "../programs/index.ts";

/** The syntax that the documents give a file, apart from what its path tells. */
export type Syntaxes = (path: string) => Syntax | undefined;

/**
 * From the entries as written or expanded, so that one which is blocked still tells its file's syntax. An entry that names a dialect
 * counts first, then a container that takes the file for its variables, and then an entry that names only a format.
 * A known program counts last.
 */
export function declaredSyntaxes(
  instances: Instance[],
  catalog: Catalog,
): { forEdits: Syntaxes; forReads: Syntaxes } {
  const entries = instances.map(({ entry, resolved }) =>
    entry.isTemplate ? { kind: entry.kind, written: resolved.rendered } : entry,
  );
  const listed = (field: string): Mapping[] =>
    entries
      .flatMap(({ written }) => written[field] ?? [])
      .map((each: unknown) => (isMapping(each) ? each : { path: each }));
  const edits = entries.flatMap(({ kind, written }) => (kind === "edits" ? [written] : []));
  const reads = listed("reads");
  // Two edits that name different formats are a conflict, so one edit's format is not passed on to another.
  const declared = firstOf([
    ...[...edits, ...reads].filter(({ dialect }) => dialect !== undefined),
    ...listed("env_file").map(({ path }) => ({ path, format: "docker-env" })),
    ...reads.filter(namesKeyedFormat),
  ]);
  const edited = firstOf(edits.filter(namesKeyedFormat));
  const known = (path: string): Syntax | undefined => {
    // The catalogue agrees with what paths tell, so it is loaded only for the others.
    if (catalog.own.length === 0 && inferFormat(path) !== undefined) return undefined;
    const read = catalog.formatOf(path);
    return read && syntaxOfEdit({ ...read, path });
  };
  return {
    forEdits: (path) => declared(path) ?? known(path),
    forReads: (path) => declared(path) ?? edited(path) ?? known(path),
  };
}

function namesKeyedFormat({ format }: Mapping): boolean {
  return format !== undefined && format !== "text";
}

function firstOf(told: Mapping[]): Syntaxes {
  const byPath = new Map(
    told.toReversed().map((each) => [normalisePath(String(each.path)), syntaxOfEdit(each)]),
  );
  return (path) => byPath.get(path);
}
