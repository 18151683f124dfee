// Turns a module's conditions, loops and uses into plain entries, for one machine.
import type { EntryPlace } from "#model/claim.ts";
import { oncePer } from "#model/once.ts";
import type { Obstacle } from "#model/reason.ts";
import type { Condition, Entry, Lists, ModuleDocument, Templated, Use } from "../documents/document.ts";
import { isMapping, spell } from "../documents/document.ts";
import { MAX_EXPANSION, MAX_LOOP_ITEMS } from "../documents/limits.ts";
import { TemplateFailure } from "../documents/template-failure.ts";
import { KINDS } from "../kinds/index.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { Findings } from "../render/findings.ts";
import type { Site } from "../render/resolve-entry.ts";
import type { Scope, TemplateReading } from "../render/scope.ts";
import { type Cell, pairOf } from "./cells.ts";
import { Evaluator, type Locals, Unevaluated } from "./evaluator.ts";
import { type Branch, deciding, resolveGuarded } from "./guarded.ts";
import { inOrder, type Instance, type Tree } from "./order.ts";
import { trailOf } from "./places.ts";
import { bindArguments } from "./use.ts";

export interface Expanded {
  instances: Instance[];
  /** What its conditions, loops and uses read. */
  readings: TemplateReading[];
  /** Why some of its entries are not known. */
  blocked?: Obstacle;
  /** Its `when` does not hold. */
  isLeftOut: boolean;
}

export interface Scopes {
  full: Scope;
  withoutSecrets: Scope;
}

/** Whether the module has a condition, a loop or a use. */
export function expands({ when, uses, entries }: ModuleDocument): boolean {
  return when !== undefined || uses.length > 0 || entries.some((entry) => entry.when ?? entry.forEach);
}

/** The module must be linked. `only` chooses the entries to make. */
export function expandModule(
  module: ModuleDocument,
  scopes: Scopes,
  findings: Findings,
  only?: (entry: Entry) => boolean,
): Expanded {
  if (expands(module)) return new Expansion(module, scopes, findings, only).run();
  const instances = (only ? module.entries.filter(only) : module.entries).map((entry) => ({
    entry,
    resolved: resolveGuarded({}, module, entry, scopeFor(entry, scopes)),
    text: "",
  }));
  return { instances, readings: [], isLeftOut: false };
}

function scopeFor({ kind }: Entry, scopes: Scopes): Scope {
  return KINDS[kind]!.generates ? scopes.withoutSecrets : scopes.full;
}

/** Several entries of these kinds may name one thing, and add up. */
const ADDITIVE = new Set(["edits", "services"]);

/** How many entries and uses one machine's loops and recipes have made. A scope lasts for one rendering. */
const madeIn = oncePer((_scope: Scope) => ({ count: 0 }));

interface Frame extends Branch {
  locals: Locals;
  via: EntryPlace["via"];
  /** A use on the way here was sensitive, or came from an encrypted file. */
  sensitive: boolean;
}

class Expansion {
  readonly #module: ModuleDocument;
  readonly #scopes: Scopes;
  readonly #findings: Findings;
  readonly #only: ((entry: Entry) => boolean) | undefined;
  readonly #evaluator: Evaluator;
  /** Each level is counted before the next is made, so that loops within loops reach the limit with little work. */
  readonly #queue: (() => void)[] = [];
  #blocked: Obstacle | undefined;

  constructor(module: ModuleDocument, scopes: Scopes, findings: Findings, only?: (entry: Entry) => boolean) {
    this.#module = module;
    this.#scopes = scopes;
    this.#findings = findings;
    this.#only = only;
    this.#evaluator = new Evaluator(scopes.full);
  }

