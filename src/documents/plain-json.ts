const STRINGS = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
const NUMBERS = /-?\d[\d.eE+-]*/g;

/**
 * The value of a text that is one JSON document, read several times faster than as YAML. Undefined wherever
 * `JSON.parse` would hide something (a repeated key, a number's spelling), or the text has an error to place.
 */
export function parsePlainJson(text: string): unknown {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    const skeleton = text.replace(STRINGS, "");
    const numbers = skeleton.match(NUMBERS) ?? [];
    if (numbers.some((number) => String(Number(number)) !== number)) return undefined;
    return skeleton.split(":").length - 1 === countKeys(value) ? value : undefined;
  } catch {
    // Also where the text is nested too deeply for the stack.
    return undefined;
  }
}

/** Leaves out `__proto__`, so that the YAML reader gets to refuse it. */
function countKeys(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  const members = Object.values(value);
  let count = Array.isArray(value) ? 0 : members.length - Number(Object.hasOwn(value, "__proto__"));
  for (const member of members) count += countKeys(member);
  return count;
}
