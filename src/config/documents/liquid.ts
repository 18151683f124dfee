import type { Context, Liquid, Template, Value } from "liquidjs";
import type { Position } from "#model/diagnostic.ts";
import { Refusal } from "../kinds/fields.ts";
import { inMebibytes } from "#model/bytes.ts";
import { loadLibrary } from "#model/library.ts";
import { once } from "#model/once.ts";
import { alignTags, IS_EXPANDING } from "./comparison.ts";
import {
  MAX_TEMPLATE_CHARACTERS,
  MAX_TEMPLATE_MEMORY,
  MAX_TEMPLATE_MS,
  MAX_TEMPLATE_TAGS,
} from "./limits.ts";
import { didYouMean } from "./nearest.ts";
import { QUOTING_FILTERS } from "./quoting.ts";
import { scramSha256 } from "./scram.ts";
import { addSelections, type Filter, inGroup } from "./selection.ts";
import { TemplateFailure } from "./template-failure.ts";

/** These tags read files, or print without passing through `printed`. */
const REMOVED_TAGS = ["include", "render", "layout", "block", "echo", "cycle"];
/** These filters give another result on each run, or bypass `printed`. */
const REMOVED_FILTERS = /^(date.*|sample|raw)$/;

/** Stands for a machine's variable that has no value for us. It blocks only the templates that read it. */
export class Unusable {
  readonly #cause: string;

  /** The message follows the variable's name. */
  constructor(message: string, hint: string | undefined, { file, line }: Position) {
    this.#cause = `${message} (${line ? `${file}:${line}` : file})${hint ? `. ${hint.replace(/\.$/, "")}` : ""}`;
  }

  describe(): string {
    return this.#cause;
  }
}

/** A value of a Secret or ConfigMap that is not UTF-8. Only `base64_encode` can take it. */
export class Binary {
  readonly #base64: string;

  constructor(base64: string) {
    this.#base64 = base64;
  }

  get base64(): string {
    return this.#base64;
  }

  toString(): never {
    throw new TemplateFailure('uses binary data as text. Write base64: "{{ VALUE | base64_encode }}"');
  }

  toJSON(): never {
    return this.toString();
  }
}

export const liquid = once((): Liquid => {
  const engine = new (loadLibrary("liquidjs").Liquid)({
    strictVariables: true,
    strictFilters: true,
    lenientIf: true,
    groupedExpressions: true,
    templates: {},
    locale: "en-US",
    outputEscape: printed,
    memoryLimit: MAX_TEMPLATE_MEMORY,
    renderLimit: MAX_TEMPLATE_MS,
  });
  for (const tag of REMOVED_TAGS) delete engine.tags[tag];
  for (const filter of Object.keys(engine.filters))
    if (REMOVED_FILTERS.test(filter)) delete engine.filters[filter];
  tightenAssign(engine);
  limitCapture(engine);
  tightenFilters(engine);
  alignTags(engine);
  addSelections(engine);
  addQuoting(engine);
  addScram(engine);
  engine.registerFilter("in_group", function (machines: unknown, group: unknown): unknown[] {
    return inGroup(this, machines, printed(group));
  });
  engine.registerFilter("merge", function (base: unknown, changes: unknown): object {
    const members = [base, changes].flatMap(membersToMerge);
    this.context.memoryLimit.use(members.length);
    return Object.fromEntries(members);
  });
  return engine;
});

function printed(output: unknown): string {
  const value: unknown = loadLibrary("liquidjs").toValue(output);
  if (typeof value === "string" || typeof value === "boolean" || value instanceof Binary)
    return String(value);
  if (typeof value === "number" && Number.isFinite(value)) return String(value);
  if (typeof value === "number") throw new TemplateFailure("prints a number that is not finite");
  if (value === null || value === undefined) throw new TemplateFailure("prints a value that is empty");
  throw new TemplateFailure("prints a list or a mapping into text. Pass it through join or json");
}

/** Liquid is as lenient in `assign` as in `if`, so a filter there would turn a missing password into "". */
function tightenAssign(engine: Liquid): void {
  const { AssignTag } = loadLibrary("liquidjs");
  engine.registerTag(
    "assign",
    class extends AssignTag {
      override *render(context: Context): Generator<unknown, void, unknown> {
        const [value] = this.arguments() as Iterable<Value>;
        const [name] = this.localScope();
        Reflect.set(context.bottom(), name!.content, yield value!.value(context, false));
      }
    },
  );
}

/** Liquid does not count what is captured, and a loop can double it at each turn. */
function limitCapture(engine: Liquid): void {
  engine.registerTag(
    "capture",
    class extends loadLibrary("liquidjs").CaptureTag {
      override *render(context: Context): Generator<unknown, void, string> {
        const length = (): number => {
          const text: unknown = Reflect.get(context.bottom(), this.variable);
          return typeof text === "string" ? text.length : 0;
        };
        const before = length();
        yield* super.render(context);
        context.memoryLimit.use(length() - before);
      }
    },
  );
}

