import { containers } from "../../src/config/kinds/containers.ts";
import type { Kind, Pointer } from "../../src/config/kinds/kind.ts";
import type { Claim } from "../../src/model/claim.ts";
import type { Consumer } from "../../src/model/consumer.ts";
import type { ContainerSpec } from "../../src/model/container.ts";

/** Takes one entry through its kind's schema, check and lowering. Throws if it is refused. */
export function lower(kind: Kind, written: object, sensitive = false) {
  const lowered = { claims: [] as Claim[], consumers: [] as Consumer[], uses: [] as string[] };
  const refuse = (field: Pointer, message: string) => {
    throw new Error(`${field.join(".")} ${message}`);
  };
  const entry = kind.schema().parse(written);
  kind.check?.(entry, refuse);
  kind.lower(entry, {
    origin: { module: "app", pointer: [], sensitive },
    claim: (claim) => lowered.claims.push(claim),
    consumer: (consumer) => lowered.consumers.push(consumer),
    uses: (thing) => lowered.uses.push(thing),
    refuse,
    warn: refuse,
  });
  return lowered;
}

export function specOf(fields: object): ContainerSpec {
  const [claim] = lower(containers, { name: "web", image: "nginx", ...fields }).claims;
  if (claim?.primitive !== "container") throw new Error("No container was claimed.");
  return claim.spec;
}
