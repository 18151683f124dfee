import { InputError } from "#model/diagnostic.ts";
import type { CertificateRecord, GeneratedSecret, SecretRecord } from "#model/generated.ts";

function requestPasswords(record: SecretRecord, keys: string[]): SecretRecord {
  const known = Object.keys(record.values);
  const unknown = keys.filter((key) => !known.includes(key));
  if (unknown.length > 0) {
    throw new InputError([
      {
        message: `The secret ${record.name} has no key ${unknown.join(", ")}.`,
        hint: `Its keys are ${known.join(", ")}.`,
      },
    ]);
  }
  return { ...record, rotate: [...new Set([...(record.rotate ?? []), ...(keys.length > 0 ? keys : known)])] };
}

function requestKey(record: CertificateRecord): CertificateRecord {
  const { rotation } = record;
  if (rotation === undefined) return { ...record, rotation: { phase: "requested" } };
  if (rotation.phase === "requested" || rotation.overlap.purpose !== "rename") return record;
  return {
    ...record,
    rotation: { ...rotation, overlap: { ...rotation.overlap, purpose: "rename-then-rekey" } },
  };
}

/** Marks a record, or some of its passwords, for the next mint to replace. A rotation under way is left to finish. */
export function requestRotation(record: GeneratedSecret, keys: string[] = []): GeneratedSecret {
  if (record.type === "secret") return requestPasswords(record, keys);
  if (keys.length === 0) return requestKey(record);
  throw new InputError([
    {
      message: `${record.name} is a certificate, which is rotated as a whole.`,
      hint: `Run \`lightfoot secret rotate ${record.name}\`.`,
    },
  ]);
}