function tightenFilters(engine: Liquid): void {
  const { map, base64_encode: encode } = engine.filters as { map: Filter; base64_encode: Filter };
  engine.registerFilter("map", function* (list: unknown, key: unknown): Generator<
    unknown,
    unknown[],
    unknown[]
  > {
    const items = yield map.call(this, list, key);
    if (items.includes(undefined) || items.includes(null))
      throw new TemplateFailure("maps a key that is missing from an item");
    return items;
  });
  const fallback = engine.filters.default as Filter;
  engine.registerFilter("default", function (...given: Parameters<Filter>): unknown {
    if (!this.context.getRegister(IS_EXPANDING)) return fallback.apply(this, given);
    // Liquid has no literal for an empty list, so `empty` stands for one.
    const [literal] = this.token.args;
    if (literal && !Array.isArray(literal) && literal.getText() === "empty") given[1] = [];
    // So `tls | default: true` can be turned off.
    return given[0] === false ? false : fallback.apply(this, given);
  });
  engine.registerFilter("base64_encode", function (value: unknown): unknown {
    return value instanceof Binary ? value.base64 : encode.call(this, value);
  });
}

function addQuoting(engine: Liquid): void {
  for (const [name, quote] of Object.entries(QUOTING_FILTERS))
    engine.registerFilter(name, function (value: unknown): string {
      const quoted = quote(loadLibrary("liquidjs").toValue(value), refuse);
      this.context.memoryLimit.use(quoted.length);
      return quoted;
    });
}

function addScram(engine: Liquid): void {
  engine.registerFilter("scram_sha_256", (password: unknown, salt: unknown): string => {
    if (salt === undefined) refuse("gives scram_sha_256 no salt");
    if (printed(password) === "") refuse("gives scram_sha_256 an empty password");
    // Clients normalise other characters first, by rules that differ from one to the next.
    if (!/^[ -~]+$/.test(printed(password)))
      refuse("gives scram_sha_256 a password that is not printable ASCII");
    return scramSha256(printed(password), printed(salt));
  });
}

/** An optional parameter that is left out is nil, and `default: empty` gives an empty list. Neither adds anything. */
function membersToMerge(given: unknown): [string, unknown][] {
  const value: unknown = loadLibrary("liquidjs").toValue(given);
  if (value === null) return [];
  if (typeof value !== "object" || value instanceof Binary || (Array.isArray(value) && value.length > 0))
    refuse("gives merge a value that is not a mapping");
  return Object.entries(value);
}

function refuse(message: string): never {
  throw new TemplateFailure(message);
}

export function hasMarkup(text: string): boolean {
  return text.includes("{{") || text.includes("{%");
}

/** The line of the template at which Liquid gave up. */
export function lineOfError(error: unknown): number {
  return error instanceof loadLibrary("liquidjs").LiquidError ? (error.token.getPosition()[0] ?? 1) : 1;
}

export function compile(text: string): Template[] | { refusal: Refusal; line: number } {
  if (text.length > MAX_TEMPLATE_CHARACTERS)
    return { refusal: new Refusal(`it is longer than ${inMebibytes(MAX_TEMPLATE_CHARACTERS)}`), line: 1 };
  if (hasTooManyTags(text))
    return { refusal: new Refusal(`it has more than ${MAX_TEMPLATE_TAGS} tags and outputs`), line: 1 };
  try {
    return liquid().parse(text);
  } catch (error) {
    return { refusal: syntaxRefusal(error instanceof Error ? error.message : ""), line: lineOfError(error) };
  }
}

/** Inside `{% liquid %}`, each line is a tag. */
function hasTooManyTags(text: string): boolean {
  if (text.length <= MAX_TEMPLATE_TAGS) return false;
  const start = /\{%-?\s*liquid\b/.test(text) ? /\{[{%]|\n/ : /\{[{%]/;
  return text.split(start, MAX_TEMPLATE_TAGS + 2).length > MAX_TEMPLATE_TAGS + 1;
}

function syntaxRefusal(message: string): Refusal {
  if (message.startsWith("Maximum call stack")) return new Refusal("its tags are nested too deeply");
  const { filters, tags } = liquid();
  const asText = "To keep {{ or {% as text, put it between {% raw %} and {% endraw %}.";
  const filter = /^undefined filter: ([\w-]*)/.exec(message)?.[1];
  if (filter !== undefined) {
    if (REMOVED_FILTERS.test(filter))
      return new Refusal("the filters date, sample and raw are not available");
    return new Refusal("a filter is unknown", didYouMean(filter, Object.keys(filters)) ?? asText);
  }
  const tag = /^tag "(.*?)" not found/.exec(message)?.[1];
  if (tag !== undefined) {
    if (REMOVED_TAGS.includes(tag)) return new Refusal(`the tag ${tag} is not available`);
    const guess = didYouMean(tag, [...Object.keys(tags), "elsif"]);
    return new Refusal("a tag is unknown or out of place", guess ?? asText);
  }
  if (/^output .* not closed/s.test(message)) return new Refusal("a {{ has no }}", asText);
  if (/^(tag|raw) .* not closed/s.test(message)) return new Refusal("a tag is not closed", asText);
  return new Refusal("an expression cannot be read", asText);
}
