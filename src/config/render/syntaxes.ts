import type { Syntax } from "#model/part.ts";
import { isMapping, type Mapping, type ModuleDocument } from "../documents/document.ts";
import { syntaxOfEdit } from "../kinds/edits.ts";
import { normalisePath } from "../kinds/fields.ts";

/** The syntax that the documents give a file, apart from what its path tells. */
export type Syntaxes = (path: string) => Syntax | undefined;

/**
 * From the entries as written, so that one which is blocked still tells its file's syntax. An entry that names a dialect
 * counts first, then a container that takes the file for its variables, and then an entry that names only a format.
 */
export function declaredSyntaxes(modules: ModuleDocument[]): { forEdits: Syntaxes; forReads: Syntaxes } {
  const entries = modules.flatMap((module) => module.entries);
  const listed = (field: string): Mapping[] =>
    entries
      .flatMap(({ written }) => written[field] ?? [])
      .map((each: unknown) => (isMapping(each) ? each : { path: each }));
  const edits = entries.flatMap(({ kind, written }) => (kind === "edits" ? [written] : []));
  const reads = listed("reads");
  // Two edits that name different formats are a conflict, so one edit's format is not passed on to another.
  const forEdits = firstOf([
    ...[...edits, ...reads].filter(({ dialect }) => dialect !== undefined),
    ...listed("env_file").map(({ path }) => ({ path, format: "docker-env" })),
    ...reads.filter(namesKeyedFormat),
  ]);
  const edited = firstOf(edits.filter(namesKeyedFormat));
  return { forEdits, forReads: (path) => forEdits(path) ?? edited(path) };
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
