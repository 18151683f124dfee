import * as z from "zod";
import { DEFAULT_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH, type PasswordSpec } from "#model/generated.ts";
import { once } from "#model/once.ts";
import { argv, converted, entry, name, Refusal, timeout } from "./fields.ts";
import type { Kind } from "./kind.ts";

/** What a module provides by declaring a generated secret or a certificate, and others use by reading it. */
export function generatedThing(secret: string): string {
  return `secret ${secret}`;
}

function parseLength(written: string | number): number | Refusal {
  const length = /^\d+$/.test(String(written)) ? Number(written) : 0;
  if (length >= 1 && length <= MAX_PASSWORD_LENGTH) return length;
  return new Refusal(`must be a whole number from 1 to ${MAX_PASSWORD_LENGTH}`);
}

function parseAlphabet(alphabet: string): string | Refusal {
  if (new Set(alphabet).size >= 2 && !/\p{Cc}/u.test(alphabet)) return alphabet;
  return new Refusal("must have at least two different characters, and no control characters");
}

function passwordSchema(): z.ZodType<PasswordSpec> {
  const written = z.strictObject({
    length: converted(z.union([z.number(), z.string()]), parseLength)
      .optional()
      .describe("How many characters, up to 4,096. The default is 32."),
    alphabet: converted(z.string(), parseAlphabet)
      .optional()
      .describe(
        "Two or more different characters, written out in full, from which each is drawn uniformly. Repeats count once. The default is `A` to `Z`, `a` to `z` and `0` to `9`.",
      ),
  });
  return converted(written.nullable(), (given) => ({
    ...given,
    length: given?.length ?? DEFAULT_PASSWORD_LENGTH,
  }));
}

const USUAL_TIMEOUT_MS = 60_000;

export const fromSchema = once(() =>
  z.strictObject({
    command: argv().describe(
      "Runs in the document's folder. A JSON object that it prints gives the keys, and any other output is the key `value`.",
    ),
    timeout: timeout().default(USUAL_TIMEOUT_MS).describe("How long it may take. The default is `1m`."),
  }),
);

export const secrets: Kind<{ name: string; generate?: Record<string, PasswordSpec>; from?: object }> = {
  description:
    "Passwords that Lightfoot generates once, and secrets that a command prints. Templates read them as `secrets.NAME.KEY`.",
  identity: "name",
  schema: () =>
    entry({
      name: name().describe("Templates read it as `secrets.NAME.KEY`."),
      generate: z
        .record(name(), passwordSchema())
        .optional()
        .describe("One password for each key, such as `{ password: { length: 32 } }`."),
      from: fromSchema()
        .optional()
        .describe("In place of `generate`: a command that is run where the documents are read."),
    }),
  check({ generate, from }, refuse) {
    if (!generate === !from)
      refuse([], "must have either generate or from", "Write it like {name: db, generate: {password: {}}}.");
    else if (generate && Object.keys(generate).length === 0)
      refuse(["generate"], "must have at least one key", "Write it like {password: {length: 32}}.");
  },
  provides: generatedThing,
  generates: ({ name, generate }, module) => generate && { type: "secret", name, module, generate },
};
