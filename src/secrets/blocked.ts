import { distinctBy } from "#model/distinct.ts";
import type { CertificateSpec, GeneratedSpec } from "#model/generated.ts";
import { listed } from "#model/wording.ts";
import { ancestorsOf, descendantsOf, familyOf, issuerOf, type Family } from "./family.ts";
import { storedCertificate, type Stored } from "./stored.ts";

export interface BlockedSecret {
  module: string;
  reason: "MissingCA" | "MissingSecret" | "UnknownIssuer" | "IssuerCycle" | "SecretTypeChanged";
  message: string;
}

type BlockReason = Omit<BlockedSecret, "module">;

function typeChanged(spec: GeneratedSpec, stored: Stored): BlockReason | undefined {
  const record = stored.get(spec.name);
  if (record === undefined || record.type === spec.type) return undefined;
  return {
    reason: "SecretTypeChanged",
    message:
      `${spec.name} is declared as a ${spec.type}, but a ${record.type} of that name is stored. Give it another name, ` +
      `or apply the module without it and run \`lightfoot secret delete ${spec.name}\`.`,
  };
}

function badIssuer(spec: CertificateSpec, family: Family): BlockReason | undefined {
  if (spec.issuer !== undefined && issuerOf(spec, family) === undefined) {
    return {
      reason: "UnknownIssuer",
      message: `The issuer of ${spec.name} is ${spec.issuer}, but no module declares a certificate of that name with isCA: true. Declare it, or name another issuer.`,
    };
  }
  if (!ancestorsOf(spec, family).includes(spec)) return undefined;
  return {
    reason: "IssuerCycle",
    message: `The issuers of ${spec.name} lead back to it. Remove issuer from the one that is to be the root.`,
  };
}

function lostAuthority(spec: CertificateSpec, family: Family, stored: Stored): BlockReason | undefined {
  if (!spec.isCA || stored.has(spec.name)) return undefined;
  const orphans = descendantsOf(spec.name, family)
    .map(({ name }) => name)
    .filter((name) => storedCertificate(stored, name)?.current.issuer?.name === spec.name);
  if (orphans.length === 0) return undefined;
  return {
    reason: "MissingCA",
    message:
      `The CA ${spec.name} is missing from the store, but it issued ${listed(orphans)}, whose peers would not trust a new one. ` +
      "Restore it from a backup. To start again with a new CA instead, give the CA another name and set issuer to that name.",
  };
}

function lostValue({ name, lost }: GeneratedSpec, stored: Stored): BlockReason | undefined {
  if (!lost || stored.has(name)) return undefined;
  return {
    reason: "MissingSecret",
    message:
      `${name} is missing from the store, but this machine may be using it. Restore it from a backup. ` +
      `To replace it with a new one instead, run \`lightfoot secret rotate ${name}\`.`,
  };
}

/** A certificate is blocked by whatever blocks any CA above it. */
function obstacleTo(spec: GeneratedSpec, family: Family, stored: Stored): BlockReason | undefined {
  if (spec.type === "secret") return typeChanged(spec, stored) ?? lostValue(spec, stored);
  return [spec, ...ancestorsOf(spec, family)]
    .map(
      (link) =>
        typeChanged(link, stored) ??
        badIssuer(link, family) ??
        lostAuthority(link, family, stored) ??
        lostValue(link, stored),
    )
    .find((obstacle) => obstacle !== undefined);
}

/** The modules whose secrets cannot be made or renewed until a person acts, once for each cause. */
export function blockedWork(specs: GeneratedSpec[], stored: Stored): BlockedSecret[] {
  const family = familyOf(specs);
  const blocked = specs.flatMap((spec) => {
    const obstacle = obstacleTo(spec, family, stored);
    return obstacle === undefined ? [] : [{ module: spec.module, ...obstacle }];
  });
  return distinctBy(blocked, ({ module, message }) => `${module} ${message}`);
}

/** What is not blocked, with every issuer before what it issues. */
export function workableSpecs(specs: GeneratedSpec[], stored: Stored): GeneratedSpec[] {
  const family = familyOf(specs);
  return specs
    .filter((spec) => obstacleTo(spec, family, stored) === undefined)
    .toSorted((a, b) => ancestorsOf(a, family).length - ancestorsOf(b, family).length);
}
