import { printParseErrorCode, visit } from "jsonc-parser";
import type { Value } from "../../model/value.ts";
import { lineNumber } from "../core/lines.ts";
import { FormatError } from "../editing.ts";
import { scalar, type Entry, type Node } from "../tree/nodes.ts";
import { MAX_DEPTH } from "../tree/values.ts";

/** Undefined for a file of nothing but comments. */
export function parseJson(text: string): Node | undefined {
  const top: Node = { type: "list", start: 0, end: 0, value: null, entries: [] };
  const open = [top];
  let key: Pick<Entry, "start" | "keys" | "colon"> | undefined;
  const place = (node: Node): void => {
    open.at(-1)?.entries.push({ start: node.start, end: node.end, keys: [], node, ...key });
    key = undefined;
  };
  const begin = (type: Node["type"], start: number): void => {
    if (open.length > MAX_DEPTH) throw new FormatError("it is nested too deeply", lineNumber(text, start));
    const node: Node = { type, start, end: start, value: null, entries: [] };
    place(node);
    open.push(node);
  };
  const close = (at: number): void => {
    const node = open.pop() as Node;
    const values = node.entries.map(({ keys, node: { value } }) => [keys[0], value] as const);
    node.value = node.type === "table" ? Object.fromEntries(values) : values.map(([, value]) => value);
    const entry = open.at(-1)?.entries.at(-1) as Entry;
    node.end = entry.end = at + 1;
  };
  visit(
    text,
    {
      onObjectBegin: (at) => begin("table", at),
      onArrayBegin: (at) => begin("list", at),
      onObjectEnd: close,
      onArrayEnd: close,
      onObjectProperty: (name, start) => void (key = { start, keys: [name] }),
      onLiteralValue: (value: Value, start, length) =>
        place(scalar({ start, end: start + length }, exact(value, text.slice(start, start + length)))),
      onSeparator(separator, at) {
        const last = open.at(-1)?.entries.at(-1);
        if (separator === ":" && key) key.colon = at;
        else if (last) last.comma = at;
      },
      onError(code, at) {
        const problem = printParseErrorCode(code)
          .replace(/\B[A-Z]/g, " $&")
          .toLowerCase();
        throw new FormatError(`it is not valid JSON: ${problem}`, lineNumber(text, at));
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return top.entries[0]?.node;
}

/** A number that a double would round stands as its text. */
function exact(value: Value, source: string): Value {
  if (typeof value !== "number") return value;
  const isRounded = !Number.isFinite(value) || (Number.isInteger(value) && !Number.isSafeInteger(value));
  return isRounded ? { $number: source } : value;
}
