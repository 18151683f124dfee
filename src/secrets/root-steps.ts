import type { CertificateRecord, Credential, Overlap, Rotation } from "../model/generated.ts";
import type { Order, Step } from "./order.ts";
import { whyReissue } from "./reissue.ts";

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

/** Keeps the key and the common name: readers know a root by those, so only an overlap changes them. */
function renew(
  credential: Credential,
  wanted: Order,
  place: (renewed: Credential) => CertificateRecord,
): Step | undefined {
  const subject = { ...wanted.subject, commonName: credential.subject.commonName };
  const order = { ...wanted, subject, key: credential.key };
  const because = whyReissue(credential, order);
  return because === undefined ? undefined : { because, order, place };
}

function beginOverlap({ name, current, rotation }: CertificateRecord, wanted: Order): Step | undefined {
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

function overlapStep(record: CertificateRecord, wanted: Order, mayAdvance: boolean): Step | undefined {
  const { name, current, rotation } = record;
  if (rotation === undefined || rotation.phase === "requested") return beginOverlap(record, wanted);
  const { overlap } = rotation;
  if (rotation.phase === "reissuing") {
    if (!mayAdvance) return undefined;
    return {
      because: "its rotation goes on (phase 3 of 3: stop trusting the old CA)",
      record: rootRecord(
        name,
        current,
        overlap.purpose === "rename-then-rekey" ? { phase: "requested" } : undefined,
      ),
    };
  }
  // After a long wait the new root may itself be near its end, and readers need a good copy before it signs.
  const refresh = renew(rotation.next, wanted, (next) => rootRecord(name, current, { ...rotation, next }));
  if (refresh !== undefined || !mayAdvance) return refresh;
  return {
    because: "its rotation goes on (phase 2 of 3: sign with the new CA)",
    record: rootRecord(name, rotation.next, { phase: "reissuing", previous: current.certificate, overlap }),
  };
}

/** The next change to a root CA. It is renewed in every phase, so a rotation that waits starves no leaf. */
export function rootStep(record: CertificateRecord, wanted: Order, mayAdvance: boolean): Step | undefined {
  return (
    overlapStep(record, wanted, mayAdvance) ??
    renew(record.current, wanted, (current) => rootRecord(record.name, current, record.rotation))
  );
}
