import * as z from "zod";

/** Generating code for a schema pays only after about this many values. */
export const USES_WITHOUT_CODE = 150;

const uses = new WeakMap<z.ZodType, { count: number; compiled?: z.ZodType }>();

/** `safeParse`, which zod interprets at first, and compiles for a schema that turns out to be used much. */
export function parseQuickly<T>(schema: z.ZodType<T>, value: unknown): z.ZodSafeParseResult<T> {
  let use = uses.get(schema);
  if (use === undefined) uses.set(schema, (use = { count: 0 }));
  if (++use.count <= USES_WITHOUT_CODE) return schema.safeParse(value, { jitless: true });
  return ((use.compiled ??= z.compile(schema)) as z.ZodType<T>).safeParse(value);
}
