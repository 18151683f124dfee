import * as z from "zod";
import { certificateSpecSchema } from "#config/documents/read-certificate.ts";
import { conditionColumn, conditionsSchema, type CustomResource } from "../../client/crd.ts";
import type { KubeObject } from "../../object.ts";
import { ours } from "../../client/resources.ts";
import { stampConditions, timestampOf, type Condition } from "#model/condition.ts";
import type { CertificateRecord } from "#model/generated.ts";
import type { NotReady } from "./obstacles.ts";

interface CertificateStatus {
  observedGeneration?: number;
  serial?: string;
  notAfter?: string;
  renewalTime?: string;
  conditions?: Condition[];
}

export interface Certificate extends KubeObject {
  spec?: unknown;
  status?: CertificateStatus;
}

export const CERTIFICATES = ours<Certificate>("Certificate");

export const certificateResource = (): CustomResource => ({
  resource: CERTIFICATES,
  scope: "Namespaced",
  shortNames: ["lfcert"],
  description: "Keeps the TLS Secret of the same name.",
  spec: certificateSpecSchema(),
  status: z.object({
    observedGeneration: z.int().optional().describe("The generation that this status is about."),
    serial: z.string().optional().describe("Of the certificate in the Secret, in hexadecimal."),
    notAfter: z.string().optional().describe("When it expires."),
    renewalTime: z.string().optional().describe("When it will be renewed."),
    conditions: conditionsSchema().optional(),
  }),
  columns: [
    conditionColumn("Ready"),
    conditionColumn("Ready", "reason", "Reason"),
    { name: "Issuer", type: "string", jsonPath: ".spec.issuer" },
    { name: "Expires", type: "string", jsonPath: ".status.notAfter" },
    { ...conditionColumn("Ready", "message", "Message"), priority: 1 },
  ],
});

/** `record` is given only if the Secret is still as we wrote it. */
export function statusOf(
  { metadata, status }: Certificate,
  record: CertificateRecord | undefined,
  obstacle: NotReady | undefined,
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
