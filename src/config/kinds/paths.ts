import * as z from "zod";
import { once } from "../../model/once.ts";
import { STATE_FOLDER } from "../../model/state-folder.ts";
import { converted, Refusal } from "./fields.ts";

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
