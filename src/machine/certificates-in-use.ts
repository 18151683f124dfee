// A certificate is renewed in the store even while its module waits. Until that module is applied, its files hold the old one.
import { X509Certificate } from "node:crypto";
import { timestampOf } from "#model/condition.ts";
import { bytesOf } from "#model/node.ts";
import type { Outcome } from "#model/outcome.ts";
import type { CertificateInUse } from "#model/serving.ts";
import type { Step } from "#model/step.ts";
import { describeGenerated, type GeneratedDescription, type Stored } from "#secrets/index.ts";

const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** By the stored certificate's name: of the files that are yet to get it, the one whose certificate expires first. */
export function certificatesInUse(
  { steps, redactor }: Outcome,
  stored: Stored,
): Map<string, CertificateInUse> {
  const inUse = new Map<string, CertificateInUse>();
  const names = new Map(
    [...stored.values()].flatMap((record) =>
      record.type === "certificate"
        ? certificatesIn(record.current.certificate).map(
            (each) => [each.fingerprint256, record.name] as const,
          )
        : [],
    ),
  );
  for (const step of names.size > 0 ? steps.filter(({ done }) => !done) : []) {
    const around = certificatesAround(step);
    if (around === undefined) continue;
    const { path, before, after } = around;
    const going = without(before, after);
    for (const coming of without(after, before)) {
      const name = names.get(coming.fingerprint256);
      const old = going.find(({ subject }) => subject === coming.subject) ?? going[0];
      if (name === undefined || old === undefined) continue;
      const expiresAt = timestampOf(Date.parse(old.validTo));
      const known = inUse.get(name);
      if (!known || expiresAt < known.expiresAt)
        inUse.set(name, { module: step.module, path: redactor.sentence(path), expiresAt });
    }
  }
  return inUse;
}

/** As `describeGenerated` has them, with what is in use where that is another certificate. */
export function describedInUse(stored: Stored, outcome: Outcome | undefined): GeneratedDescription[] {
  const inUse = outcome && certificatesInUse(outcome, stored);
  return [...stored.values()]
    .map(describeGenerated)
    .map((each) => (inUse?.has(each.name) ? { ...each, inUse: inUse.get(each.name) } : each));
}

function certificatesAround({
  operation,
}: Step): { path: string; before: X509Certificate[]; after: X509Certificate[] } | undefined {
  if (operation?.type !== "path" && operation?.type !== "part") return undefined;
  const [before, after] =
    operation.type === "path"
      ? [bytesOf(operation.before), bytesOf(operation.after)]
      : [operation.before, operation.after];
  return { path: operation.path, before: certificatesIn(before), after: certificatesIn(after) };
}

function certificatesIn(text: unknown): X509Certificate[] {
  return (typeof text === "string" ? (text.match(PEM) ?? []) : []).flatMap((pem) => {
    try {
      // In YAML, its lines are indented.
      return new X509Certificate(pem.replaceAll(/^[ \t]+/gm, ""));
    } catch {
      // Someone's edit may have damaged it.
      return [];
    }
  });
}

function without(some: readonly X509Certificate[], others: readonly X509Certificate[]): X509Certificate[] {
  return some.filter((each) => !others.some(({ fingerprint256 }) => fingerprint256 === each.fingerprint256));
}