  run(): Expanded {
    const { name, when = [], decrypted } = this.#module;
    const frame = { locals: { confidential: decrypted }, via: undefined, sensitive: decrypted };
    const holds = this.#holds(when, frame, { module: name, pointer: ["spec"] });
    const isLeftOut = !holds && !this.#blocked;
    const tree = holds ? this.#treeOf(this.#module, frame) : { uses: [], entries: [] };
    while (this.#queue.length > 0) for (const work of this.#queue.splice(0)) work();
    const readings = [...this.#evaluator.readings.values()];
    return { instances: inOrder(tree), readings, blocked: this.#blocked, isLeftOut };
  }

  /** The tree fills as the queue is worked off. */
  #treeOf({ uses, entries }: Lists, frame: Frame): Tree {
    const tree: Tree = { uses: [], entries: [] };
    for (const use of uses)
      if (this.#isWanted(use))
        this.#each(use, frame, (inner, place) => tree.uses.push(...this.#use(use, inner, place)));
    for (const entry of this.#only ? entries.filter(this.#only) : entries) {
      const made: Instance[] = [];
      tree.entries.push(made);
      this.#each(entry, frame, (inner, place) => made.push(this.#instance(entry, inner, place)));
      if (entry.forEach) this.#queue.push(() => this.#refuseTwins(entry, made));
    }
    return tree;
  }

  readonly #wanted = new Map<string, boolean>();

  #isWanted({ recipe }: Use): boolean {
    if (!this.#only) return true;
    const { entries, uses } = this.#module.recipes!.get(recipe)!;
    const isWanted =
      this.#wanted.get(recipe) ?? (entries.some(this.#only) || uses.some((use) => this.#isWanted(use)));
    this.#wanted.set(recipe, isWanted);
    return isWanted;
  }

  /** Queues a visit for each item that meets the conditions, or one visit if there is no loop. */
  #each(
    { when = [], forEach, pointer, sensitive }: Entry | Use,
    outer: Frame,
    visit: (frame: Frame, place: EntryPlace) => void,
  ): void {
    // A condition or a loop notes on its frame the facts that it reads.
    const frame = when.length > 0 || forEach || sensitive ? { ...outer } : outer;
    if (sensitive) frame.locals = { ...frame.locals, confidential: true };
    const place = { module: this.#module.name, pointer, via: frame.via };
    // So a condition can guard the list itself.
    const split = when.findIndex(({ readsItem }) => readsItem);
    if (!this.#holds(split < 0 ? when : when.slice(0, split), frame, place)) return;
    if (!forEach) {
      if (frame.via) this.#count(1, place);
      return void this.#queue.push(() => visit(frame, place));
    }
    const items = this.#attempt(place, frame, () => this.#itemsOf(forEach, frame.locals, place));
    this.#queue.push(() => {
      for (const { item, label } of items?.() ?? []) {
        const inner = { ...frame, locals: { ...frame.locals, item }, via: { ...frame.via, item: label } };
        const own = { ...place, via: inner.via };
        if (split < 0 || this.#holds(when.slice(split), inner, own)) visit(inner, own);
      }
    });
  }

  #itemsOf(forEach: Templated, locals: Locals, place: EntryPlace): () => { item: Cell; label: string }[] {
    const evaluator = this.#evaluator;
    const value = evaluator.look(evaluator.cellOf(forEach, locals)).value ?? [];
    const keys = isMapping(value) ? evaluator.keysOf(value) : undefined;
    if (!keys && !Array.isArray(value)) {
      const found =
        typeof value === "number" ? "a number" : typeof value === "boolean" ? "a boolean" : "text";
      const message = `must give a list or a mapping, not ${found}`;
      throw new Unevaluated(forEach.field, { reason: "InvalidValue", message });
    }
    const members = value as Record<string, unknown> & unknown[];
    const { length } = keys ?? members;
    if (length > MAX_LOOP_ITEMS)
      this.#refuse(place, forEach.field, `has more than ${MAX_LOOP_ITEMS} items`, "Split the list.");
    this.#count(length, place);
    return () =>
      Array.from({ length }, (_, index) => {
        const key = keys?.[index];
        const pair = key && pairOf(key.cell, () => members[key.name]);
        const item = (): unknown => pair ?? members[index];
        return { item, label: `${index + 1}${locals.confidential ? "" : this.#nameOf(item)}` };
      });
  }

  /** Helps a person find the item. */
  #nameOf(item: Cell): string {
    const { value, isSecret } = this.#evaluator.look(() => {
      const own = item();
      return isMapping(own) ? (own.name ?? own.key) : own;
    });
    return !isSecret && typeof value === "string" && value.length <= 100 ? ` ${JSON.stringify(value)}` : "";
  }

  #use(use: Use, outer: Frame, place: EntryPlace): Tree[] {
    const recipe = this.#module.recipes!.get(use.recipe)!;
    const bound = this.#attempt(
      place,
      { ...outer },
      () => bindArguments(use, outer.locals, recipe, this.#evaluator),
      use,
    );
    if (!bound) return [];
    const sensitive = outer.sensitive || use.sensitive || recipe.decrypted;
    const locals = { params: bound.params, vars: bound.vars, confidential: sensitive };
    const frame = { locals, via: { recipe: use.recipe, use: place }, sensitive, fact: outer.fact };
    const inside = { module: place.module, pointer: ["spec"], via: frame.via };
    for (const { when, message } of recipe.requires) {
      // A requirement that fails gives no revision at all, so a fact in it decides no entry.
      if (this.#holds(when, { ...frame }, inside)) continue;
      this.#block(() => ({
        reason: "InvalidValue",
        message: `${message.trim()} (${trailOf(this.#module, inside, when[0]!.field)})`,
      }));
      return [];
    }
    return [this.#treeOf(recipe, frame)];
  }

  #instance(written: Entry, { locals, sensitive, fact }: Frame, place: EntryPlace): Instance {
    const site: Site | undefined = written.isTemplate && {
      via: place.via,
      sensitive,
      render: (template, report) => this.#evaluator.render(template, locals, "field", report),
    };
    const scope = site ? this.#scopes.full : scopeFor(written, this.#scopes);
    const resolved = resolveGuarded({ fact }, this.#module, written, scope, site);
    this.#blocked ??= resolved.blocked;
    const identity = String(resolved.rendered[KINDS[written.kind]!.identity]);
    const { rendered } = resolved;
    const hasFlags = "template" in rendered || "sensitive" in rendered;
    const declared = hasFlags ? { ...rendered, template: undefined, sensitive: undefined } : rendered;
    return {
      entry: identity === written.identity ? written : { ...written, identity },
      resolved,
      text: `${written.kind} ${resolved.origin.sensitive} ${JSON.stringify(declared)}`,
    };
  }

  #refuseTwins({ kind, templates }: Entry, made: Instance[]): void {
    const { identity } = KINDS[kind]!;
    if (ADDITIVE.has(kind) || !templates.some(({ field }) => field[0] === identity)) return;
    const firsts = new Map<string, Instance>();
    for (const instance of made.filter(({ resolved }) => !resolved.blocked)) {
      const first = firsts.get(instance.entry.identity);
      firsts.set(instance.entry.identity, instance);
      if (!first) continue;
      const message = `two items give the ${identity} ${instance.entry.identity}`;
      const hint = "Remove one, or pass the list through | uniq.";
      return this.#findings.conflict(first.resolved.origin, instance.resolved.origin, message, hint);
    }
  }

  /** False also where a condition blocks the module. */
  #holds(conditions: Condition[], frame: Frame, place: EntryPlace): boolean {
    return conditions.every((condition) =>
      this.#attempt(place, frame, () => this.#evaluator.holds(condition, frame.locals)),
    );
  }

  #attempt<T>(place: EntryPlace, branch: Branch, work: () => T, use?: Use): T | undefined {
    try {
      return deciding(this.#evaluator.guard, branch, work);
    } catch (error) {
      if (!(error instanceof Unevaluated) && !(error instanceof TemplateFailure)) throw error;
      const { field = [], obstacle = { reason: "TemplateFailed" as const } } = error as Partial<Unevaluated>;
      this.#block(() => {
        const recipe = use && obstacle.reason === "InvalidValue" && this.#module.recipes!.get(use.recipe)!;
        const declared = recipe && recipe.locate(["spec", "parameters", ...field.slice(1, 2)]);
        const about = declared
          ? `; recipe ${use.recipe}${declared.line ? `, ${declared.file}:${declared.line}` : ""}`
          : "";
        const where = `${spell([...place.pointer, ...field])} (${trailOf(this.#module, place, field)}${about})`;
        return { reason: obstacle.reason, message: `${where} ${error.message}` };
      });
      return undefined;
    }
  }

  /** Only the first is worded, since finding a line is slow. */
  #block(obstacle: () => Obstacle): void {
    this.#blocked ??= obstacle();
  }

  #count(more: number, place: EntryPlace): void {
    if ((madeIn(this.#scopes.full).count += more) <= MAX_EXPANSION) return;
    const message = `takes this machine's loops and recipes past ${MAX_EXPANSION} entries and uses`;
    this.#refuse(place, [], message, "Use shorter lists, or fewer loops within loops.");
  }

  #refuse(place: EntryPlace, field: Pointer, message: string, hint: string): void {
    this.#findings.refuse(place, field, message, hint);
    this.#findings.throwErrors();
  }
}
