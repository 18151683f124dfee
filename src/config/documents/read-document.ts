import * as z from "zod";
import { once, oncePer } from "#model/once.ts";
import { decodeBase64, name, Refusal, word, flag } from "../kinds/fields.ts";
import { bytesOfText, type Bytes } from "#model/bytes.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type { Facts } from "#model/facts.ts";
import type { DataDocument, Document, Draft, Envelope, MachineDocument, Mapping } from "./document.ts";
import { diagnostic, isMapping, spell } from "./document.ts";
import { didYouMean } from "./nearest.ts";
import { Reporter } from "./problems.ts";
import { readModule } from "./read-module.ts";
import { readPool } from "./read-pool.ts";
import { readProgram } from "./read-program.ts";
import { readRecipe } from "./read-recipe.ts";

interface Reader {
  apiVersion: string;
  fields: string[];
  read(body: Mapping, envelope: Envelope, report: Reporter): Document | undefined;
}

export const OUR_VERSION = "lightfoot.dev/v1";

export const READERS: Record<Document["kind"], Reader> = {
  Module: { apiVersion: OUR_VERSION, fields: ["spec", "status"], read: readModule },
  Recipe: { apiVersion: OUR_VERSION, fields: ["spec", "status"], read: readRecipe },
  Machine: { apiVersion: OUR_VERSION, fields: ["spec", "status"], read: readMachine },
  Pool: { apiVersion: OUR_VERSION, fields: ["spec", "status"], read: readPool },
  Program: { apiVersion: OUR_VERSION, fields: ["spec", "status"], read: readProgram },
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

const bodySchema = oncePer(({ apiVersion, fields }: Reader): z.ZodType =>
  z.strictObject({ apiVersion: z.literal(apiVersion), ...anyValues(["kind", "metadata", ...fields]) }),
);

/** Checks a document, and adds its errors to the list. It may be returned despite errors, so that duplicates are found. */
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

/** As in Kubernetes, a key of `stringData` wins over the same key of `data`. */
export const DATA_FIELDS = {
  Secret: { encoded: "data", plain: "stringData" },
  ConfigMap: { encoded: "binaryData", plain: "data" },
} as const;

function readData(
  kind: DataDocument["kind"],
  body: Mapping,
  envelope: Envelope,
  report: Reporter,
): DataDocument {
  const { encoded, plain } = DATA_FIELDS[kind];
  const data = new Map<string, Bytes>();
  for (const field of [encoded, plain]) {
    const values = body[field] ?? {};
    if (!isMapping(values)) report.say([field], `${field} must be a mapping of keys to values`);
    for (const [key, value] of Object.entries(isMapping(values) ? values : {})) {
      const bytes = readValue(key, value, field === encoded ? plain : undefined);
      // Wrong punctuation can turn part of a password into a key, so the message gives only its line.
      const subject = envelope.confidential ? `this key of ${field}` : spell([field, key]);
      if (bytes instanceof Refusal) report.say([field, key], `${subject} ${bytes.message}`, bytes.hint);
      else data.set(key, bytes);
    }
  }
  return { ...envelope, kind, data: new Map([...data].toSorted(([a], [b]) => (a < b ? -1 : 1))) };
}

function readValue(key: string, value: unknown, plainField: string | undefined): Bytes | Refusal {
  if (!/^[\w.-]{1,253}$/.test(key))
    return new Refusal(
      "must be named with letters, digits, '-', '_' and '.'",
      "Put a space after the colon.",
    );
  if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean")
    return new Refusal(
      "must have text as its value",
      'Put the value in quotes, or write "" for an empty one.',
    );
  if (plainField === undefined) return bytesOfText(String(value));
  return decodeBase64(String(value)) ?? new Refusal("is not base64", `Plain text goes in ${plainField}.`);
}

export function factsSchema(): z.ZodType<Partial<Facts>> {
  return z.strictObject({
    os: word().optional().describe("The `ID` of os-release, such as `ubuntu`."),
    family: word()
      .optional()
      .describe("`debian`, `redhat`, `suse`, `arch` or `alpine`, or else the same as `os`."),
    version: word().optional().describe("The `VERSION_ID` of os-release, as text."),
    codename: word().optional().describe("The `VERSION_CODENAME` of os-release."),
    arch: word().optional().describe("The processor, as Go and Docker name it: `amd64`, `arm64`."),
    cpus: z.int().min(1).optional().describe("How many processors are online."),
    memoryMB: z.int().min(1).optional().describe("The installed memory, in MiB."),
    addresses: z.array(word()).optional().describe("Its own IP addresses."),
  });
}

export const machineSchema = once(() =>
  z.strictObject({
    address: z.string().min(1).optional().describe("Templates read it as `machine.address`."),
    groups: z
      .array(name())
      .optional()
      .describe("The groups that it is in. Templates read them, sorted, as `machine.groups`."),
    facts: factsSchema()
      .optional()
      .describe("Facts to use in place of those that the machine would find. `lightfoot facts` prints them."),
    vars: z
      .record(z.string(), z.unknown())
      .nullish()
      .describe("Any values. Templates read them as `machine.vars`."),
    adopted: flag()
      .default(false)
      .describe("Hold whatever is found on this machine, even for a module with `onFound: take`."),
  }),
);

function readMachine(body: Mapping, envelope: Envelope, report: Reporter): MachineDocument | undefined {
  const spec = report.check(machineSchema(), body.spec ?? {}, ["spec"]);
  return (
    spec && {
      ...envelope,
      kind: "Machine",
      given: Object.keys(body.spec ?? {}),
      spec: { ...spec, vars: spec.vars ?? {} },
    }
  );
}
