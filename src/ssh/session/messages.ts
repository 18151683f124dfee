// Reads what a machine sends. Root there can send anything, so none of it is trusted.
import * as z from "zod";
import { once } from "#model/once.ts";
import { printable } from "#report/style.ts";
import type { Line } from "./lines.ts";
import { REFUSALS, type Messages } from "./protocol.ts";

const MAX_DEPTH = 64;
/** Each costs the operator far more memory than its few bytes on the wire. */
const MAX_VALUES = 2_000_000;
const MAX_MESSAGE_CHARACTERS = 4000;

export type Message = { [Word in keyof Messages]: { word: Word; body: Messages[Word] } }[keyof Messages];

const schema = once((): z.ZodType<Message> => {
  const text = z.string().transform((whole) => whole.slice(0, MAX_MESSAGE_CHARACTERS));
  // A second line could pass for another machine's.
  const line = text.transform((lines) => lines.replaceAll("\n", " "));
  return z.discriminatedUnion("word", [
    z.object({ word: z.literal("hello"), body: z.object({ bootId: z.string().max(64) }) }),
    z.object({ word: z.literal("progress"), body: line }),
    z.object({ word: z.literal("notice"), body: line }),
    z.object({ word: z.literal("answer"), body: z.unknown() }),
    z.object({ word: z.literal("refused"), body: z.object({ kind: z.enum(REFUSALS), message: line }) }),
  ]);
});

/** Undefined if it is not a message. */
export function messageIn({ word, text }: Line): Message | undefined {
  try {
    return isModest(text) ? schema().parse({ word, body: harmless(JSON.parse(text)) }) : undefined;
  } catch {
    return undefined;
  }
}

/** Measures JSON before it is parsed. */
function isModest(json: string): boolean {
  let [depth, values, isInText] = [0, 0, false];
  for (let at = 0; at < json.length && depth <= MAX_DEPTH; at++) {
    const character = json[at];
    if (character === "\\") at++;
    else if (character === '"') isInText = !isInText;
    else if (isInText) continue;
    else if (character === "{" || character === "[") [depth, values] = [depth + 1, values + 1];
    else if (character === "}" || character === "]") depth--;
    else if (character === ",") values++;
  }
  return depth === 0 && values <= MAX_VALUES;
}

function harmless(value: unknown): unknown {
  if (typeof value === "string") return printable(value);
  if (Array.isArray(value)) return value.map(harmless);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).filter(([key]) => key !== "__proto__");
  return Object.fromEntries(entries.map(([key, each]) => [printable(key), harmless(each)]));
}
