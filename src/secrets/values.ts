import type { GeneratedSecret, GeneratedSpec } from "../model/generated.ts";
import type { Stored } from "./stored.ts";

export function valuesOfRecord(record: GeneratedSecret): Record<string, string> {
  if (record.type === "secret") return { ...record.values };
  const { certificate, chain, key } = record.current;
  return { "tls.crt": [certificate, ...chain].join(""), "tls.key": key.pem, "ca.crt": record.trust.join("") };
}

/**
 * What templates see: the declared keys, less those that are due. A secret that is still to be made is "pending",
 * and one that cannot be made is absent.
 */
export function valuesOf(
  specs: GeneratedSpec[],
  stored: Stored,
  due: { name: string; keys: string[] }[],
): Map<string, Record<string, string> | "pending"> {
  const dueKeys = new Map(due.map(({ name, keys }) => [name, keys]));
  const values = new Map<string, Record<string, string> | "pending">();
  for (const spec of specs) {
    const record = stored.get(spec.name);
    const changing = dueKeys.get(spec.name);
    if (record?.type === spec.type) {
      const known = Object.entries(valuesOfRecord(record))
        .filter(([key]) => spec.type === "certificate" || Object.hasOwn(spec.generate, key))
        .filter(([key]) => !changing?.includes(key));
      values.set(spec.name, Object.fromEntries(known));
    } else if (changing !== undefined) {
      values.set(spec.name, "pending");
    }
  }
  return values;
}
