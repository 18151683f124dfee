import type { CertificateRecord } from "../../../model/generated.ts";
import { stampConditions, timestampOf } from "../../../model/kube-object.ts";
import type { Obstacle } from "./obstacles.ts";
import type { Certificate, CertificateStatus } from "./resource.ts";

/** The record is that of a Secret that is as we wrote it. */
export function statusOf(
  { metadata, status }: Certificate,
  record: CertificateRecord | undefined,
  obstacle: Obstacle | undefined,
  now: number,
): CertificateStatus {
  const observedGeneration = metadata.generation;
  const ready = obstacle
    ? { status: "False" as const, ...obstacle }
    : {
        status: "True" as const,
        reason: "Issued",
        message: `The Secret ${metadata.name} holds a valid certificate.`,
      };
  return {
    observedGeneration,
    ...(record && {
      serial: record.current.serial,
      notAfter: timestampOf(record.current.notAfter),
      renewalTime: timestampOf(record.current.renewAt),
    }),
    conditions: stampConditions([{ type: "Ready", observedGeneration, ...ready }], status?.conditions, now),
  };
}
