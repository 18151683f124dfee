/** What JSON can hold. */
export type Value = string | number | boolean | null | Value[] | { [key: string]: Value };

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, member]) => `${JSON.stringify(key)}:${canonicalJson(member)}`);
  return `{${members.join(",")}}`;
}

export function sameValue(a: unknown, b: unknown): boolean {
  return isAlike(a, b) || (a !== undefined && b !== undefined && canonicalJson(a) === canonicalJson(b));
}

/** A quick test that avoids serialising each claim and its record. It may say false for equal values. */
function isAlike(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a) || Array.isArray(b))
    return (
      Array.isArray(a) &&
      Array.isArray(b) &&
      a.length === b.length &&
      a.every((item, at) => isAlike(item, b[at]))
    );
  for (const key in a)
    if (!isAlike(Reflect.get(a, key), Object.hasOwn(b, key) ? Reflect.get(b, key) : undefined)) return false;
  for (const key in b) if (!Object.hasOwn(a, key) && Reflect.get(b, key) !== undefined) return false;
  return true;
}

/** Undefined unless the text is a JSON object or list. The parser's own error would quote it, and it may be a secret. */
export function objectInJson(text: string | undefined): object | undefined {
  try {
    const value: unknown = JSON.parse(text ?? "");
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
