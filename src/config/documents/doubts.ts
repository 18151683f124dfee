// Text that YAML reads well enough, but hardly as it was meant.
import type { Pointer } from "../kinds/kind.ts";

export interface Doubt {
  /** Follows "this". */
  message: string;
  hint: string;
  /** Otherwise it is a warning. */
  isError: boolean;
}

export type Placed = Doubt & { pointer: Pointer };

const QUOTE_IT = "If it is meant, put the value in straight quotes.";
const slip = (message: string, hint: string): Doubt => ({ message, hint, isError: true });

const INVISIBLE = slip(
  "holds a no-break or zero-width space, as text copied from a web page can",
  "Type it again with plain spaces.",
);
const INVISIBLE_AT_EDGE =
  /^-?[\u00a0\u200b\u202f\u2060\ufeff]|[\u00a0\u200b\u202f\u2060\ufeff]$|^[\w.-]+:[\u00a0\u202f]/;
const CURLY_QUOTES = /^[“‘„](?:.*[”’“]|[^”’“]*)$/s;

const SLIPS: [RegExp, Doubt][] = [
  [INVISIBLE_AT_EDGE, { ...INVISIBLE, hint: `${INVISIBLE.hint} ${QUOTE_IT}` }],
  [CURLY_QUOTES, slip("is in curly quotes, which would be part of it", `Type straight ones. ${QUOTE_IT}`)],
  [/^[–—−]-?[a-z]/i, slip("starts with a long dash", `Type - or --. ${QUOTE_IT}`)],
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
    return /[^\0-~]/.test(text) ? SLIPS.some(([pattern]) => pattern.test(text)) : FLAG_WORD.test(text);
  }

  /** `typed` is a value for JSON, YAML or TOML. */
  doubt(place: "typed" | "variable" | "other"): Doubt | undefined {
    const { text } = this;
    if (!FLAG_WORD.test(text)) return SLIPS.find(([pattern]) => pattern.test(text))?.[1];
    const isTrue = /^(?:yes|on)$/i.test(text);
    const hint = `Write ${isTrue} for the boolean, or put the word in quotes.`;
    if (place === "typed")
      return { message: "is written to the file as text, not as a boolean", hint, isError: false };
    if (place === "other" || isTrue) return undefined;
    return { message: "is text, which a template's condition takes for true", hint, isError: false };
  }
}

/** `isEditData`: any key is allowed there, so nothing else would catch a colon that split off no value. */
export function doubtOfKey(key: string, value: unknown, isEditData: boolean): Doubt | undefined {
  if (INVISIBLE_AT_EDGE.test(key)) return INVISIBLE;
  if (CURLY_QUOTES.test(key))
    return slip("is in curly quotes, which would be part of it", "Type straight ones.");
  const isJoined = isEditData && value === null && /^[\w.-]+[:=]\S/.test(key);
  return isJoined
    ? slip("is a key with no value", "Put a colon and a space between the key and its value.")
    : undefined;
}
