import { table } from "./style.ts";

const DONE = { create: "created", update: "updated", delete: "deleted", none: "unchanged" };
const TO_DO = { create: "to create", update: "to update", delete: "to delete", none: "unchanged" };

/** What was done to each object of a cluster, or would be. */
export function appliedText(
  objects: readonly { object: string; action: keyof typeof DONE }[],
  { isDryRun = false } = {},
): string {
  const lines = table(objects.map(({ object, action }) => [(isDryRun ? TO_DO : DONE)[action], object]));
  return lines.map((line) => `${line}\n`).join("");
}
