import { Binary, TemplateFailure } from "../documents/liquid.ts";
import type { Pointer } from "../kinds/kind.ts";

/** A value that a template read, or the keys of a mapping that it went through. */
export interface TemplateReading {
  pointer: Pointer;
  value: unknown;
}

/** Filters such as `join` would print "[object Object]". */
function refuseAsText(): never {
  throw new TemplateFailure("uses a mapping as text. Name one of its keys, or pass it through json");
}

/** Wraps the data in a proxy that reports each leaf that is read. */
export function watched<T extends object>(
  data: T,
  report: (reading: TemplateReading) => void,
  base: Pointer = [],
): T {
  const children = new Map<string, object>();
  return new Proxy(data, {
    get(target, key) {
      if (key === Symbol.toPrimitive && !Array.isArray(target)) return refuseAsText;
      const value: unknown = Reflect.get(target, key);
      if (typeof key === "symbol" || !Object.hasOwn(target, key)) return value;
      const pointer = [...base, Array.isArray(target) && key !== "length" ? Number(key) : key];
      if (typeof value !== "object" || value === null || value instanceof Binary) {
        report({ pointer, value: value instanceof Binary ? { base64: value.base64 } : value });
        return value;
      }
      if (!children.has(key)) children.set(key, watched(value, report, pointer));
      return children.get(key);
    },
    ownKeys(target) {
      report({ pointer: [...base, "*"], value: Object.keys(target) });
      return Reflect.ownKeys(target);
    },
  });
}
