import type { Value } from "../../model/value.ts";
import { keyPut, plainText, refusal } from "../core/declared.ts";
import type { Format } from "../core/document.ts";
import { FormatError } from "../editing.ts";

/** How the two kinds of env file are declared. They differ in the names that they take. */
export function variableParts(names: RegExp, rule: string): Omit<Format, "parse"> {
  const path = (parts: string[]): string[] => {
    if (parts.length === 1 && names.test(parts[0] ?? "")) return parts;
    throw new FormatError(`${JSON.stringify(parts.join("."))} is not a variable's name, which ${rule}`);
  };
  const put = ([name, value]: [string, Value]) => keyPut(path([name]), plainText([name], value));
  return { hasLines: true, path, set: (values) => Object.entries(values).map(put), add: noLists };
}

export const noLists = refusal("an env file has no lists: use set");
