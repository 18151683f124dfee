import { isMapping } from "../documents/pointer.ts";
import { FormatError, type SharedFile } from "../../formats/editing.ts";
import { type EditEntry, inferFormat, openShared, partsOf } from "../../formats/index.ts";
import { type Bytes, textOf } from "../../model/bytes.ts";
import type { FormatName } from "../../model/part.ts";
import type { Value } from "../../model/value.ts";
import { isUsuallyPrivate } from "./shared-files.ts";

const MAX_SHOWN = 12;
const MAX_SHOWN_CHARACTERS = 400;
const MAX_PARSED_BYTES = 256 * 1024;

interface Suggestion {
  /** Lines of YAML, for the inside of the entry. */
  fields: string[];
  leftOut: number;
}

/** The edit that owns what a whole file says, ready to paste. Without the bytes, only its outline. */
export function editInstead(path: string, bytes: Bytes | undefined): string {
  const format = inferFormat(path) ?? "text";
  const canShow = bytes !== undefined && bytes.length <= MAX_PARSED_BYTES && !isUsuallyPrivate(path);
  const suggestion = canShow
    ? unlessRefused(() => (format === "text" ? asLines(bytes) : asKeys(format, bytes)))
    : undefined;
  const outline = [
    format === "text" ? "lines: [LINE]" : format === "resolv" ? "add: {KEY: [ITEM]}" : "set: {KEY: VALUE}",
  ];
  const fields = suggestion?.fields.length
    ? [...suggestion.fields, ...(suggestion.leftOut > 0 ? [`# and ${suggestion.leftOut} more`] : [])]
    : outline;
  const inside = [...(format === "text" ? ["format: text"] : []), ...fields].map((line) => `    ${line}`);
  return ["Own only the parts that you need:", "edits:", `  - path: ${scalar(path)}`, ...inside].join("\n");
}

function asLines(bytes: Bytes): Suggestion {
  const lines = textOf(bytes)
    .split(/\r?\n/)
    .filter((line) => !/^\s*(#|$)/.test(line));
  const shown = lines.filter((line) => line.length <= MAX_SHOWN_CHARACTERS).slice(0, MAX_SHOWN);
  const items = shown.map((line) => `  - ${JSON.stringify(line)}`);
  return { fields: section("lines", items), leftOut: lines.length - shown.length };
}

function asKeys(format: FormatName, bytes: Bytes): Suggestion {
  const file = openShared(format, bytes);
  const keys = file.topKeys();
  const rows = { set: [] as string[], add: [] as string[] };
  let shown = 0;
  for (const key of keys) {
    if (shown === MAX_SHOWN) break;
    const entry = unlessRefused(() => entryFor(format, file, key));
    if (!entry || JSON.stringify(entry).length > MAX_SHOWN_CHARACTERS) continue;
    shown++;
    for (const field of ["set", "add"] as const)
      if (entry[field]) rows[field].push(`  ${scalar(key)}: ${flow(entry[field][key] ?? null)}`);
  }
  return { fields: [...section("set", rows.set), ...section("add", rows.add)], leftOut: keys.length - shown };
}

/** Undefined unless the file holds all that the entry would own: a shell expression, for one, cannot be set. */
function entryFor(format: FormatName, file: SharedFile, key: string): EditEntry | undefined {
  const value = file.read({ type: "key", path: [key] }) ?? null;
  // A host's addresses are read by family, but declared without.
  const declared = format === "hosts" && isMapping(value) ? soleOrAll(Object.values(value).flat()) : value;
  const [set, add] = [pick(declared, false), pick(declared, true)];
  const entry = {
    ...(set !== undefined && { set: { [key]: set } }),
    ...(add !== undefined && { add: { [key]: add } }),
  };
  const { puts } = partsOf(format, entry, "module");
  return puts.length > 0 && puts.every((put) => file.holds(put.part, put.value)) ? entry : undefined;
}

function soleOrAll(values: Value[]): Value {
  return values.length === 1 ? values[0]! : values;
}

/** Only the lists in a value, which others can then add to as well, or only the rest. */
function pick(value: Value, lists: boolean): Value | undefined {
  if (!isMapping(value) || Object.keys(value).length === 0)
    return (Array.isArray(value) && value.length > 0) === lists ? value : undefined;
  const members = Object.entries(value).flatMap(([key, member]): [string, Value][] => {
    const picked = pick(member, lists);
    return picked === undefined ? [] : [[key, picked]];
  });
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}

function section(field: string, rows: string[]): string[] {
  return rows.length > 0 ? [`${field}:`, ...rows] : [];
}

function flow(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(flow).join(", ")}]`;
  if (typeof value !== "object" || value === null)
    return typeof value === "string" ? scalar(value) : String(value);
  return `{${Object.entries(value)
    .map(([key, member]) => `${scalar(key)}: ${flow(member)}`)
    .join(", ")}}`;
}

/** Quoted unless every version of YAML reads it as text. */
function scalar(text: string): string {
  const isPlain = /^[A-Za-z/_][\w./-]*$/.test(text) && !/^(true|false|null|yes|no|on|off|y|n)$/i.test(text);
  return isPlain ? text : JSON.stringify(text);
}

function unlessRefused<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof FormatError) return undefined;
    throw error;
  }
}
