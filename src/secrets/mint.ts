import type { CertificateSpec, Credential, GeneratedSecret, GeneratedSpec } from "#model/generated.ts";
import { CERTIFICATE_KEYS, DEFAULT_KEY_ALGORITHM } from "#model/generated.ts";
import { workableSpecs } from "./blocked.ts";
import { canBeExtended, credentialFrom, renewalTime, requestFor, type Issuer, type Order } from "./order.ts";
import { fillPasswords, passwordsDue, type RandomBytes } from "./passwords.ts";
import { beginPass, nextStep, type MintPass } from "./steps.ts";
import { storedCertificate, storedSecret, type Moment, type Stored } from "./stored.ts";
import { valuesOfRecord } from "./values.ts";

interface MintTools {
  randomBytes: RandomBytes;
  /** Resolves once the record is durable. */
  save(record: GeneratedSecret): Promise<void>;
  /** By default, the real one. */
  issuer?: Issuer;
}

const SERIAL_RANDOM_BYTES = 16;

/** The first byte keeps the number positive and its length fixed. */
const makeSerial = (randomBytes: RandomBytes): string =>
  `01${Buffer.from(randomBytes(SERIAL_RANDOM_BYTES)).toString("hex")}`;

async function fulfil(order: Order, tools: MintTools): Promise<Credential> {
  const issuer = tools.issuer ?? (await import("./x509-issuer.ts")).x509Issuer;
  const key = order.key ?? (await issuer.makeKey(order.spec.keyAlgorithm ?? DEFAULT_KEY_ALGORITHM));
  const request = requestFor(order, key, makeSerial(tools.randomBytes));
  return credentialFrom(order, request, await issuer.sign(request));
}

/**
 * Makes what is due and returns all that is then stored. Each record is saved once, and before anything is signed
 * with it. A CA's rotation moves by one phase at most.
 */
export async function mintDue(
  specs: GeneratedSpec[],
  stored: Stored,
  moment: Moment,
  tools: MintTools,
): Promise<Stored> {
  const pass = beginPass(specs, stored, moment);
  const minted = new Map(stored);
  for (const spec of workableSpecs(specs, stored)) {
    const before = minted.get(spec.name);
    if (spec.type === "secret") {
      const record = storedSecret(minted, spec.name);
      if (passwordsDue(spec, record)) minted.set(spec.name, fillPasswords(spec, record, tools.randomBytes));
    } else {
      for (let step = nextStep(spec, minted, pass); step; step = nextStep(spec, minted, pass)) {
        minted.set(spec.name, "record" in step ? step.record : step.place(await fulfil(step.order, tools)));
      }
    }
    const after = minted.get(spec.name);
    if (after !== undefined && after !== before) await tools.save(after);
  }
  return minted;
}

export interface Due {
  name: string;
  module: string;
  type: GeneratedSpec["type"];
  /** For people. */
  because: string;
  /** The template keys whose values will change. Empty when only the record does. */
  keys: string[];
}

/** A placeholder for a credential that is not made yet. Its label makes it differ from every other. */
function placeholderCredential(order: Order, label: string): Credential {
  const key = order.key ?? { algorithm: DEFAULT_KEY_ALGORITHM, id: label, pem: label };
  const request = requestFor(order, key, label);
  return credentialFrom(order, request, { certificate: label, notAfter: request.notAfter });
}

/** Runs the same steps as minting, on placeholders, so that a plan cannot differ from what is then made. */
function simulateMint(
  spec: CertificateSpec,
  simulated: Map<string, GeneratedSecret>,
  pass: MintPass,
): Pick<Due, "because" | "keys"> | undefined {
  const valuesNow = (): Record<string, string> => {
    const record = simulated.get(spec.name);
    return record === undefined ? {} : valuesOfRecord(record);
  };
  const before = valuesNow();
  const reasons: string[] = [];
  for (let step = nextStep(spec, simulated, pass); step; step = nextStep(spec, simulated, pass)) {
    const label = `foreseen ${spec.name} ${reasons.push(step.because)}`;
    simulated.set(
      spec.name,
      "record" in step ? step.record : step.place(placeholderCredential(step.order, label)),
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
  const simulated = new Map(stored);
  return workableSpecs(specs, stored).flatMap((spec) => {
    const work =
      spec.type === "secret"
        ? passwordsDue(spec, storedSecret(stored, spec.name))
        : simulateMint(spec, simulated, pass);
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

/** The next time at which a renewal is due. After `mintDue` it is always in the future, and may be years away. */
export function nextDueAt(specs: GeneratedSpec[], stored: Stored): number | undefined {
  const times = workableSpecs(specs, stored).flatMap((spec) =>
    spec.type === "certificate" ? renewalTimesOf(spec, stored) : [],
  );
  return times.length === 0 ? undefined : Math.min(...times);
}
