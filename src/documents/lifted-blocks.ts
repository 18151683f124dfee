import * as yaml from "js-yaml";

const TAG = "!lifted";

/** The end of a `key: |` line, and the indentation of the next. */
const HEADER = /: +(\|[-+]?\n)( {1,200})(?=\S)/g;

/** Anything else is for the parser to judge. */
const PRINTABLE = String.raw`[\t\x20-\x7e\xa0-\ud7ff\ue000-\ufefe]`;

/**
 * What `loadAll` gives, in a third of the time where the text is mostly files' contents, which the parser reads a
 * character at a time. Each `|` block is lifted out first, leaving a tagged block with only its number. Whether that
 * was a block at all is still the parser's decision: unless it asks for each of them back, this gives undefined.
 */
export function loadWithBlocksLifted(
  text: string,
  options: yaml.LoadOptions & { schema: yaml.Schema },
): unknown[] | undefined {
  if (text.includes(TAG)) return undefined;
  const { skeleton, blocks } = lift(text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text);
  if (blocks.length === 0) return undefined;
  let returned = 0;
  const tag = yaml.defineScalarTag(TAG, {
    identify: () => false,
    resolve(left) {
      const [number, block = ""] = [String(returned), blocks[returned]];
      if (left !== number && !left.startsWith(`${number}\n`)) return yaml.NOT_RESOLVED;
      returned++;
      // The last line end, and any lines that were not lifted, are as the parser has chomped them.
      const rest = left.slice(number.length);
      return rest === "\n" ? block : block.slice(0, -1) + rest;
    },
  });
  try {
    const documents = yaml.loadAll(skeleton, { ...options, schema: options.schema.withTags(tag) });
    return returned === blocks.length ? documents : undefined;
  } catch (error) {
    // Only the whole text can place an error.
    if (error instanceof yaml.YAMLException) return undefined;
    throw error;
  }
}

function lift(text: string): { skeleton: string; blocks: string[] } {
  const pieces: string[] = [];
  const blocks: string[] = [];
  const patterns = new Map<string, Patterns>();
  let copied = 0;
  HEADER.lastIndex = 0;
  for (let header = HEADER.exec(text); header; header = HEADER.exec(text)) {
    const [, indicator, indent = ""] = header;
    if (!patterns.has(indent)) patterns.set(indent, patternsOf(indent));
    const { lines, margin } = patterns.get(indent)!;
    const start = HEADER.lastIndex;
    lines.lastIndex = start - indent.length;
    if (!lines.test(text)) continue;
    pieces.push(text.slice(copied, header.index), `: ${TAG} ${indicator}${indent}${blocks.length}\n`);
    // Unlike `replace`, this gives one string, and not a tree of them for the collector to walk.
    blocks.push(text.slice(start, lines.lastIndex).split(margin).join("\n"));
    HEADER.lastIndex = copied = lines.lastIndex;
  }
  pieces.push(text.slice(copied));
  return { skeleton: pieces.join(""), blocks };
}

interface Patterns {
  /** Whole lines, up to one that is not empty. Their number is bounded, since each takes room on a stack. */
  lines: RegExp;
  margin: string;
}

function patternsOf(indent: string): Patterns {
  return {
    lines: new RegExp(`(?:(?:(?:${indent})?\n){0,9}${indent}${PRINTABLE}+\n){1,10000}`, "y"),
    margin: `\n${indent}`,
  };
}
