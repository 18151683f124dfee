// Finds misspelt variables before any value is known. In a branch that is not taken, or in an `if`, nothing else would.
import { loadLibrary } from "#model/library.ts";
import { spell, type TemplateField } from "./document.ts";
import { didYouMean } from "./nearest.ts";
import { isClosed, type Parameter } from "./parameters.ts";

/** The variables that a template may read, each with as much of its shape as is declared. */
export type Variables = Record<string, Parameter>;

export const GLOBALS: Variables = { secrets: {}, configs: {}, machine: {}, machines: {} };

interface Reference {
  steps: unknown[];
  line: number;
}

export function referencesIn({ parts }: TemplateField): Reference[] {
  const { globals, locals } = loadLibrary("liquidjs").analyzeSync(parts, { partials: false });
  return Object.entries(globals).flatMap(([name, uses]) =>
    Object.hasOwn(locals, name)
      ? []
      : uses.map(({ segments, location }) => ({ steps: segments, line: location.row })),
  );
}

/** The first variable that is not declared, and a hint. */
export function unknownVariable(
  template: TemplateField,
  variables: Variables,
): { name: string; hint: string; line: number } | undefined {
  for (const { steps, line } of referencesIn(template)) {
    let holder: Parameter | undefined = { properties: variables };
    for (const [depth, step] of steps.entries()) {
      if (typeof step !== "string" || !holder?.properties) break;
      if (isClosed(holder) && !Object.hasOwn(holder.properties, step)) {
        const known = Object.keys(holder.properties);
        const hint = depth === 0 ? hintAtTop(step, variables) : undefined;
        const listing = known.length > 0 ? `There are only ${known.join(", ")}.` : "None is declared.";
        const name = spell(steps.slice(0, depth + 1) as string[]);
        return { name, line, hint: hint ?? didYouMean(step, known) ?? listing };
      }
      holder = holder.properties[step];
    }
  }
  return undefined;
}

function hintAtTop(name: string, variables: Variables): string | undefined {
  if (name === "") return "For an empty list, write empty.";
  if (name === "item") return "Only an entry with forEach has an item. Pass it to a recipe in with.";
  if (name === "params") return "Only a Recipe has params.";
  if (name === "vars") return "Only a Recipe has vars. A machine's are machine.vars.";
  if (name === "secrets") return "A module's when cannot read secrets.";
  const owner = ["params", "vars"].find((root) => Object.hasOwn(variables[root]?.properties ?? {}, name));
  return owner && `Did you mean ${owner}.${name}?`;
}
