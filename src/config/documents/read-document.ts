import * as z from "zod";
import { name, word } from "../kinds/fields.ts";
import type { Diagnostic } from "../../model/diagnostic.ts";
import { once } from "../../model/once.ts";
import { diagnostic, type Document, type Draft, type Envelope, type Mapping } from "./document.ts";
import { didYouMean } from "./nearest.ts";
import { isMapping } from "./pointer.ts";
import { readData } from "./read-data.ts";
import { readMachine } from "./read-machine.ts";
import { readModule } from "./read-module.ts";
import { readPool } from "./read-pool.ts";
import { Reporter } from "./reporter.ts";

interface Reader {
  apiVersion: string;
  fields: string[];
  read(body: Mapping, envelope: Envelope, report: Reporter): Document | undefined;
}

export const OUR_VERSION = "lightfoot.dev/v1";

export const READERS: Record<Document["kind"], Reader> = {
  Module: { apiVersion: OUR_VERSION, fields: ["spec", "status"], read: readModule },
  Machine: { apiVersion: OUR_VERSION, fields: ["spec", "status"], read: readMachine },
  Pool: { apiVersion: OUR_VERSION, fields: ["spec", "status"], read: readPool },
  Secret: {
    apiVersion: "v1",
    fields: ["data", "stringData", "type", "immutable"],
    read: (...given) => readData("Secret", ...given),
  },
  ConfigMap: {
    apiVersion: "v1",
    fields: ["data", "binaryData", "immutable"],
    read: (...given) => readData("ConfigMap", ...given),
  },
};

/** What an API server or kubectl adds. It is accepted and dropped: an annotation can repeat a whole Secret. */
const IGNORED_METADATA = `namespace annotations uid resourceVersion generation generateName selfLink finalizers
  creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields ownerReferences`;

function anyValues(fields: string[]): Record<string, z.ZodType> {
  const anything = z.unknown().optional();
  return Object.fromEntries(fields.map((field) => [field, anything]));
}

export const metadataSchema = once(() =>
  z.strictObject({
    name: name(),
    labels: z.record(z.string(), word()).nullish(),
    ...anyValues(IGNORED_METADATA.split(/\s+/)),
  }),
);

const bodySchemas = new Map<Reader, z.ZodType>();

function bodySchema(reader: Reader): z.ZodType {
  const schema =
    bodySchemas.get(reader) ??
    z.strictObject({
      apiVersion: z.literal(reader.apiVersion),
      ...anyValues(["kind", "metadata", ...reader.fields]),
    });
  bodySchemas.set(reader, schema);
  return schema;
}

/** Adds all its errors to the list. A document that has any is returned only so that its name can be compared. */
export function readDocument(draft: Draft, errors: Diagnostic[]): Document | undefined {
  const { value, locate, decrypted } = draft;
  const refusal = refuseKind(draft);
  if (refusal) errors.push(refusal);
  if (refusal || !isMapping(value)) return undefined;

  const kind = value.kind as Document["kind"];
  const confidential = decrypted || kind === "Secret";
  const named = name().safeParse(isMapping(value.metadata) ? value.metadata.name : undefined).data;
  const report = new Reporter(named ? `${kind}/${named}` : kind, locate, confidential);
  // As in Compose, a field that starts with x- is a place for anchors.
  const body = Object.fromEntries(Object.entries(value).filter(([field]) => !field.startsWith("x-")));
  report.check(bodySchema(READERS[kind]), body, []);
  const labels = report.check(metadataSchema(), body.metadata ?? {}, ["metadata"])?.labels ?? {};
  const document = READERS[kind].read(
    body,
    { name: named ?? "", labels, confidential, decrypted, locate },
    report,
  );
  for (const error of report.errors) errors.push(error);
  return named ? document : undefined;
}

function refuseKind({ value, locate }: Draft): Diagnostic | undefined {
  const kinds = Object.keys(READERS);
  const choices = `The kinds are ${kinds.join(", ")}.`;
  if (!isMapping(value))
    return diagnostic(
      locate([]),
      "a document must be a mapping, with apiVersion, kind and metadata",
      choices,
    );
  if (isMapping(value.sops)) {
    const at = locate(["sops"]);
    const hint = `Decrypt it on the way in: sops -d ${at.file} | lightfoot apply -f -`;
    return diagnostic(at, "this document is encrypted with SOPS", hint);
  }
  const { kind } = value;
  if (typeof kind !== "string") return diagnostic(locate(["kind"]), "this document has no kind", choices);
  if (kinds.includes(kind)) return undefined;
  if (kind === "Certificate") {
    const hint = "Apply it with kubectl. For a machine, declare it under spec.certificates of a Module.";
    return diagnostic(locate(["kind"]), "the kind Certificate is for a cluster's workloads", hint);
  }
  const subject = /^[A-Za-z]{1,63}$/.test(kind) ? `the kind ${kind}` : "this kind";
  return diagnostic(locate(["kind"]), `${subject} is not known`, didYouMean(kind, kinds) ?? choices);
}
