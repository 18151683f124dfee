import { flagOf } from "../kinds/fields.ts";
import type { Kind, Pointer } from "../kinds/kind.ts";
import type { Entry, Mapping, TemplateField } from "./document.ts";
import { compile, hasMarkup } from "./liquid.ts";
import { isMapping, onOnePath } from "./pointer.ts";
import { checkEntry } from "./problems.ts";
import type { Reporter } from "./reporter.ts";

/** Checks all that can be checked of an entry before its templates have values. */
export function readEntry(
  kind: Kind,
  value: unknown,
  pointer: ["spec", string, string | number],
  report: Reporter,
): Entry {
  const written = isMapping(value) ? value : {};
  const marked = flagOf(written.template) ? markedFields(written, kind) : [];
  const sensitive = flagOf(written.sensitive) === true;
  const entry: Entry = {
    kind: pointer[1],
    pointer,
    identity: String(written[kind.identity]),
    written,
    sensitive,
    templates: [],
  };

  for (const { field, text } of marked) {
    const parts = compile(text);
    if (Array.isArray(parts)) entry.templates.push({ field, text, parts });
    else {
      const message = `is not a valid template: ${parts.refusal.message}, on its line ${parts.line}`;
      report.problem(pointer, { field, message, hint: parts.refusal.hint }, { line: parts.line, sensitive });
    }
  }

  const checked = checkEntry(kind, value);
  if (!checked.problems && marked.length === 0) entry.checked = checked.value;
  for (const problem of checked.problems ?? [])
    if (!marked.some(({ field }) => !problem.unknown && onOnePath(field, problem.field)))
      report.problem(pointer, kind.short ? { ...problem, field: [] } : problem, {
        sensitive,
        value: written[problem.field[0] ?? ""],
      });
  return entry;
}

type Marked = Pick<TemplateField, "field" | "text">;

/** The texts that hold `{{` or `{%`, among those that may be templates. */
export function markedFields(written: Mapping, kind: Kind): Marked[] {
  const found: Marked[] = [];
  for (const key in written)
    if (key !== kind.identity && key !== "template" && key !== "sensitive")
      collect(written[key], [key], found);
  return found;
}

function collect(value: unknown, field: Pointer, found: Marked[]): void {
  if (typeof value === "string" && hasMarkup(value)) found.push({ field, text: value });
  else if (Array.isArray(value)) value.forEach((item, index) => collect(item, [...field, index], found));
  else if (isMapping(value)) for (const key in value) collect(value[key], [...field, key], found);
}
