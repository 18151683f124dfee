// How a machine tells a rotation of a generated value from another value that has only taken its name.
import { publicDigest } from "./fingerprint.ts";
import type { GeneratedSecret } from "./generated.ts";

/** A machine that is further behind than this asks for an approval. */
const MAX_REMEMBERED = 100;

export interface Lineage {
  /** The digest is unkeyed, so that it stays valid if the controller's key is replaced. */
  digest: string;
  /** The digests of the values that rotations replaced. Absent where an older Lightfoot made the value. */
  replaces?: string[];
}

/** By value: `NAME.KEY` for a password, and `NAME` for a certificate's private key. */
export type Lineages = Record<string, Lineage>;

/** A machine knows its own leaf without the `@MACHINE`. A renewal keeps the key, and so the digest. */
export function digestsOf(record: GeneratedSecret): Record<string, string> {
  const values =
    record.type === "secret"
      ? Object.entries(record.values).map(([key, value]) => [`${record.name}.${key}`, value] as const)
      : [[record.name.replace(/@.*/, ""), record.current.key.id] as const];
  return Object.fromEntries(values.map((entry) => [entry[0], publicDigest(entry).slice(0, 12)]));
}

/** The lineages of a record that replaces one with the lineages `before`. */
export function lineagesAfter(record: GeneratedSecret, before: Lineages = {}): Lineages {
  const lineages = Object.entries(digestsOf(record)).map(([name, digest]): [string, Lineage] => {
    const former = before[name];
    if (former?.digest === digest) return [name, former];
    const replaces = former ? [...(former.replaces ?? []), former.digest] : [];
    return [name, { digest, replaces: replaces.slice(-MAX_REMEMBERED) }];
  });
  return Object.fromEntries(lineages);
}
