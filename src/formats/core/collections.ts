import type { Value } from "#model/value.ts";

export type Table = { [key: string]: Value };

export function isTable(value: Value | undefined): value is Table {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(root: Value | undefined, path: string[]): Value | undefined {
  let value = root;
  for (const name of path) value = isTable(value) && Object.hasOwn(value, name) ? value[name] : undefined;
  return value;
}

/** The value inside one table for each part of the path. */
export function nested(path: string[], value: Value): Value {
  return path.reduceRight<Value>((inner, name) => ({ [name]: inner }), value);
}

/** Creates missing tables on the path. Unlike an assignment, it treats `__proto__` as an ordinary key. */
export function setAt(root: Table, [name = "", ...rest]: string[], value: Value): void {
  const found = valueAt(root, [name]);
  const inner = rest.length === 0 ? value : isTable(found) ? found : {};
  Object.defineProperty(root, name, { value: inner, enumerable: true, writable: true, configurable: true });
  if (rest.length > 0) setAt(inner as Table, rest, value);
}

export function listOf(value: Value): Value[] {
  return Array.isArray(value) ? value : [value];
}

export function oneOrAll(values: Value[]): Value | undefined {
  return values.length > 1 ? values : values[0];
}

export function pathKey(path: string[]): string {
  return JSON.stringify(path);
}

/** Every path that this one starts with, from the empty one to itself. */
export function prefixes(path: string[]): string[][] {
  return Array.from({ length: path.length + 1 }, (_, length) => path.slice(0, length));
}

export function append<K, V>(map: Map<K, V[]>, key: K, value: V): void {
  const values = map.get(key);
  if (values) values.push(value);
  else map.set(key, [value]);
}

/** Computes once for each object. */
export function memoized<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as V;
  };
}

/** The index of the first item that passes, in a list where all that fail come before all that pass. */
export function firstIndex<T>(items: readonly T[], passes: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}
