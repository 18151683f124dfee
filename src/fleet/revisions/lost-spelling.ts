import { unspelledIn } from "../../config/documents/spelling.ts";
import { whole } from "../../kubernetes/client/cache.ts";
import type { ModuleObject } from "../../kubernetes/client/fleet.ts";
import { InputError } from "../../model/diagnostic.ts";

/** The API server names a client that asks for no name after its user agent. */
const OUR_MANAGER = "lightfoot";

interface Managed {
  managedFields?: { manager?: string; fieldsV1?: { "f:spec"?: object } }[];
}

/** Who wrote a Module is kept, since it tells whether its spelling can be trusted. */
export function withManagers(module: ModuleObject): ModuleObject {
  const kept = whole(module);
  Object.assign(kept.metadata, { managedFields: (module.metadata as Managed).managedFields });
  return kept;
}

/** Throws an InputError for a boolean or a fraction that stands for text, unless Lightfoot alone wrote it. */
export function refuseLostSpelling(kind: "Module" | "Pool", objects: readonly ModuleObject[]): void {
  const errors = objects.flatMap(({ metadata, spec = {} }) => {
    const { managedFields = [] } = metadata as Managed;
    const others = Object.entries(spec).filter(([field]) => {
      const writers = managedFields.filter(
        ({ fieldsV1 }) => fieldsV1?.["f:spec"] && `f:${field}` in fieldsV1["f:spec"],
      );
      return writers.length === 0 || writers.some(({ manager }) => manager !== OUR_MANAGER);
    });
    const document = { kind, metadata, spec: Object.fromEntries(others) };
    return unspelledIn(
      document,
      () => ({ file: `${kind}/${metadata.name}` }),
      "and its spelling was lost on the way",
    );
  });
  if (errors.length > 0) throw new InputError(errors);
}
