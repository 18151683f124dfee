import type { SourceId } from "./uses.ts";
import { ANNOTATIONS } from "./workload.ts";

const ENTRY = /^(secret|configmap)\/([a-z\d][a-z\d.-]*)\s*=(.*)$/is;
const KEY = /^[\w.-]{1,253}$/;
const MAX_QUOTED = 80;

/** An annotation that cannot be read. The message says which, and what to write. */
export class BadAnnotation extends Error {}

export function quoted(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}...` : text);
}

/** Reads `secret/shared=A,B; configmap/app=x`. */
export function parseNarrowing(text: string): Map<SourceId, string[]> {
  const narrowing = new Map<SourceId, string[]>();
  const entries = text.split(";").map((entry) => entry.trim());
  for (const entry of entries.filter(Boolean)) {
    const [, kind = "", name, list = ""] = ENTRY.exec(entry) ?? [];
    const keys = list.split(",").map((key) => key.trim());
    if (!keys.every((key) => KEY.test(key)))
      throw new BadAnnotation(
        `${ANNOTATIONS.keys} has ${quoted(entry)}. Write it like "secret/shared=A,B; configmap/app=x".`,
      );
    const id = `${kind.toLowerCase()}/${name}` as SourceId;
    narrowing.set(id, [...(narrowing.get(id) ?? []), ...keys]);
  }
  return narrowing;
}
