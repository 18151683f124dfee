import * as z from "zod";
import type { Reaction, Read } from "#model/consumer.ts";
import { once } from "#model/once.ts";
import { DIALECT_NAMES, FORMAT_NAMES, type KeySpelling } from "#model/part.ts";
import { managedPath } from "./fields.ts";

/** A read as users write it. The default for `onChange` depends on the consumer. */
export type ReadEntry = Omit<Read, "onChange" | "mounted"> & { onChange?: Exclude<Reaction, "recreate"> };

export const keySpelling = once((): z.ZodType<KeySpelling> =>
  z.union([z.string().min(1), z.array(z.string()).min(1)]),
);

export const dialect = once(() =>
  z
    .enum(DIALECT_NAMES)
    .optional()
    .describe("Whose rules for quotes, comments and names the file follows, where its path does not tell."),
);

/** The fields that the reads of services, containers and commands share. */
export const readFields = once(() => ({
  path: managedPath().describe("A file, or a folder and all the files under it."),
  keys: z.array(keySpelling()).min(1).optional().describe("Only these keys count."),
  format: z
    .enum(FORMAT_NAMES)
    .optional()
    .describe("The file's format. Needed with `keys`, unless the path or an edit of the file tells."),
  dialect: dialect(),
}));

export const reads = once((): z.ZodType<ReadEntry[]> =>
  z.array(
    z.strictObject({
      ...readFields(),
      onChange: z
        .enum(["restart", "reload", "reboot", "none"])
        .optional()
        .describe("What a change needs. The default is `restart`."),
    }),
  ),
);

export function lowerReads(entries: readonly ReadEntry[] = []): Read[] {
  return entries.map((read) => ({ ...read, onChange: read.onChange ?? "restart" }));
}
