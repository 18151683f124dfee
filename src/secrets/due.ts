import {
  CERTIFICATE_KEYS,
  type CertificateSpec,
  type Credential,
  DEFAULT_KEY_ALGORITHM,
  type GeneratedSecret,
  type GeneratedSpec,
} from "../model/generated.ts";
import { workableSpecs } from "./blocked.ts";
import { canBeExtended, renewalTime } from "./lifetime.ts";
import { credentialFrom, type Order, requestFor } from "./order.ts";
import { passwordsDue } from "./passwords.ts";
import { beginPass, nextStep, type Pass } from "./steps.ts";
import { type Moment, type Stored, storedCertificate, storedSecret } from "./stored.ts";
import { valuesOfRecord } from "./values.ts";

export interface Due {
  name: string;
  module: string;
  type: GeneratedSpec["type"];
  /** For people. */
  because: string;
  /** The template keys whose values will change. Empty when only the record does. */
  keys: string[];
}

/** Stands for a credential that is not made yet, and differs from every other. */
function foreseenCredential(order: Order, label: string): Credential {
  const key = order.key ?? { algorithm: DEFAULT_KEY_ALGORITHM, id: label, pem: label };
  const request = requestFor(order, key, label);
  return credentialFrom(order, request, { certificate: label, notAfter: request.notAfter });
}

/** Takes the steps that minting would take, on stand-ins, so a plan cannot differ from what is then made. */
function foresee(
  spec: CertificateSpec,
  foreseen: Map<string, GeneratedSecret>,
  pass: Pass,
): Pick<Due, "because" | "keys"> | undefined {
  const valuesNow = (): Record<string, string> => {
    const record = foreseen.get(spec.name);
    return record === undefined ? {} : valuesOfRecord(record);
  };
  const before = valuesNow();
  const reasons: string[] = [];
  for (let step = nextStep(spec, foreseen, pass); step; step = nextStep(spec, foreseen, pass)) {
    const label = `foreseen ${spec.name} ${reasons.push(step.because)}`;
    foreseen.set(
      spec.name,
      "record" in step ? step.record : step.place(foreseenCredential(step.order, label)),
    );
  }
  if (reasons.length === 0) return undefined;
  const after = valuesNow();
  return {
    because: [...new Set(reasons)].join("; "),
    keys: CERTIFICATE_KEYS.filter((key) => before[key] !== after[key]),
  };
}

/** What `mintDue` would make at this moment, issuers first. */
export function dueWork(specs: GeneratedSpec[], stored: Stored, moment: Moment): Due[] {
  const pass = beginPass(specs, stored, moment);
  const foreseen = new Map(stored);
  return workableSpecs(specs, stored).flatMap((spec) => {
    const work =
      spec.type === "secret"
        ? passwordsDue(spec, storedSecret(stored, spec.name))
        : foresee(spec, foreseen, pass);
    return work === undefined ? [] : [{ name: spec.name, module: spec.module, type: spec.type, ...work }];
  });
}

function renewalTimesOf(spec: CertificateSpec, stored: Stored): number[] {
  const record = storedCertificate(stored, spec.name);
  if (record === undefined) return [];
  const signer = storedCertificate(stored, spec.issuer)?.current;
  return [record.current, ...(record.rotation?.phase === "trusting" ? [record.rotation.next] : [])]
    .filter((credential) => canBeExtended(credential, signer))
    .map((credential) => renewalTime(credential, spec));
}

/** When time alone next makes something due. After `mintDue` it is always in the future, and may be years away. */
export function nextDueAt(specs: GeneratedSpec[], stored: Stored): number | undefined {
  const times = workableSpecs(specs, stored).flatMap((spec) =>
    spec.type === "certificate" ? renewalTimesOf(spec, stored) : [],
  );
  return times.length === 0 ? undefined : Math.min(...times);
}
