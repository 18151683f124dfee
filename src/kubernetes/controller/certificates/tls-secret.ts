// A certificate's record as a Secret. The key is in its data, and the rest in an annotation of the same write.
import { MANAGED_BY, type Secret } from "../../client/resources.ts";
import { valuesOfRecord } from "#secrets/index.ts";
import { publicDigest } from "#model/fingerprint.ts";
import { CERTIFICATE_KEYS, type CertificateRecord } from "#model/generated.ts";

const ANNOTATION = "lightfoot.dev/certificate";
const VERSION = 1;

/** `foreign`: we did not make it. `edited`: we did, and someone has changed it since. */
export type TlsSecret = { resourceVersion: string | undefined } & (
  { state: "foreign"; record?: undefined } | { state: "ours" | "edited"; record: CertificateRecord }
);

interface Written {
  version: number;
  /** Covers the three values and the record. It needs no key, since a private key cannot be guessed. */
  digest: string;
  record: CertificateRecord;
}

function withKey(record: CertificateRecord, pem: string): CertificateRecord {
  return { ...record, current: { ...record.current, key: { ...record.current.key, pem } } };
}

function digestOf(data: Record<string, unknown>, record: CertificateRecord): string {
  return publicDigest([CERTIFICATE_KEYS.map((key) => data[key]), record]);
}

/** Both a whole new Secret and a merge patch, which leaves others' keys, labels and annotations alone. */
export function secretFor(namespace: string, record: CertificateRecord): Secret {
  const values = Object.entries(valuesOfRecord(record));
  const data = Object.fromEntries(values.map(([key, text]) => [key, Buffer.from(text).toString("base64")]));
  const keyless = withKey(record, "");
  const written: Written = { version: VERSION, digest: digestOf(data, keyless), record: keyless };
  const annotations = { [ANNOTATION]: JSON.stringify(written) };
  return {
    metadata: { name: record.name, namespace, labels: MANAGED_BY, annotations },
    type: "kubernetes.io/tls",
    data,
  };
}

export function readTlsSecret({ metadata, data = {} }: Secret): TlsSecret {
  const { name, resourceVersion, annotations } = metadata;
  try {
    const { version, digest, record } = JSON.parse(annotations?.[ANNOTATION] ?? "") as Written;
    // Under another name it is someone's copy.
    if (version === VERSION && record.name === name && typeof record.current.notAfter === "number") {
      const pem = Buffer.from(data["tls.key"] ?? "", "base64").toString();
      return {
        resourceVersion,
        state: digest === digestOf(data, record) ? "ours" : "edited",
        record: withKey(record, pem),
      };
    }
  } catch {
    // Without an annotation that we can read, it is not ours.
  }
  return { resourceVersion, state: "foreign" };
}
