import { positionOf, type Document } from "../documents/index.ts";
import type { Diagnostic } from "../model/diagnostic.ts";
import { buildRevision, declaredGenerated } from "../render/index.ts";

/** Gives the warnings, and throws the errors. What the documents lack, a machine may keep, so that is a warning. */
export function validate(documents: Document[], hostname: string): Diagnostic[] {
  const generated = new Map(
    declaredGenerated(documents, { hostname }).map(({ name }) => [name, "pending" as const]),
  );
  const { modules, warnings } = buildRevision(documents, { hostname, generated });
  const names = new Set(modules.map(({ name }) => name));
  const lacks = modules.flatMap(({ name, blocked, needs }) => {
    const document = documents.find((each) => each.kind === "Module" && each.name === name);
    const causes = [
      ...(blocked ? [blocked.message] : []),
      ...needs.filter((need) => !names.has(need)).map((need) => `it needs module ${need}`),
    ];
    const at = causes.length > 0 && document ? positionOf(document, ["metadata", "name"]) : undefined;
    return causes.map((cause) => ({
      message: `with only these documents, module ${name} is Blocked: ${cause}`,
      at,
    }));
  });
  return [...warnings, ...lacks];
}
