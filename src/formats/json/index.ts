import { once } from "../../model/once.ts";
import type { Value } from "../../model/value.ts";
import { isTable, nested } from "../core/collections.ts";
import { deletion, insertion, type Change, type Format, type Surroundings } from "../core/document.ts";
import { treeLimit } from "../core/limits.ts";
import { indentAt, nextLine, startsLine } from "../core/lines.ts";
import type { Layout } from "../tree/brackets.ts";
import { TreeDocument } from "../tree/document.ts";
import { scalar, type Node, type Place } from "../tree/nodes.ts";
import { rawText, treeParts } from "../tree/values.ts";
import { parseJson } from "./parse.ts";

interface Style extends Pick<Layout, "eol" | "step" | "space"> {
  colon: string;
}

/** JSON, with the comments and trailing commas that some readers allow. */
class Json extends TreeDocument {
  readonly #layout = once((): Layout => {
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

  protected layout(): Layout {
    return this.#layout();
  }

  protected override fill(place: Place, keys: string[], content: Value, around: Surroundings): Change {
    if (place.node.end > place.node.start) return super.fill(place, keys, content, around);
    const text = this.layout().spell([], nested(keys, content), "") + this.eol;
    return { splices: [insertion(this.text.length, text)], notes: [{ kind: "made", path: [], text: "" }] };
  }

  protected override removeEntry(place: Place, around: Surroundings): Change {
    if (place.within) return super.removeEntry(place, around);
    const { start, end } = place.node;
    return {
      splices: [
        deletion({ start, end: this.text.startsWith(this.eol, end) ? nextLine(this.text, end) : end }),
      ],
    };
  }
}

function styleOf(text: string, eol: string, root: Node): Style {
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
