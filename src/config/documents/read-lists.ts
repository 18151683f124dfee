// The lists that a Module and a Recipe share: entries of each kind, and `use`.
import * as z from "zod";
import { converted, flag, flagOf, Refusal } from "../kinds/fields.ts";
import { KINDS } from "../kinds/index.ts";
import type { Kind, Pointer } from "../kinds/kind.ts";
import { once } from "#model/once.ts";
import type {
  Condition,
  Controls,
  Entry,
  Lists,
  Mapping,
  Templated,
  TemplateField,
  Use,
} from "./document.ts";
import { isMapping, onOnePath } from "./document.ts";
import { compileExpression } from "./expression.ts";
import { compile, hasMarkup } from "./liquid.ts";
import { checkEntry, type Problem, type Reporter } from "./problems.ts";
import { referencesIn, unknownVariable, type Variables } from "./variables.ts";

/** The lists are only checked to be lists here. Their entries are checked one by one, since some are templates. */
export function listFields(): Record<string, z.ZodType> {
  const list = z.array(z.unknown());
  const fields = Object.entries(KINDS).map(([field, { short }]) => [
    field,
    (short ? z.union([z.record(z.string(), z.unknown()), list]) : list).optional(),
  ]);
  return { use: list.optional(), ...Object.fromEntries(fields) };
}

/** A list whose items are all commented out reads as null. `when` is no list, so an empty one stays an error. */
export function withoutEmptyFields(spec: unknown, known: object): Mapping {
  const fields = Object.entries(isMapping(spec) ? spec : {});
  return Object.fromEntries(
    fields.filter(([field, value]) => value !== null || field === "when" || !Object.hasOwn(known, field)),
  );
}

export const recipeName = once(() =>
  converted(z.string(), (text) =>
    /^(std\/)?[A-Za-z0-9][\w.-]{0,252}$/.test(text)
      ? text
      : new Refusal(
          "must be the name of a Recipe, or std/NAME",
          "It cannot be a template: choose with when.",
        ),
  ),
);

const useSchema = once(() =>
  z.strictObject({
    recipe: recipeName(),
    with: z
      .custom((value) => isMapping(value) || (typeof value === "string" && hasMarkup(value)), {
        error: "must be a mapping of parameters to their values",
      })
      .nullish(),
    sensitive: flag().optional(),
    when: z.unknown().optional(),
    forEach: z.unknown().optional(),
  }),
);

type Marked = Omit<TemplateField, "parts">;

/** Reads the templates and expressions of one entry, use or field. */
export class TemplateReader {
  readonly #report: Reporter;
  readonly #pointer: Pointer;
  readonly #sensitive: boolean;
  /** Absent for `template: true` outside recipes and loops, where an unknown variable only blocks the module. */
  #variables: Variables | undefined;

  constructor(
    report: Reporter,
    pointer: Pointer,
    variables: Variables | undefined,
    { sensitive = false } = {},
  ) {
    this.#report = report;
    this.#pointer = pointer;
    this.#variables = variables;
    this.#sensitive = sensitive;
  }

  /** From here on, templates may also read the loop's `item`. */
  controls({ when, forEach }: Mapping): Controls {
    const controls: Controls = {};
    if (forEach !== undefined) {
      controls.forEach = this.#loop(forEach);
      this.#variables = { ...this.#variables, item: {} };
    }
    if (when !== undefined) controls.when = this.conditions(when, ["when"]);
    return controls;
  }

  conditions(written: unknown, field: Pointer): Condition[] {
    const isList = Array.isArray(written) && written.length > 0;
    return (isList ? written : [written]).flatMap((each: unknown, index) => {
      const at = isList ? [...field, index] : field;
      const isText = typeof each === "string" || typeof each === "boolean";
      if (!isText)
        this.#say({ field: at, message: "must be an expression, or a list of them that must all hold" });
      return (isText ? this.#expression(String(each), at) : []).map((condition) => ({
        ...condition,
        readsItem: referencesIn(condition).some(({ steps }) => steps[0] === "item"),
      }));
    });
  }

  /** A value of any shape, whose texts are templates. */
  value(written: unknown, field: Pointer): Templated {
    const marked: Marked[] = [];
    collect(written, field, marked, { hasKeys: true });
    return { field, written, templates: this.templates(marked) };
  }

  templates(marked: Marked[]): TemplateField[] {
    return marked.flatMap((each) => {
      const parts = compile(each.text);
      if (Array.isArray(parts)) return this.#checked({ ...each, parts });
      const message = `is not a valid template: ${parts.refusal.message}, on its line ${parts.line}`;
      this.#say({ field: each.field, message, hint: parts.refusal.hint }, parts.line);
      return [];
    });
  }

  #loop(written: unknown): Templated {
    const field = ["forEach"];
    if (typeof written === "string") return { field, written, templates: this.#expression(written, field) };
    if (!Array.isArray(written) && !isMapping(written))
      this.#say({ field, message: "must be a list, a mapping, or an expression that gives one" });
    return this.value(written, field);
  }

  #expression(written: string, field: Pointer): TemplateField[] {
    const compiled = compileExpression(written);
    if (!(compiled instanceof Refusal)) return [this.#checked({ field, ...compiled })];
    this.#say({ field, message: compiled.message, hint: compiled.hint });
    return [];
  }

  #checked(template: TemplateField): TemplateField {
    const unknown = this.#variables && unknownVariable(template, this.#variables);
    if (!unknown) return template;
    // What looks like a variable in a secret text may be part of a password that has braces in it.
    const isHidden = this.#sensitive || this.#report.isConfidential;
    const message = `reads ${isHidden ? "a variable" : unknown.name}, which is not declared`;
    this.#say({ field: template.field, message, hint: unknown.hint }, unknown.line);
    return template;
  }

  #say(problem: Problem, line?: number): void {
    this.#report.problem(this.#pointer, problem, { line, sensitive: this.#sensitive });
  }
}

