// Unquoted values that YAML would read in another way than their author meant.
import * as yaml from "js-yaml";
import type { Pointer } from "../kinds/kind.ts";
import { once } from "#model/once.ts";

/** A likely typing mistake. */
export interface Doubt {
  /** It is shown after the word "this". */
  message: string;
  hint: string;
  /** False for a warning. */
  isError: boolean;
}

export type PlacedDoubt = Doubt & { pointer: Pointer };

const QUOTE_IT = "If it is meant, put the value in straight quotes.";
const mistake = (message: string, hint: string): Doubt => ({ message, hint, isError: true });

const INVISIBLE = mistake(
  "holds a no-break or zero-width space, as text copied from a web page can",
  "Type it again with plain spaces.",
);
const INVISIBLE_AT_EDGE =
  /^-?[\u00a0\u200b\u202f\u2060\ufeff]|[\u00a0\u200b\u202f\u2060\ufeff]$|^[\w.-]+:[\u00a0\u202f]/;
const CURLY_QUOTES = /^[“‘„](?:.*[”’“]|[^”’“]*)$/s;

const MISTAKES: [RegExp, Doubt][] = [
  [INVISIBLE_AT_EDGE, { ...INVISIBLE, hint: `${INVISIBLE.hint} ${QUOTE_IT}` }],
  [CURLY_QUOTES, mistake("is in curly quotes, which would be part of it", `Type straight ones. ${QUOTE_IT}`)],
  [/^[–—−]-?[a-z]/i, mistake("starts with a long dash", `Type - or --. ${QUOTE_IT}`)],
];

/** YAML 1.1, which kubectl reads, takes these for booleans. */
const FLAG_WORD = /^(?:yes|no|on|off)$/i;

/** A value that was written with no quotes, and may be misread. Whether it is depends on where it stands. */
export class Unquoted {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  static isDoubtful(text: string): boolean {
    return /[^\0-~]/.test(text) ? MISTAKES.some(([pattern]) => pattern.test(text)) : FLAG_WORD.test(text);
  }

  /** `typed` is a value for JSON, YAML or TOML. */
  doubt(place: "typed" | "variable" | "other"): Doubt | undefined {
    const { text } = this;
    if (!FLAG_WORD.test(text)) return MISTAKES.find(([pattern]) => pattern.test(text))?.[1];
    const isTrue = /^(?:yes|on)$/i.test(text);
    const hint = `Write ${isTrue} for the boolean, or put the word in quotes.`;
    if (place === "typed")
      return { message: "is written to the file as text, not as a boolean", hint, isError: false };
    if (place === "other" || isTrue) return undefined;
    return {
      message: "is text, which outside loops and recipes a template's condition takes for true",
      hint,
      isError: false,
    };
  }
}

/** An edit's data may have any key, so only this check catches `a:1` with no space there. */
export function doubtOfKey(
  key: string,
  value: unknown,
  { isEditData }: { isEditData: boolean },
): Doubt | undefined {
  if (INVISIBLE_AT_EDGE.test(key)) return INVISIBLE;
  if (CURLY_QUOTES.test(key))
    return mistake("is in curly quotes, which would be part of it", "Type straight ones.");
  const isJoined = isEditData && value === null && /^[\w.-]+[:=]\S/.test(key);
  return isJoined
    ? mistake("is a key with no value", "Put a colon and a space between the key and its value.")
    : undefined;
}

/**
 * A number or a boolean that would not be printed the way it was written: `0644`, `1.10`, `True`.
 * Whether the spelling or the value is meant depends on where it stands.
 */
export class Spelled {
  readonly text: string;
  /** Undefined where readers of YAML disagree on it, or JSON cannot hold it. */
  readonly value: number | boolean | undefined;

  constructor(text: string, value: number | boolean) {
    const isExact =
      typeof value === "boolean" || (Math.abs(value) <= Number.MAX_SAFE_INTEGER && !/^[-+]?0\d/.test(text));
    this.text = text;
    this.value = isExact ? value : undefined;
  }
}

function keepingSpelling(tag: yaml.ScalarTagDefinition<number | boolean>): yaml.TagDefinition {
  return {
    ...tag,
    resolve(text, isExplicit, tagName) {
      const value = tag.resolve(text, isExplicit, tagName);
      return value === yaml.NOT_RESOLVED || String(value) === text ? value : new Spelled(text, value);
    },
  };
}

export function unquotedTag(): yaml.TagDefinition {
  return yaml.defineScalarTag("!unquoted", {
    implicit: true,
    resolve: (text) => (Unquoted.isDoubtful(text) ? new Unquoted(text) : yaml.NOT_RESOLVED),
    identify: () => false,
  });
}

const keyOf = (key: unknown): unknown => (key instanceof Spelled || key instanceof Unquoted ? key.text : key);

export const yamlSchema = once((): yaml.Schema => {
  const { mapTag } = yaml;
  const mappings: typeof mapTag = {
    ...mapTag,
    has: (mapping, key) => mapTag.has(mapping, keyOf(key)),
    addPair: (mapping, key, value) =>
      key === "__proto__" ? "a key cannot be named __proto__" : mapTag.addPair(mapping, keyOf(key), value),
  };
  const scalars = [yaml.boolCoreTag, yaml.intCoreTag, yaml.floatCoreTag].map(keepingSpelling);
  return yaml.CORE_SCHEMA.withTags(yaml.mergeTag, mappings, scalars, unquotedTag());
});
