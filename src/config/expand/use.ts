// Works out what the templates of a recipe read as `params` and `vars`, for one use of it.
import {
  isMapping,
  type Mapping,
  type RecipeDocument,
  spell,
  type Templated,
  type Use,
} from "../documents/document.ts";
import { TemplateFailure } from "../documents/template-failure.ts";
import type { Problem } from "../documents/problems.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { Guard } from "../render/guard.ts";
import { ArgumentChecker } from "./arguments.ts";
import { type Cell, mappingOf } from "./cells.ts";
import { type Evaluator, type Locals, Unevaluated } from "./evaluator.ts";

/** Throws an Unevaluated for a field of the use. */
export function bindArguments(use: Use, outer: Locals, recipe: RecipeDocument, evaluator: Evaluator): Locals {
  const { guard } = evaluator;
  const { value: cell, fields: facts = [] } = guard.track(() => evaluator.cellOf(use.with, outer));
  const { value: given } = evaluator.look(cell);
  if (!isMapping(given)) throw invalid({ field: ["with"], message: "must give a mapping of parameters" });
  let hasSecrets = false;
  const checker = new ArgumentChecker((member, field) => {
    const { value, fact } = guard.track(() => evaluator.look(member));
    if (fact !== undefined) facts.push([field, fact]);
    hasSecrets ||= value.isSecret;
    return value;
  });
  const members = checker.members(recipe.parameters, given, ["with"], recipe.defaults);
  const [problem] = checker.problems;
  // Beside a secret value, a key may be secret too.
  if (problem) throw invalid(hasSecrets ? { ...problem, field: problem.field.slice(0, 2) } : problem);

  const locals: Locals = { confidential: recipe.decrypted };
  for (const [name, value] of recipe.defaults) {
    if (members.get(name)) continue;
    const conformed = (): Cell => {
      const cell = evaluator.cellOf(value, locals);
      if (evaluator.look(cell).value === null) return cell;
      const result = checker.conform(recipe.parameters.properties![name]!, cell, value.field);
      if (checker.problems[0]) throw invalid(checker.problems.pop()!);
      return result;
    };
    members.set(name, onFirstUse(value, conformed, evaluator));
  }
  locals.params = withFacts(mappingOf(members), facts, guard);
  if (recipe.vars.size === 0) return locals;
  locals.vars = mappingOf(
    Array.from(recipe.vars, ([name, value]) => [
      name,
      onFirstUse(value, () => evaluator.cellOf(value, locals), evaluator),
    ]),
  );
  return locals;
}

/** A parameter that a reported fact went into counts as that fact, as a whole, and also if it came out as absent. */
function withFacts(params: Mapping, facts: [Pointer, string][], guard: Guard): Mapping {
  const given = facts.filter(([field]) => field[0] === "with");
  if (given.length === 0) return params;
  // Where the field is no parameter, the fact chose the names.
  const factOf = (name: string | symbol): string | undefined =>
    given.find(([[, own = ""]]) => own === name || !Object.hasOwn(params, own))?.[1];
  return new Proxy(params, {
    get: (target, name) => (
      guard.readFact(typeof name === "string" ? factOf(name) : undefined),
      Reflect.get(target, name)
    ),
    ownKeys: (target) => (guard.readFact(given[0]![1]), Reflect.ownKeys(target)),
  });
}

function invalid({ field, message, hint }: Problem): Unevaluated {
  return new Unevaluated(field, { reason: "InvalidValue", message: hint ? `${message}. ${hint}` : message });
}

/** So these may read each other in any order, and one that nothing reads cannot block the module. */
function onFirstUse({ field }: Templated, compute: () => Cell, evaluator: Evaluator): Cell {
  const { guard } = evaluator;
  let cell: Cell | "underway" | undefined;
  let fact: string | undefined;
  return () => {
    if (cell === "underway") throw new TemplateFailure(`reads ${spell(field)}, which depends on itself`);
    try {
      if (!cell) {
        cell = "underway";
        ({ value: cell, fact } = guard.under(undefined, () => guard.track(() => evaluator.unread(compute))));
      }
    } catch (error) {
      cell = undefined;
      throw error instanceof Unevaluated
        ? new TemplateFailure(`reads ${spell(error.field)}, which ${error.message}`)
        : error;
    }
    guard.readFact(fact);
    return cell();
  };
}
