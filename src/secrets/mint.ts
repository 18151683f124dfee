import {
  type Credential,
  DEFAULT_KEY_ALGORITHM,
  type GeneratedSecret,
  type GeneratedSpec,
} from "../model/generated.ts";
import { workableSpecs } from "./blocked.ts";
import type { Issuer } from "./issuer.ts";
import { credentialFrom, type Order, requestFor } from "./order.ts";
import { fillPasswords, passwordsDue, type RandomBytes } from "./passwords.ts";
import { beginPass, nextStep } from "./steps.ts";
import { type Moment, type Stored, storedSecret } from "./stored.ts";

export interface MintTools {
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
