import type {
  CertificateRecord,
  CertificateSpec,
  Credential,
  GeneratedSpec,
  Overlap,
  Rotation,
} from "#model/generated.ts";
import { descendantsOf, familyOf } from "./family.ts";
import { chainUnder, renewalTime, subjectOf, type MintStep, type Order } from "./order.ts";
import { followsAuthority, whyReissue } from "./reissue.ts";
import { storedCertificate, type Moment, type Stored } from "./stored.ts";

/** What stays fixed during one pass over the declarations. */
export interface MintPass {
  now: number;
  /**
   * The roots whose rotation may enter its next phase. It holds records, not names, so a root that changes in this pass
   * waits until that is delivered.
   */
  mayAdvance: ReadonlySet<CertificateRecord>;
}

export function beginPass(specs: GeneratedSpec[], stored: Stored, moment: Moment): MintPass {
  const family = familyOf(specs);
  // After a crash, a leaf's stored values may all be delivered and yet lack its CA's new roots, so both are checked.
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

function issue(because: string, order: Order): MintStep {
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

/** Peers trust only roots, so a leaf or an intermediate can be replaced in one step. */
function directStep(record: CertificateRecord, order: Order): MintStep | undefined {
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

function reschedule(record: CertificateRecord, spec: CertificateSpec): MintStep | undefined {
  const renewAt = renewalTime(record.current, spec);
  if (renewAt === record.current.renewAt) return undefined;
  return {
    because: "its renewBefore changed",
    record: { ...record, current: { ...record.current, renewAt } },
  };
}

/** The next change to a certificate whose issuer is already up to date in `stored`. */
export function nextStep(spec: CertificateSpec, stored: Stored, pass: MintPass): MintStep | undefined {
  const record = storedCertificate(stored, spec.name);
  const authority = storedCertificate(stored, spec.issuer);
  const order: Order = { spec, subject: subjectOf(spec), authority, now: pass.now };
  if (record === undefined) return issue("it does not exist yet", order);
  const wasRoot = record.current.subject.isCA && record.current.issuer === undefined;
  const staysRoot = wasRoot && spec.isCA && authority === undefined;
  const step = staysRoot ? rootStep(record, order, pass) : directStep(record, order);
  return step ?? reschedule(record, spec);
}

/** The old root comes first in both phases, so that the second changes no `ca.crt`. */
function rootsOf(current: Credential, rotation: Rotation | undefined): string[] {
  if (rotation?.phase === "trusting") return [current.certificate, rotation.next.certificate];
  if (rotation?.phase === "reissuing") return [rotation.previous, current.certificate];
  return [current.certificate];
}

function rootRecord(name: string, current: Credential, rotation?: Rotation): CertificateRecord {
  return {
    type: "certificate",
    name,
    current,
    trust: rootsOf(current, rotation),
    ...(rotation && { rotation }),
  };
}

/**
 * Reuses the key and the common name. Readers identify a root by those, so they change only in a rotation, which trusts
 * both roots for a time.
 */
function renew(
  credential: Credential,
  wanted: Order,
  place: (renewed: Credential) => CertificateRecord,
): MintStep | undefined {
  const subject = { ...wanted.subject, commonName: credential.subject.commonName };
  const order = { ...wanted, subject, key: credential.key };
  const because = whyReissue(credential, order);
  return because === undefined ? undefined : { because, order, place };
}

function beginOverlap({ name, current, rotation }: CertificateRecord, wanted: Order): MintStep | undefined {
  const isRekey = rotation?.phase === "requested";
  if (!isRekey && current.subject.commonName === wanted.subject.commonName) return undefined;
  const overlap: Overlap = {
    purpose: isRekey ? "rekey" : "rename",
    startedAt: wanted.now,
    old: { renewAt: current.renewAt, notAfter: current.notAfter },
  };
  return {
    because: `${isRekey ? "a rotation was requested" : "its common name changed"} (phase 1 of 3: trust the old CA and the new)`,
    order: isRekey ? wanted : { ...wanted, key: current.key },
    place: (next) => rootRecord(name, current, { phase: "trusting", next, overlap }),
  };
}

function overlapStep(record: CertificateRecord, wanted: Order, pass: MintPass): MintStep | undefined {
  const { name, current, rotation } = record;
  if (rotation === undefined || rotation.phase === "requested") return beginOverlap(record, wanted);
  const { overlap } = rotation;
  if (rotation.phase === "reissuing") {
    if (!pass.mayAdvance.has(record)) return undefined;
    return {
      because: "its rotation goes on (phase 3 of 3: stop trusting the old CA)",
      record: rootRecord(
        name,
        current,
        overlap.purpose === "rename-then-rekey" ? { phase: "requested" } : undefined,
      ),
    };
  }
  // After a long wait the new root may itself be near expiry. Readers must get the renewed one before it signs
  // anything.
  const refresh = renew(rotation.next, wanted, (next) => rootRecord(name, current, { ...rotation, next }));
  if (refresh !== undefined || !pass.mayAdvance.has(record)) return refresh;
  return {
    because: "its rotation goes on (phase 2 of 3: sign with the new CA)",
    record: rootRecord(name, rotation.next, { phase: "reissuing", previous: current.certificate, overlap }),
  };
}

/** The next change to a root CA. It can be renewed in every phase, so a stalled rotation never lets a leaf expire. */
function rootStep(record: CertificateRecord, wanted: Order, pass: MintPass): MintStep | undefined {
  return (
    overlapStep(record, wanted, pass) ??
    renew(record.current, wanted, (current) => rootRecord(record.name, current, record.rotation))
  );
}
