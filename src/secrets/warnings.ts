import { timestampOf } from "#model/condition.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type {
  CertificateRecord,
  CertificateSpec,
  GeneratedSpec,
  SecretRecord,
  SecretSpec,
} from "#model/generated.ts";
import { workableSpecs } from "./blocked.ts";
import { BACKDATE_MS } from "./order.ts";
import { charactersOf } from "./passwords.ts";
import type { Stored } from "./stored.ts";

/** A rotation normally ends in minutes, so one that takes this long draws a warning. */
const LONG_WAIT_MS = 24 * 60 * 60 * 1000;

const expiry = (notAfter: number, now: number): string =>
  `${now > notAfter ? "expired" : "expires"} at ${timestampOf(notAfter)}`;

function outdatedPasswords(spec: SecretSpec, record: SecretRecord): Diagnostic[] {
  return Object.entries(spec.generate).flatMap(([key, password]) => {
    if (!Object.hasOwn(record.values, key) || record.rotate?.includes(key)) return [];
    const value = Array.from(record.values[key]!);
    const allowed = new Set(charactersOf(password));
    if (value.length === password.length && value.every((character) => allowed.has(character))) return [];
    return {
      message: `The password ${key} of ${spec.name} was made with another length or alphabet.`,
      hint: `It stays until you run \`lightfoot secret rotate ${spec.name} ${key}\`.`,
    };
  });
}

function outdatedKey(
  spec: CertificateSpec,
  { current, rotation }: CertificateRecord,
): Diagnostic | undefined {
  const { algorithm } = current.key;
  if (rotation !== undefined || (spec.keyAlgorithm ?? algorithm) === algorithm) return undefined;
  return {
    message: `The key of ${spec.name} is ${algorithm}, not ${spec.keyAlgorithm}.`,
    hint: `It stays until you run \`lightfoot secret rotate ${spec.name}\`.`,
  };
}

function stalledRotation({ name, rotation }: CertificateRecord, now: number): Diagnostic | undefined {
  if (rotation === undefined || rotation.phase === "requested") return undefined;
  const { startedAt, old } = rotation.overlap;
  if (now < Math.min(old.renewAt, startedAt + LONG_WAIT_MS)) return undefined;
  return {
    message: `The rotation of the CA ${name}, begun at ${timestampOf(startedAt)}, is not finished, and the old CA ${expiry(old.notAfter, now)}.`,
    hint: "It goes on once every module that reads the CA or its certificates is applied. `lightfoot status` shows which wait.",
  };
}

/** It only warns. If the clock is wrong now, reissuing would replace a good certificate with an expired one. */
function notValidYet({ name, current }: CertificateRecord, now: number): Diagnostic | undefined {
  if (now >= current.issuedAt - BACKDATE_MS) return undefined;
  return {
    message: `The certificate ${name} is not valid yet: it was issued at ${timestampOf(current.issuedAt)}.`,
    hint: `Set the clock. If the clock is right, run \`lightfoot secret rotate ${name}\`.`,
  };
}

function unrenewable({ name, current }: CertificateRecord, now: number): Diagnostic | undefined {
  if (now < current.renewAt) return undefined;
  return {
    message: `The certificate ${name} ${expiry(current.notAfter, now)}, and cannot be renewed while its module is blocked.`,
    hint: "`lightfoot status` shows why.",
  };
}

export function warningsOf(specs: GeneratedSpec[], stored: Stored, now: number): Diagnostic[] {
  const workable = new Set(workableSpecs(specs, stored));
  return specs.flatMap((spec) => {
    const record = stored.get(spec.name);
    if (spec.type === "secret") return record?.type === "secret" ? outdatedPasswords(spec, record) : [];
    if (record?.type !== "certificate") return [];
    return [
      stalledRotation(record, now),
      workable.has(spec) ? undefined : unrenewable(record, now),
      notValidYet(record, now),
      outdatedKey(spec, record),
    ].filter((warning) => warning !== undefined);
  });
}
