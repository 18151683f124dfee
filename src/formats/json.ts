import { printParseErrorCode, visit } from "jsonc-parser";
import { once } from "#model/once.ts";
import type { Value } from "#model/value.ts";
import { isTable, nested } from "./core/collections.ts";
import type { EditContext, Format, TextChange } from "./core/document.ts";
import { deletion, FormatError, insertion } from "./core/document.ts";
import { tooDeep, treeLimit } from "./core/limits.ts";
import { indentAt, lineNumber, nextLine, startsLine } from "./core/lines.ts";
import type { BracketLayout } from "./tree/brackets.ts";
import { TreeDocument } from "./tree/document.ts";
import type { NodeEntry, TreeNode, TreePlace } from "./tree/nodes.ts";
import { MAX_DEPTH, rawText, scalar, treeParts } from "./tree/nodes.ts";

interface Style extends Pick<BracketLayout, "eol" | "step" | "space"> {
  colon: string;
}

/** JSON, with the comments and trailing commas that some readers allow. */
class Json extends TreeDocument {
  readonly #layout = once((): BracketLayout => {
    const style = styleOf(this.text, this.eol, this.root);
    const { start, end, entries } = this.root;
    return {
      ...style,
      comment: "//",
      unfolds: entries.length === 0 || this.text.slice(start, end).includes("\n"),
      spell: ([key, ...inner], value, indent) =>
        (key === undefined ? "" : JSON.stringify(key) + style.colon) +
        spell(nested(inner, value), indent, style),
    };
  });

  override meaning(path: string[]): Value | undefined {
    return path.length === 0 && this.root.start === this.root.end ? {} : super.meaning(path);
  }

  protected layout(): BracketLayout {
    return this.#layout();
  }

  protected override fill(
    place: TreePlace,
    keys: string[],
    content: Value,
    context: EditContext,
  ): TextChange {
    if (place.node.end > place.node.start) return super.fill(place, keys, content, context);
    const text = this.layout().spell([], nested(keys, content), "") + this.eol;
    return { splices: [insertion(this.text.length, text)], notes: [{ kind: "made", path: [], text: "" }] };
  }

  protected override removeEntry(place: TreePlace, context: EditContext): TextChange {
    if (place.within) return super.removeEntry(place, context);
    const { start, end } = place.node;
    return {
      splices: [
        deletion({ start, end: this.text.startsWith(this.eol, end) ? nextLine(this.text, end) : end }),
      ],
    };
  }
}

function styleOf(text: string, eol: string, root: TreeNode): Style {
  const [first] = root.entries;
  const around = first?.colon === undefined ? ": " : text.slice(first.colon - 1, first.node.start);
  const colon = (around.startsWith(" ") ? " :" : ":") + (/:\s/.test(around) ? " " : "");
  const indent = first && startsLine(text, first.start) ? indentAt(text, first.start) : "";
  return { eol, colon, step: indent || "  ", space: colon.endsWith(" ") ? " " : "" };
}

/** On one line, unless it is given the indentation of a line of its own. */
function spell(value: Value, indent: string | undefined, style: Style): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const inner = indent === undefined ? undefined : indent + style.step;
  const entries = isTable(value)
    ? Object.entries(value).map(
        ([key, each]) => JSON.stringify(key) + style.colon + spell(each, inner, style),
      )
    : value.map((each) => spell(each, inner, style));
  const body =
    inner === undefined || entries.length === 0
      ? entries.join(`,${style.space}`)
      : entries.map((entry) => style.eol + inner + entry).join(",") + style.eol + indent;
  return rawText(value, "$number") ?? (isTable(value) ? `{${body}}` : `[${body}]`);
}

export const json: Format = {
  ...treeParts,
  limit: treeLimit(16, 500_000),
  hasLines: false,
  parse: (text, eol) =>
    new Json(text, eol, parseJson(text) ?? scalar({ start: text.length, end: text.length }, null)),
};

/** Undefined for a file of nothing but comments. */
function parseJson(text: string): TreeNode | undefined {
  const top: TreeNode = { type: "list", start: 0, end: 0, value: null, entries: [] };
  const open = [top];
  let key: Pick<NodeEntry, "start" | "keys" | "colon"> | undefined;
  const place = (node: TreeNode): void => {
    open.at(-1)?.entries.push({ start: node.start, end: node.end, keys: [], node, ...key });
    key = undefined;
  };
  const begin = (type: TreeNode["type"], start: number): void => {
    if (open.length > MAX_DEPTH) throw tooDeep(lineNumber(text, start));
    const node: TreeNode = { type, start, end: start, value: null, entries: [] };
    place(node);
    open.push(node);
  };
  const close = (at: number): void => {
    const node = open.pop() as TreeNode;
    const values = node.entries.map(({ keys, node: { value } }) => [keys[0], value] as const);
    node.value = node.type === "table" ? Object.fromEntries(values) : values.map(([, value]) => value);
    const entry = open.at(-1)?.entries.at(-1) as NodeEntry;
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

/** A number that a double would round is stored as its text. */
function exact(value: Value, source: string): Value {
  if (typeof value !== "number") return value;
  const isRounded = !Number.isFinite(value) || (Number.isInteger(value) && !Number.isSafeInteger(value));
  return isRounded ? { $number: source } : value;
}
