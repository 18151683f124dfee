// Works out what the templates of a recipe read as `params` and `vars`, for one use of it.
import { isMapping, type RecipeDocument, spell, type Templated, type Use } from "../documents/document.ts";
import { TemplateFailure } from "../documents/liquid.ts";
import type { Problem } from "../documents/problems.ts";
import { ArgumentChecker } from "./arguments.ts";
import { type Cell, mappingOf } from "./cells.ts";
import { type Evaluator, type Locals, Unevaluated } from "./evaluator.ts";

/** Throws an Unevaluated for a field of the use. */
export function bindArguments(use: Use, outer: Locals, recipe: RecipeDocument, evaluator: Evaluator): Locals {
  const { value: given } = evaluator.look(evaluator.cellOf(use.with, outer));
  if (!isMapping(given)) throw invalid({ field: ["with"], message: "must give a mapping of parameters" });
  const checker = new ArgumentChecker((cell) => evaluator.look(cell));
  const members = checker.members(recipe.parameters, given, ["with"], recipe.defaults);
  if (checker.problems[0]) throw invalid(checker.problems[0]);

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
  locals.params = mappingOf(members);
  locals.vars = mappingOf(
    Array.from(recipe.vars, ([name, value]) => [
      name,
      onFirstUse(value, () => evaluator.cellOf(value, locals), evaluator),
    ]),
  );
  return locals;
}

function invalid({ field, message, hint }: Problem): Unevaluated {
  return new Unevaluated(field, { reason: "InvalidValue", message: hint ? `${message}. ${hint}` : message });
}

/** So these may read each other in any order, and one that nothing reads cannot block the module. */
function onFirstUse({ field }: Templated, compute: () => Cell, evaluator: Evaluator): Cell {
  let cell: Cell | "underway" | undefined;
  return () => {
    if (cell === "underway") throw new TemplateFailure(`reads ${spell(field)}, which depends on itself`);
    try {
      if (!cell) {
        cell = "underway";
        cell = evaluator.unread(compute);
      }
    } catch (error) {
      cell = undefined;
      throw error instanceof Unevaluated
        ? new TemplateFailure(`reads ${spell(error.field)}, which ${error.message}`)
        : error;
    }
    return cell();
  };
}