/** `variables` has `params` in a Recipe, where every entry is a template. */
export function readLists(spec: Mapping, variables: Variables, report: Reporter): Lists {
  const lists: Lists = { entries: [], uses: [] };
  for (const [index, value] of Array.isArray(spec.use) ? spec.use.entries() : [])
    if (!report.isFull) lists.uses.push(...readUse(value, ["spec", "use", index], variables, report));
  for (const [field, kind] of Object.entries(KINDS)) {
    const list = spec[field];
    for (const [place, value] of Array.isArray(list) ? list.entries() : (kind.short?.entries(list) ?? []))
      if (!report.isFull)
        lists.entries.push(readEntry(kind, value, ["spec", field, place], variables, report));
  }
  return lists;
}

export function hasSensitive({ entries, uses }: Lists): boolean {
  return [entries, uses].some((list) => list.some(({ sensitive }) => sensitive));
}

function readUse(value: unknown, pointer: Pointer, variables: Variables, report: Reporter): Use[] {
  const use = report.check(useSchema(), value, pointer);
  if (!use) return [];
  const { recipe, sensitive = false } = use;
  const reader = new TemplateReader(report, pointer, variables, { sensitive });
  const controls = reader.controls(use);
  return [{ ...controls, pointer, recipe, sensitive, with: reader.value(use.with ?? {}, ["with"]) }];
}

/** Checks all that can be checked of an entry before its templates have values. */
function readEntry(
  kind: Kind,
  value: unknown,
  pointer: ["spec", string, string | number],
  variables: Variables,
  report: Reporter,
): Entry {
  const isBare = kind.bare === true && !isMapping(value);
  const given = isBare ? { [kind.identity]: value } : isMapping(value) ? value : {};
  const hasControls = given.when !== undefined || given.forEach !== undefined;
  const written = hasControls ? withoutControls(given) : given;
  const sensitive = flagOf(written.sensitive) === true;
  const identity = String(written[kind.identity]);
  const entry: Entry = { kind: pointer[1], pointer, identity, written, sensitive, templates: [] };
  if (isBare || typeof pointer[2] === "string") entry.isShort = true;
  if (given.forEach !== undefined || "params" in variables) entry.isTemplate = true;

  const marked = entry.isTemplate
    ? markedInTemplate(written, kind)
    : flagOf(written.template)
      ? markedFields(written, kind)
      : [];
  if (hasControls || marked.length > 0) {
    const reader = new TemplateReader(report, pointer, variables, { sensitive });
    Object.assign(entry, reader.controls(given));
    const fields = entry.isTemplate ? reader : new TemplateReader(report, pointer, undefined, { sensitive });
    entry.templates = fields.templates(marked);
  }

  const checked = checkEntry(kind, isBare || isMapping(value) ? written : value);
  if (!checked.problems && marked.length === 0) entry.checked = checked.value;
  for (const problem of checked.problems ?? [])
    if (!marked.some(({ field }) => !problem.unknown && onOnePath(field, problem.field)))
      report.problem(pointer, entry.isShort ? { ...problem, field: [] } : problem, {
        sensitive,
        value: written[problem.field[0] ?? ""],
      });
  return entry;
}

function withoutControls({ when: _when, forEach: _forEach, ...written }: Mapping): Mapping {
  return written;
}

/** The texts that hold `{{` or `{%`, among those that `template: true` makes templates. */
export function markedFields(written: Mapping, kind: Kind, { hasKeys = false } = {}): Marked[] {
  const found: Marked[] = [];
  for (const key in written)
    if (key !== kind.identity && key !== "template" && key !== "sensitive")
      collect(written[key], [key], found, { hasKeys });
  return found;
}

/** In a loop or a recipe, the path or name and the keys of mappings are templates too. */
function markedInTemplate(written: Mapping, kind: Kind): Marked[] {
  const found: Marked[] = [];
  collect(written[kind.identity], [kind.identity], found, { hasKeys: false });
  return flagOf(written.template) === false
    ? found
    : [...found, ...markedFields(written, kind, { hasKeys: true })];
}

function collect(value: unknown, field: Pointer, found: Marked[], options: { hasKeys: boolean }): void {
  if (typeof value === "string" && hasMarkup(value)) found.push({ field, text: value });
  else if (Array.isArray(value))
    value.forEach((item, index) => collect(item, [...field, index], found, options));
  else if (isMapping(value))
    for (const key in value) {
      if (options.hasKeys && hasMarkup(key)) found.push({ field: [...field, key], text: key, isKey: true });
      collect(value[key], [...field, key], found, options);
    }
}
