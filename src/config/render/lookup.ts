// Most templates of a recipe are only text and variables. Filling those in takes a fraction of the time that Liquid does.
import type { Output } from "liquidjs";
import { loadLibrary } from "#model/library.ts";
import { oncePer } from "#model/once.ts";
import { isMapping, type Mapping, type TemplateField } from "../documents/document.ts";
import { Binary } from "../documents/liquid.ts";
import type { Guard } from "./guard.ts";
import type { TemplateWork } from "./template-work.ts";

/** Texts, and the steps to variables. Empty for a template with anything else. */
const piecesOf = oncePer(({ parts }: TemplateField): (string | string[])[] => {
  const { Output, TypeGuards } = loadLibrary("liquidjs");
  const stepsOf = ({ value: { initial, filters } }: Output): string[] | undefined => {
    const [token, other] = initial.postfix;
    // The one filter is that which prints it.
    if (other || filters.length > 1 || !TypeGuards.isPropertyAccessToken(token) || token.variable)
      return undefined;
    const steps = token.props.map((step) => ("content" in step ? step.content : undefined));
    return steps.every((step) => typeof step === "string") ? steps : undefined;
  };
  const pieces = parts.map((part) =>
    part instanceof Output
      ? stepsOf(part)
      : TypeGuards.isHTMLToken(part.token)
        ? part.token.getContent()
        : undefined,
  );
  return pieces.every((piece) => piece !== undefined) ? pieces : [];
});

function memberOf(holder: unknown, step: string): unknown {
  return isMapping(holder) && Object.hasOwn(holder, step) ? holder[step] : undefined;
}

/** Undefined where Liquid must do it, which includes every failure. */
export function lookedUp(
  template: TemplateField,
  values: Mapping,
  work: TemplateWork,
  guard: Guard,
): unknown {
  const pieces = piecesOf(template);
  let text: string | undefined;
  for (const piece of pieces) {
    work.step();
    // Each output is judged alone, since one may print a fact and the next a secret.
    const value =
      typeof piece === "string"
        ? piece
        : guard.evaluate(template, () => piece.reduce<unknown>(memberOf, values));
    if (pieces.length === 1) return value instanceof Binary ? undefined : (value ?? undefined);
    if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean")
      return undefined;
    text = `${text ?? ""}${value}`;
  }
  return text;
}
