import type { CertificateRecord, CertificateSpec, Credential, GeneratedSpec } from "../model/generated.ts";
import { descendantsOf, familyOf } from "./family.ts";
import { renewalTime } from "./lifetime.ts";
import { chainUnder, type Order, type Step, subjectOf } from "./order.ts";
import { followsAuthority, whyReissue } from "./reissue.ts";
import { rootStep } from "./root-steps.ts";
import { type Moment, type Stored, storedCertificate } from "./stored.ts";

/** What holds for one pass over the declarations. */
export interface Pass {
  now: number;
  /** Records and not names, so that a root that changes in this pass waits for the next delivery. */
  mayAdvance: ReadonlySet<CertificateRecord>;
}

export function beginPass(specs: GeneratedSpec[], stored: Stored, moment: Moment): Pass {
  const family = familyOf(specs);
  // A crash can leave a leaf behind its CA, with readers that have all its stored values but not the new roots.
  const hasCaughtUp = (spec: CertificateSpec): boolean => {
    const record = storedCertificate(stored, spec.name);
    const authority = storedCertificate(stored, spec.issuer);
    if (record === undefined) return true;
    return authority !== undefined && followsAuthority(record, authority) && moment.delivered(spec.name);
  };
  const ready = specs
    .flatMap((spec) => storedCertificate(stored, spec.name) ?? [])
    .filter(({ rotation }) => rotation !== undefined && rotation.phase !== "requested")
    .filter(({ name }) => moment.delivered(name) && descendantsOf(name, family).every(hasCaughtUp));
  return { now: moment.now, mayAdvance: new Set(ready) };
}

function issue(because: string, order: Order): Step {
  const place = (current: Credential): CertificateRecord => ({
    type: "certificate",
    name: order.spec.name,
    current,
    trust: order.authority?.trust ?? [current.certificate],
  });
  return { because, order, place };
}

/** Also true of a root that stopped being one before its rotation had replaced the key. */
function awaitsNewKey({ rotation }: CertificateRecord): boolean {
  if (rotation === undefined) return false;
  if (rotation.phase === "requested" || rotation.overlap.purpose === "rename-then-rekey") return true;
  return rotation.phase === "trusting" && rotation.overlap.purpose === "rekey";
}

/** Peers trust roots only, so a leaf or an intermediate needs no overlap. */
function directStep(record: CertificateRecord, order: Order): Step | undefined {
  if (awaitsNewKey(record)) return issue("a rotation was requested", order);
  const because = whyReissue(record.current, order);
  if (because !== undefined) return issue(because, { ...order, key: record.current.key });
  const { authority } = order;
  if (authority === undefined || followsAuthority(record, authority)) return undefined;
  return {
    because: `the certificates of its CA ${authority.name} changed`,
    record: {
      ...record,
      current: { ...record.current, chain: chainUnder(authority.current) },
      trust: authority.trust,
    },
  };
}

function reschedule(record: CertificateRecord, spec: CertificateSpec): Step | undefined {
  const renewAt = renewalTime(record.current, spec);
  if (renewAt === record.current.renewAt) return undefined;
  return {
    because: "its renewBefore changed",
    record: { ...record, current: { ...record.current, renewAt } },
  };
}

/** The next change to a certificate whose issuer is already up to date in `stored`. */
export function nextStep(spec: CertificateSpec, stored: Stored, pass: Pass): Step | undefined {
  const record = storedCertificate(stored, spec.name);
  const authority = storedCertificate(stored, spec.issuer);
  const order: Order = { spec, subject: subjectOf(spec), authority, now: pass.now };
  if (record === undefined) return issue("it does not exist yet", order);
  const wasRoot = record.current.subject.isCA && record.current.issuer === undefined;
  const staysRoot = wasRoot && spec.isCA && authority === undefined;
  const step = staysRoot ? rootStep(record, order, pass.mayAdvance.has(record)) : directStep(record, order);
  return step ?? reschedule(record, spec);
}
