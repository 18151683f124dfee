import { domainToASCII } from "node:url";
import * as z from "zod";
import {
  type CertificateSpec,
  DEFAULT_CA_DURATION_MS,
  DEFAULT_LEAF_DURATION_MS,
  KEY_ALGORITHMS,
  type KeyAlgorithm,
  MAX_COMMON_NAME_LENGTH,
  MAX_DURATION_MS,
  MIN_DURATION_MS,
} from "#model/generated.ts";
import { converted, duration, entry, flag, name, Refusal } from "./fields.ts";
import type { Kind } from "./kind.ts";
import { generatedThing } from "./secrets.ts";

interface CertificateEntry {
  name: string;
  isCA?: boolean;
  issuer?: string;
  commonName?: string;
  dnsNames?: string[];
  ipAddresses?: string[];
  duration?: number;
  renewBefore?: number;
  keyAlgorithm?: KeyAlgorithm;
}

function isAddress(text: string): boolean {
  return z.regexes.ipv4.test(text) || (/^[\da-f:.]+$/i.test(text) && URL.canParse(`http://[${text}]`));
}

function parseDnsName(written: string): string | Refusal {
  if (isAddress(written)) return new Refusal("is an IP address", "Move it to ipAddresses.");
  const wildcard = written.startsWith("*.") ? "*." : "";
  const host = /[\s/\\?#%]/.test(written)
    ? ""
    : domainToASCII(written.slice(wildcard.length).replace(/\.$/, ""));
  const isLabel = (label: string): boolean => /^(?!-)[\w-]{1,63}(?<!-)$/.test(label);
  if (host.length + wildcard.length <= 253 && host.split(".").every(isLabel)) return wildcard + host;
  return new Refusal("must be a host name", 'Write it like db.mesh or "*.db.mesh", with no scheme or port.');
}

function parseAddress(address: string): string | Refusal {
  return isAddress(address)
    ? address
    : new Refusal("must be an IPv4 or IPv6 address", "Names go in dnsNames.");
}

function parseLife(ms: number): number | Refusal {
  if (ms >= MIN_DURATION_MS && ms <= MAX_DURATION_MS) return ms;
  return new Refusal(`must be from ${MIN_DURATION_MS / 1000} seconds to 100 years`);
}

function lifeOf(certificate: CertificateEntry): number {
  return certificate.duration ?? (certificate.isCA ? DEFAULT_CA_DURATION_MS : DEFAULT_LEAF_DURATION_MS);
}

export const certificates: Kind<CertificateEntry> = {
  description: "Certificate authorities and certificates that Lightfoot issues and renews.",
  identity: "name",
  schema: () =>
    entry({
      name: name().describe("Templates read it as a secret with the keys `tls.crt`, `tls.key` and `ca.crt`."),
      isCA: flag()
        .optional()
        .describe(
          "It can issue other certificates. A CA with an `issuer` is an intermediate, and one without is a root.",
        ),
      issuer: name().optional().describe("The name of the CA that signs it. Without one, it signs itself."),
      commonName: z
        .string()
        .min(1)
        .max(MAX_COMMON_NAME_LENGTH)
        .optional()
        .describe(
          "Up to 64 characters. The default is its name. Clients match hosts by `dnsNames` and `ipAddresses` instead.",
        ),
      dnsNames: z
        .array(converted(z.string(), parseDnsName))
        .optional()
        .describe("The host names that it is for. The first label may be `*`."),
      ipAddresses: z
        .array(converted(z.string(), parseAddress))
        .optional()
        .describe("The IPv4 or IPv6 addresses that it is for."),
      duration: converted(duration(), parseLife)
        .optional()
        .describe(
          "Its life, from 3 seconds to 100 years, and never past its issuer's. The default is `90d`, or `3650d` for a CA.",
        ),
      renewBefore: duration()
        .optional()
        .describe("How long before its end it is renewed. The default is a third of its life."),
      keyAlgorithm: z
        .enum(KEY_ALGORITHMS)
        .optional()
        .describe(
          "The default is `ecdsa-p256`. A change draws a warning until the next rotation applies it.",
        ),
    }),
  check(certificate, refuse) {
    if (certificate.issuer === certificate.name)
      refuse(["issuer"], "is the certificate itself", "Leave issuer out, and it signs itself.");
    if ((certificate.renewBefore ?? 0) >= lifeOf(certificate))
      refuse(["renewBefore"], "must be shorter than duration");
    if (certificate.commonName === undefined && certificate.name.length > MAX_COMMON_NAME_LENGTH)
      refuse(
        ["commonName"],
        `is required, since the name is longer than ${MAX_COMMON_NAME_LENGTH} characters`,
      );
  },
  provides: generatedThing,
  generates(certificate, module): CertificateSpec {
    const { issuer, commonName, renewBefore, keyAlgorithm } = certificate;
    return {
      type: "certificate",
      name: certificate.name,
      module,
      isCA: certificate.isCA ?? false,
      dnsNames: certificate.dnsNames ?? [],
      ipAddresses: certificate.ipAddresses ?? [],
      durationMs: lifeOf(certificate),
      ...(issuer && { issuer }),
      ...(commonName && { commonName }),
      ...(renewBefore && { renewBeforeMs: renewBefore }),
      ...(keyAlgorithm && { keyAlgorithm }),
    };
  },
  lower({ issuer }, lowering) {
    if (issuer) lowering.uses(generatedThing(issuer));
  },
};
