import { loadLibrary } from "#model/library.ts";
import { once } from "#model/once.ts";
import type { Value } from "#model/value.ts";
import { isTable, listOf } from "../core/collections.ts";
import { FormatError } from "../core/document.ts";
import { tooDeep } from "../core/limits.ts";
import { beforeLineEnd, lineNumber } from "../core/lines.ts";
import { exactNumber, MAX_DEPTH, scalar, withCommas, type NodeEntry, type TreeNode } from "../tree/nodes.ts";
import type * as Yaml from "yaml";

const library = once(() => loadLibrary("yaml"));

export const MERGE = "<<";
/** How many values aliases may stand for. A few lines of them could otherwise fill the memory. */
const MAX_ALIASED = 100_000;
/** A long text counts as several values. */
const CHARACTERS_A_VALUE = 160;
const TRIVIA = new Set(["space", "newline", "comment", "comma"]);

/** The root of each document that is not empty. */
export function parseYaml(text: string): TreeNode[] {
  const options = {
    keepSourceTokens: true,
    intAsBigInt: true,
    uniqueKeys: false,
    prettyErrors: false,
    schema: "core",
    resolveKnownTags: false,
  };
  return library()
    .parseAllDocuments(text, options)
    .flatMap(({ errors: [error], contents }) => {
      if (error?.code === "RESOURCE_EXHAUSTION") throw tooDeep(lineNumber(text, error.pos[0]));
      // The library's own message can quote the file.
      if (error) throw invalid(error.code.toLowerCase().replaceAll("_", " "), text, error.pos[0]);
      const root = contents && new Builder(text).node(contents, 0);
      return root && root.end > root.start ? [root] : [];
    });
}

function invalid(problem: string, text: string, at: number): FormatError {
  return new FormatError(`it is not valid YAML: ${problem}`, lineNumber(text, at));
}

class Builder {
  readonly #text: string;
  readonly #anchors = new Map<string, { value: Value; size: number }>();
  #size = 0;
  #aliased = 0;

  constructor(text: string) {
    this.#text = text;
  }

  node(parsed: Yaml.ParsedNode, depth: number): TreeNode {
    const { isAlias, isScalar } = library();
    if (depth > MAX_DEPTH) throw tooDeep(lineNumber(this.#text, parsed.range[0]));
    if (isAlias(parsed)) return this.#reference(parsed);
    const sizeBefore = this.#size++;
    if (isScalar(parsed)) this.#size += Math.floor(parsed.source.length / CHARACTERS_A_VALUE);
    const node = isScalar(parsed) ? this.#scalar(parsed) : this.#collection(parsed, depth);
    const isTagged =
      parsed.tag !== undefined && !/^tag:yaml.org,2002:(str|int|float|bool|null|map|seq)$/.test(parsed.tag);
    const whole = isTagged ? scalar(node, { $tag: parsed.tag ?? "", value: node.value }) : node;
    if (parsed.anchor)
      this.#anchors.set(parsed.anchor, { value: whole.value, size: this.#size - sizeBefore });
    return whole;
  }

  #reference({ source, range: [start, end] }: Yaml.Alias.Parsed): TreeNode {
    const anchor = this.#anchors.get(source);
    if (!anchor) throw invalid("an alias has no anchor before it", this.#text, start);
    this.#size += anchor.size;
    this.#aliased += anchor.size;
    if (this.#aliased > MAX_ALIASED) throw invalid("its aliases stand for too much", this.#text, start);
    return { ...scalar({ start, end }, anchor.value), type: "reference" };
  }

  #scalar(parsed: Yaml.Scalar.Parsed): TreeNode {
    const [start, end] = parsed.range;
    const node = scalar({ start, end: Math.max(start, beforeLineEnd(this.#text, end)) }, valueOf(parsed));
    return { ...node, isBlock: parsed.type?.startsWith("BLOCK") ?? false };
  }

  #collection(parsed: Yaml.YAMLMap.Parsed | Yaml.YAMLSeq.Parsed, depth: number): TreeNode {
    const tokens = (parsed.srcToken as { items?: Yaml.CST.CollectionItem[] } | undefined)?.items ?? [];
    const commas = tokens.flatMap((item) =>
      item.start.filter(({ type }) => type === "comma").map(({ offset }) => offset),
    );
    const items = tokens.filter((item) => startOf(item) !== undefined);
    const isMap = library().isMap(parsed);
    const entries = isMap
      ? parsed.items.map((pair) => this.#pair(pair, depth))
      : parsed.items.map((item, index) => this.#item(item, items[index], depth));
    const [start, end] = parsed.range;
    return {
      type: isMap ? "table" : "list",
      start,
      end: parsed.flow ? end : (entries.at(-1)?.end ?? end),
      isBlock: !parsed.flow,
      entries: withCommas(entries, commas),
      value: isMap ? this.#table(entries) : entries.map(({ node }) => node.value),
    };
  }

  #item(item: Yaml.ParsedNode, token: Yaml.CST.CollectionItem | undefined, depth: number): NodeEntry {
    const node = this.node(item, depth + 1);
    return { keys: [], start: (token && startOf(token)) ?? node.start, end: node.end, node };
  }

  #pair(
    { key, value, srcToken }: Yaml.Pair<Yaml.ParsedNode, Yaml.ParsedNode | null>,
    depth: number,
  ): NodeEntry {
    const name = this.node(key, depth + 1);
    const colon = srcToken?.sep?.find(({ type }) => type === "map-value-ind")?.offset;
    const after = colon === undefined ? name.end : colon + 1;
    const found = value ? this.node(value, depth + 1) : undefined;
    const isBare =
      !found || (found.start === found.end && this.#text.slice(after, found.start).trim() === "");
    const node = isBare ? scalar({ start: after, end: after }, null) : found;
    const text = library().isScalar(key) ? key.source : JSON.stringify(name.value);
    return { keys: [text], start: (srcToken && startOf(srcToken)) ?? name.start, end: node.end, colon, node };
  }

  #table(entries: NodeEntry[]): Value {
    const own = new Map<string, Value>();
    for (const {
      keys: [name = ""],
      node,
      start,
    } of entries) {
      if (own.has(name)) throw invalid("a key is given twice", this.#text, start);
      own.set(name, node.value);
    }
    const merged = listOf(own.get(MERGE) ?? []);
    if (!merged.every(isTable)) return Object.fromEntries(own);
    own.delete(MERGE);
    return Object.fromEntries([...merged.toReversed().flatMap((table) => Object.entries(table)), ...own]);
  }
}

function startOf({ start, key, sep = [], value }: Yaml.CST.CollectionItem): number | undefined {
  return [...start, key, ...sep, value].find((token) => token && !TRIVIA.has(token.type))?.offset;
}

/** The programs that are configured in YAML mostly read version 1.1, where `yes` is true and `0644` is octal. */
function valueOf({ value, source, type, tag }: Yaml.Scalar.Parsed): Value {
  if (type === "PLAIN" && tag === undefined) {
    if (/^(yes|Yes|YES|on|On|ON)$/.test(source)) return true;
    if (/^(no|No|NO|off|Off|OFF)$/.test(source)) return false;
    if (/^0[0-7]+$/.test(source)) return exactNumber(BigInt(`0o${source}`));
  }
  return typeof value === "number" || typeof value === "bigint" ? exactNumber(value) : (value as Value);
}
