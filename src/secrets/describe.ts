import {
  CERTIFICATE_KEYS,
  type GeneratedSecret,
  type KeyAlgorithm,
  type Rotation,
  type Subject,
} from "../model/generated.ts";
import { formatTime } from "./lifetime.ts";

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
  /** These two are in RFC 3339. */
  expiresAt: string;
  renewsAt: string;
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
    expiresAt: formatTime(current.notAfter),
    renewsAt: formatTime(current.renewAt),
    ...(rotation && { rotation: rotation.phase }),
  };
}
