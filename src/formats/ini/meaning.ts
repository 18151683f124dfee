import { groupBy } from "../../model/group-by.ts";
import type { Value } from "../../model/value.ts";
import { oneOrAll, pathKey, setAt, type Table } from "../core/collections.ts";
import { UNKNOWN, type Setting } from "../keyed/settings.ts";
import { REPEATABLE_SECTION } from "./dialects.ts";
import type { IniFile } from "./parse.ts";

/** Keeps `password` apart from `password=`. No line can give this value. */
const STANDS_ALONE = " (no value)";

/**
 * `{section: {key: string | string[]}}`. Keys before the first header are in the section "", the parts of a
 * key in braces are joined by dots, and the key "" has the lines that are not understood.
 */
export function meaningOf({ settings, scopes }: IniFile): Table {
  const entries = settings.map(({ path, value }) => ({ path: regular(path), value: value ?? STANDS_ALONE }));
  // An included file overrides the keys before it, and is overridden by those after it.
  for (const names of keysAfterDirectives(settings)) entries.push({ path: [UNKNOWN, UNKNOWN], value: names });
  const meaning: Table = {};
  for (const { path, settings: own } of scopes.filter((scope) => scope.path.length === 1)) {
    setAt(meaning, path, {});
    if (REPEATABLE_SECTION.test(path.join("")))
      entries.push({ path: [...path, UNKNOWN], value: namesOf(own) });
  }
  return tableOf(entries, meaning);
}

/** Each key's value, or all its values in order. */
export function tableOf(entries: { path: string[]; value: Value }[], table: Table = {}): Table {
  for (const same of groupBy(entries, ({ path }) => pathKey(path)).values()) {
    setAt(table, same[0]?.path ?? [], oneOrAll(same.map(({ value }) => value)) ?? null);
  }
  return table;
}

function regular(path: string[]): string[] {
  const [section = "", ...key] = path;
  return key.length === 0 ? ["", section] : [section, key.join(".")];
}

function keysAfterDirectives(settings: Setting[]): string[] {
  const runs: Setting[][] = [];
  for (const setting of settings) {
    if (setting.path[0] === UNKNOWN) runs.push([]);
    else runs.at(-1)?.push(setting);
  }
  return runs.map(namesOf);
}

function namesOf(settings: Setting[]): string {
  return JSON.stringify(settings.map(({ path }) => path.join(".")).toSorted());
}
