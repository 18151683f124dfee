import { flagOf } from "../kinds/fields.ts";
import type { Kind, Pointer } from "../kinds/kind.ts";
import type { Entry, Mapping } from "./document.ts";
import { compile, hasMarkup } from "./liquid.ts";
import { isMapping, onOnePath } from "./pointer.ts";
import { checkEntry } from "./problems.ts";
import type { Reporter } from "./reporter.ts";

/** Checks all that can be checked of an entry before its templates have values. */
export function readEntry(
  kind: Kind,
  value: unknown,
  pointer: ["spec", string, number],
  report: Reporter,
): Entry {
  const written = isMapping(value) ? value : {};
  const marked = flagOf(written.template) ? markedFields(written, kind) : [];
  const entry: Entry = {
    kind: pointer[1],
    pointer,
    identity: String(written[kind.identity]),
    written,
    sensitive: flagOf(written.sensitive) === true,
    templates: [],
  };

  for (const { field, text } of marked) {
    const parts = compile(text);
    if (Array.isArray(parts)) entry.templates.push({ field, text, parts });
    else {
      const message = `is not a valid template: ${parts.refusal.message}, on its line ${parts.line}`;
      report.problem(pointer, { field, message, hint: parts.refusal.hint }, parts.line);
    }
  }

  const checked = checkEntry(kind, value);
  if (!checked.problems && marked.length === 0) entry.checked = checked.value;
  for (const problem of checked.problems ?? [])
    if (!marked.some(({ field }) => !problem.unknown && onOnePath(field, problem.field)))
      report.problem(pointer, problem);
  return entry;
}

function markedFields(written: Mapping, kind: Kind): { field: Pointer; text: string }[] {
  const fixed = [kind.identity, "template", "sensitive"];
  return Object.entries(written).flatMap(([key, value]) =>
    fixed.includes(key) ? [] : markedIn(value, [key]),
  );
}

function markedIn(value: unknown, field: Pointer): { field: Pointer; text: string }[] {
  if (typeof value === "string") return hasMarkup(value) ? [{ field, text: value }] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => markedIn(item, [...field, index]));
  if (!isMapping(value)) return [];
  return Object.entries(value).flatMap(([key, member]) => markedIn(member, [...field, key]));
}
