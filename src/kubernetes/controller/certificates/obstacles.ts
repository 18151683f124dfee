// What keeps each Certificate of a namespace from being issued or renewed.
import { describeProblem, type Problem } from "#config/documents/problems.ts";
import { checkCertificate } from "#config/documents/read-certificate.ts";
import { ancestorsOf, familyOf, type Family } from "#secrets/family.ts";
import { blockedWork, type BlockedSecret, type Stored } from "#secrets/index.ts";
import { subjectOf } from "#secrets/order.ts";
import type { CertificateRecord, CertificateSpec } from "#model/generated.ts";
import type { Certificate } from "./resource.ts";
import type { TlsSecret } from "./tls-secret.ts";

export interface NotReady {
  reason: string;
  message: string;
}

export interface Issuable {
  /** Those that can be worked on, each after its issuer. */
  specs: CertificateSpec[];
  family: Family;
  stored: Stored;
  /** By name. One that is also in `specs` is still renewed. */
  obstacles: Map<string, NotReady>;
}

export function findIssuable(certificates: Certificate[], secrets: ReadonlyMap<string, TlsSecret>): Issuable {
  const stored = new Map(
    [...secrets].flatMap(([name, { record }]) => (record ? [[name, record] as const] : [])),
  );
  const obstacles = new Map<string, NotReady>();
  const declared = certificates.flatMap(({ metadata: { name }, spec }) => {
    const checked = checkCertificate(name, spec);
    const obstacle = checked.problems ? invalid(checked.problems) : occupied(name, secrets.get(name));
    if (obstacle) obstacles.set(name, obstacle);
    return checked.problems ? asIssued(stored.get(name)) : [checked.value];
  });
  const family = familyOf(declared);
  const blocked = blockedWork(declared, stored);
  const depthOf = (spec: CertificateSpec): number => ancestorsOf(spec, family).length;
  const ordered = declared.toSorted((a, b) => depthOf(a) - depthOf(b));
  for (const spec of ordered.filter(({ name }) => !obstacles.has(name))) {
    const cause = blocked.find(({ module }) => module === spec.name)?.reason;
    const obstacle =
      cause === "IssuerCycle"
        ? explain(cause, spec)
        : (behindIssuer(spec, obstacles) ?? (cause && explain(cause, spec)));
    if (obstacle) obstacles.set(spec.name, obstacle);
  }
  const specs = ordered
    .filter(({ name }) => !obstacles.has(name))
    .map((spec) => keepingRootName(spec, stored.get(spec.name), obstacles));
  return { specs, family: familyOf(specs), stored, obstacles };
}

/** A leaf with an invalid spec still counts as issued, so that its CA is known to have leaves. */
function asIssued(record: CertificateRecord | undefined): CertificateSpec[] {
  if (record === undefined) return [];
  const { subject, issuer, durationMs } = record.current;
  const { name } = record;
  return [{ type: "certificate", name, module: name, ...subject, issuer: issuer?.name, durationMs }];
}

function invalid(problems: Problem[]): NotReady {
  const sentences = problems.map((problem) =>
    `${describeProblem(problem, ["spec"], false)}. ${problem.hint ?? ""}`.trim(),
  );
  return { reason: "InvalidSpec", message: sentences.slice(0, 5).join(" ") };
}

function occupied(name: string, secret: TlsSecret | undefined): NotReady | undefined {
  if (secret?.state === "foreign")
    return {
      reason: "Held",
      message: `Lightfoot did not make the Secret ${name}, and leaves it alone. Delete it to have one issued, or give the Certificate another name.`,
    };
  if (secret?.state === "edited")
    return {
      reason: "Drifted",
      message: `Someone changed the Secret ${name}, so it is left alone and not renewed. Put it back as it was, or delete it to have one issued.`,
    };
  return undefined;
}

export function behindIssuer(
  { issuer }: CertificateSpec,
  obstacles: ReadonlyMap<string, NotReady>,
): NotReady | undefined {
  const above = issuer === undefined ? undefined : obstacles.get(issuer);
  return (
    above && { reason: "IssuerNotReady", message: `Its issuer ${issuer} is not ready (${above.reason}).` }
  );
}

function explain(reason: BlockedSecret["reason"], { name, issuer }: CertificateSpec): NotReady {
  if (reason === "MissingCA")
    return {
      reason,
      message: `The Secret ${name} is gone, but certificates that it issued remain, and their peers would not trust a new CA. Restore it from a backup. To start again instead, make a CA of another name and set issuer to that.`,
    };
  if (reason === "IssuerCycle")
    return {
      reason,
      message: "Its issuers lead round in a circle. Remove issuer from the one that is to be the root.",
    };
  return {
    reason,
    message: `This namespace has no Certificate ${issuer} with isCA: true. An issuer is found only in the Certificate's own namespace.`,
  };
}

/** Renaming a root needs a period in which all peers trust both names, and nothing here can tell when they do. */
function keepingRootName(
  spec: CertificateSpec,
  record: CertificateRecord | undefined,
  obstacles: Map<string, NotReady>,
): CertificateSpec {
  const isRoot = spec.isCA && spec.issuer === undefined;
  if (!isRoot || !record?.current.subject.isCA || record.current.issuer) return spec;
  const { commonName } = record.current.subject;
  if (commonName !== subjectOf(spec).commonName) {
    const message = `Peers know this root as ${JSON.stringify(commonName)}, so it keeps that commonName. For another, make a new CA.`;
    obstacles.set(spec.name, { reason: "RootRenamed", message });
  }
  return { ...spec, commonName };
}
