// A parameter or an item is not copied out of the scope. It stays a way to read the scope, so that only an entry which
// reads a secret through it counts as using that secret.
import { ALLOWS_NIL } from "../render/template.ts";
import { watched } from "../render/scope.ts";

/** Gives a value, and reports to the current reader the secrets that it came from. */
export type Cell = () => unknown;

const ignore = (): void => {};

export function listOf(cells: Cell[]): unknown[] {
  const list: unknown[] = [];
  for (const [index, get] of cells.entries())
    Object.defineProperty(list, index, { get, enumerable: true, configurable: true });
  return watched(list, ignore);
}

/** One item of a loop over a mapping. */
export function pairOf(key: Cell, value: Cell): object {
  const member = (get: Cell): PropertyDescriptor => ({ get, enumerable: true, configurable: true });
  return watched(Object.defineProperties({}, { key: member(key), value: member(value) }), ignore);
}

/**
 * A member that is null is declared but absent: it can be read by name, and is not among the keys. `readKeys` reads
 * whatever the keys came from.
 */
export function mappingOf(
  cells: Iterable<readonly [string, Cell | null]>,
  readKeys?: Cell,
): Record<string, unknown> {
  const mapping = Object.defineProperty({}, ALLOWS_NIL, { value: true, configurable: true });
  for (const [key, cell] of cells)
    Object.defineProperty(mapping, key, {
      get: cell ?? (() => null),
      enumerable: cell !== null,
      configurable: true,
    });
  return watched(mapping, readKeys ? ({ pointer }) => pointer[0] === "*" && readKeys() : ignore);
}
