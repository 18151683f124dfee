// The fleet's passwords and certificates, one Secret each, so that a key and its certificate are stored together.
import { Failure } from "../../model/diagnostic.ts";
import type { GeneratedSecret } from "../../model/generated.ts";
import { objectInJson } from "../../model/json.ts";
import type { Metadata, OwnerReference } from "../object.ts";
import { digestsOf, lineagesAfter, type Lineages } from "../../model/lineage.ts";
import { objectName } from "./resources.ts";
import { MANAGED_BY, SYSTEM_NAMESPACE, type Secret } from "../client/resources.ts";

export const GENERATED_TYPE = "lightfoot.dev/generated";
const RECORD = ".record";

export interface StoredGenerated {
  record: GeneratedSecret;
  lineages: Lineages;
  /** The Machine that owns it, for a leaf certificate. */
  owner?: OwnerReference;
  metadata: Metadata;
}

/** `values` are there for kubectl and for Pods. Only the record is read back. */
export function generatedSecret(
  record: GeneratedSecret,
  values: Record<string, string>,
  owner: OwnerReference | undefined,
  before?: StoredGenerated,
): Secret {
  const unique = owner?.uid ?? (record.name.startsWith("lightfoot-") ? "generated" : "");
  const fresh = {
    name: objectName(record.name, unique),
    namespace: SYSTEM_NAMESPACE,
    labels: MANAGED_BY,
    ownerReferences: owner && [owner],
  };
  const lineages = lineagesAfter(record, before?.lineages);
  const data = Object.entries({ ...values, [RECORD]: JSON.stringify({ version: 1, record, lineages }) });
  return {
    metadata: before?.metadata ?? fresh,
    type: GENERATED_TYPE,
    data: Object.fromEntries(data.map(([key, value]) => [key, Buffer.from(value).toString("base64")])),
  };
}

function withUnknownPast(record: GeneratedSecret): Lineages {
  return Object.fromEntries(Object.entries(digestsOf(record)).map(([name, digest]) => [name, { digest }]));
}

/** An unreadable Secret gives a Failure, since skipping it would mint another value in its place. */
export function storedGeneratedOf({ metadata, data }: Secret): StoredGenerated | Failure {
  const stored = objectInJson(Buffer.from(data?.[RECORD] ?? "", "base64").toString()) as
    { version?: number; record: GeneratedSecret; lineages?: Lineages } | undefined;
  if (stored?.version === 1)
    return {
      record: stored.record,
      lineages: stored.lineages ?? withUnknownPast(stored.record),
      owner: metadata.ownerReferences?.find(({ kind }) => kind === "Machine"),
      metadata,
    };
  const problem = stored?.version
    ? "is from a newer Lightfoot"
    : "is damaged: restore it from a backup, or delete it";
  return new Failure("BadSecret", `the generated Secret ${SYSTEM_NAMESPACE}/${metadata.name} ${problem}`);
}
