import { timestampOf } from "#model/condition.ts";
import type { GeneratedSecret, GeneratedSpec, KeyAlgorithm, Rotation, Subject } from "#model/generated.ts";
import { CERTIFICATE_KEYS } from "#model/generated.ts";
import type { Stored } from "./stored.ts";
import type { CertificateInUse } from "#model/serving.ts";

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

interface Description {
  name: string;
  keys: string[];
  /** Absent when none is under way. */
  rotation?: Rotation["phase"];
}

interface CertificateDescription extends Description, Subject {
  type: "certificate";
  /** Absent when it signed itself. */
  issuer?: string;
  keyAlgorithm: KeyAlgorithm;
  serial: string;
  /** This and `renewsAt` are in RFC 3339. */
  expiresAt: string;
  renewsAt: string;
  /** Where a module that waits still has an older one in its file. */
  inUse?: CertificateInUse;
}

/** Holds no secret value. */
export type GeneratedDescription = (Description & { type: "secret" }) | CertificateDescription;

export function describeGenerated(record: GeneratedSecret): GeneratedDescription {
  const { name } = record;
  if (record.type === "secret") {
    const keys = Object.keys(record.values).toSorted();
    return { name, type: "secret", keys, ...(record.rotate?.length ? { rotation: "requested" } : {}) };
  }
  const { current, rotation } = record;
  return {
    name,
    type: "certificate",
    keys: [...CERTIFICATE_KEYS],
    ...current.subject,
    ...(current.issuer && { issuer: current.issuer.name }),
    keyAlgorithm: current.key.algorithm,
    serial: current.serial,
    expiresAt: timestampOf(current.notAfter),
    renewsAt: timestampOf(current.renewAt),
    ...(rotation && { rotation: rotation.phase }),
  };
}
