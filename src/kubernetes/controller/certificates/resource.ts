import * as z from "zod";
import { certificateSpecSchema } from "../../../config/documents/read-certificate.ts";
import { conditionColumn, conditionsSchema, type CustomResource } from "../../client/crd.ts";
import { ours } from "../../client/resources.ts";
import type { Condition, KubeObject } from "../../../model/kube-object.ts";

export interface CertificateStatus {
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
