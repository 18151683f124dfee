import * as z from "zod";
import { bytesOfBuffer, type Bytes } from "#model/bytes.ts";
import { DAY_MS, millisecondsOf } from "#model/duration.ts";
import { once } from "#model/once.ts";
import { STATE_FOLDER } from "#model/paths.ts";

/** Why a value is invalid. Neither text may quote the value, which could be a secret. */
export class Refusal {
  readonly message: string;
  readonly hint: string | undefined;

  constructor(message: string, hint?: string) {
    this.message = message;
    this.hint = hint;
  }
}

/** A schema whose values go on through `convert`, which may refuse them. */
export function converted<In, Out>(
  schema: z.ZodType<In>,
  convert: (value: In) => Out | Refusal,
): z.ZodType<Exclude<Out, Refusal>> {
  return schema.transform((input, context) => {
    const result = convert(input);
    if (!(result instanceof Refusal)) return result as Exclude<Out, Refusal>;
    context.issues.push({ code: "custom", input, message: result.message, params: { hint: result.hint } });
    return z.NEVER;
  });
}

const FLAGS = new Map([
  ["true", true],
  ["yes", true],
  ["on", true],
  ["false", false],
  ["no", false],
  ["off", false],
]);

export const FLAG_WORDS = [...FLAGS.keys()];

/** YAML 1.1, which kubectl and Ansible read, has more ways to spell a boolean than YAML 1.2. */
export function flagOf(value: unknown): boolean | undefined {
  if (typeof value === "string") return FLAGS.get(value.toLowerCase());
  return typeof value === "boolean" ? value : undefined;
}

export const flag = once((): z.ZodType<boolean> =>
  z.preprocess((value) => flagOf(value) ?? value, z.boolean()),
);

/** A number stands for its digits, as in `[sleep, 5]`, and a boolean for its word. */
export const word = once((): z.ZodType<string> =>
  converted(z.union([z.string(), z.number(), z.boolean()]), (value) =>
    String(value).includes("\0") ? new Refusal("must not hold a NUL character") : String(value),
  ),
);

/** Any text. A template that is exactly one `{{ }}` may give a number or a boolean. */
export const anyText = once((): z.ZodType<string> =>
  z.preprocess(
    (value) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value),
    z.string(),
  ),
);

export const argv = once((): z.ZodType<string[]> => {
  const error = "must be a list of arguments, such as [app, --check]: nothing is passed to a shell";
  return converted(z.array(word(), { error }), (words) =>
    words[0] ? words : new Refusal("must start with the program to run"),
  );
});

/** The name of a document, a generated secret or a certificate. */
export const name = once((): z.ZodType<string> =>
  converted(z.string(), (text) =>
    /^[A-Za-z0-9][\w.-]{0,252}$/.test(text)
      ? text
      : new Refusal("must be up to 253 letters, digits, '-', '_' and '.', starting with a letter or a digit"),
  ),
);

/** In milliseconds. */
export const duration = once((): z.ZodType<number> =>
  converted(z.union([z.string(), z.number()]), (value) => {
    const ms = millisecondsOf(String(value));
    if (ms) return ms;
    return new Refusal("must be a length of time with its unit", "Write it like 500ms, 30s, 1h30m or 90d.");
  }),
);

/** In milliseconds, and short enough for a timer. */
export const timeout = once((): z.ZodType<number> =>
  converted(duration(), (ms) => (ms <= DAY_MS ? ms : new Refusal("must be at most 24h"))),
);

export const condition = once(() =>
  z.union([z.string(), z.boolean(), z.array(z.union([z.string(), z.boolean()]))]),
);

/** They are taken off an entry before it is checked, and are here to be described. */
export const controlFields = once(() => ({
  when: condition()
    .optional()
    .describe("A Liquid expression, or a list of them that must all hold. Otherwise the entry is left out."),
  forEach: z
    .union([z.string(), z.array(z.unknown()), z.record(z.string(), z.unknown())])
    .optional()
    .describe(
      "A list or a mapping, or an expression that gives one. The entry is made once for each `item`.",
    ),
}));

const entryFields = once(() => ({
  template: flag()
    .optional()
    .describe(
      "Treat the entry's values, but not its path or name, as Liquid templates. In a loop or a recipe, all of them are templates already, and `false` leaves only the path or name one.",
    ),
  sensitive: flag()
    .optional()
    .describe("Never show the entry's values or its commands' output, as if it had read a secret."),
  ...controlFields(),
}));

/** The schema of an entry: its own fields, and those that every entry has. */
export function entry<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject({ ...shape, ...entryFields() }) as unknown as z.ZodObject<Shape, z.core.$strict>;
}

/** Returns undefined for invalid base64, which Node would accept silently. Whitespace is allowed anywhere. */
export function decodeBase64(text: string): Bytes | undefined {
  const digits = text.replace(/\s+/g, "").replace(/={1,2}$/, "");
  if (digits.length % 4 === 1 || /[^A-Za-z0-9+/]/.test(digits)) return undefined;
  return bytesOfBuffer(Buffer.from(digits, "base64"));
}

const MAX_PATH_BYTES = 4095;
const MAX_NAME_BYTES = 255;

export function normalisePath(path: string): string | Refusal {
  if (!path.startsWith("/")) return new Refusal("must be an absolute path", "Start it with /.");
  if (/\p{Cc}/u.test(path))
    return new Refusal("must not hold NUL, a line break or another control character");
  // A fast path for short, clean paths. A UTF-16 unit takes at most three bytes, so no name can be too long.
  if (path.length * 3 <= MAX_NAME_BYTES && !/\/(?:\.{0,2})(?:\/|$)/.test(path)) return path;

  const names = path.split("/").filter((name) => name !== "" && name !== ".");
  if (names.includes("..")) return new Refusal("must not hold '..'", "Write the path that it leads to.");
  if (
    Buffer.byteLength(path) > MAX_PATH_BYTES ||
    names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)
  )
    return new Refusal(
      `is too long: Linux allows ${MAX_PATH_BYTES} bytes, and ${MAX_NAME_BYTES} for each name`,
    );
  return `/${names.join("/")}`;
}

function normaliseManaged(written: string): string | Refusal {
  const path = normalisePath(written);
  if (path instanceof Refusal) return path;
  if (path === "/") return new Refusal("must not be / itself");
  if (path === STATE_FOLDER || path.startsWith(`${STATE_FOLDER}/`))
    return new Refusal(`must not be in ${STATE_FOLDER}, where Lightfoot keeps its state`);
  return path;
}

/** An absolute, normalised path that a module may claim or read. */
export const managedPath = once((): z.ZodType<string> => converted(z.string(), normaliseManaged));
