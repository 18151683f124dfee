// The text fields of a module, read from the schema that `lightfoot schema` prints.

export interface Field {
  /** Such as `containers.[].ports.[].target`, where `[]` is an item of a list and `*` a value of a mapping. */
  path: string;
  /** The only words that it takes, where those are fixed. */
  keywords?: unknown[];
}

/** One for each way to write a field, such as text or a list. */
export function fieldsOf(schema): Field[] {
  const all = [...walk(schema.definitions.Module.properties.spec, [])];
  return [...new Map(all.map((field) => [field.path, field])).values()];
}

function* walk(node, steps: string[]): Generator<Field> {
  // The only reference is to a template, which every field of an entry may be.
  if (node.$ref) return;
  if (node.anyOf) for (const branch of node.anyOf) yield* walk(branch, steps);
  else if (node.properties)
    for (const [name, inner] of Object.entries(node.properties)) yield* walk(inner, [...steps, name]);
  else if (node.items) yield* walk(node.items, [...steps, "[]"]);
  else if (node.additionalProperties) yield* walk(node.additionalProperties, [...steps, "*"]);
  else if ([node.type ?? "string"].flat().includes("string"))
    yield { path: steps.join("."), keywords: node.enum ?? (node.const && [node.const]) };
}

/** `around`, with the value at the end of the steps. In a list it is the last item, or goes into the first. */
export function withValue(around, [step, ...rest]: string[], value: string) {
  if (step === undefined) return value;
  if (step === "[]") {
    const items = Array.isArray(around) ? around : [];
    if (rest.length === 0) return [...items, value];
    return [withValue(items[0], rest, value), ...items.slice(1)];
  }
  const fields = typeof around === "object" && !Array.isArray(around) ? around : {};
  const key = step === "*" ? (Object.keys(fields)[0] ?? "key") : step;
  return { ...fields, [key]: withValue(fields[key], rest, value) };
}
