// @peculiar/x509 needs this loaded first.
import "reflect-metadata";
import * as x509 from "@peculiar/x509";
import type { KeyObject } from "node:crypto";
import { createHash, createPrivateKey, createPublicKey, generateKeyPair, webcrypto } from "node:crypto";
import { promisify } from "node:util";
import type { KeyAlgorithm, PrivateKey } from "#model/generated.ts";
import type { Issuer, Signed, SigningRequest } from "./order.ts";

const RSA_BITS = { "rsa-2048": 2048, "rsa-3072": 3072, "rsa-4096": 4096 };
const ECDSA = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const RSA = { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" };

/** 160 bits, the usual size of a key identifier. */
const KEY_ID_DIGITS = 40;

const publicBytes = (key: KeyObject | string): Buffer =>
  createPublicKey(key).export({ type: "spki", format: "der" });

/** Given as a plain string, a name's quotes, backslashes and leading `#` would be read as syntax. */
const nameOf = (commonName: string): x509.Name => new x509.Name([{ CN: [{ utf8String: commonName }] }]);

async function makeKey(algorithm: KeyAlgorithm): Promise<PrivateKey> {
  const generate = promisify(generateKeyPair);
  const { privateKey } = await (algorithm === "ecdsa-p256"
    ? generate("ec", { namedCurve: ECDSA.namedCurve })
    : generate("rsa", { modulusLength: RSA_BITS[algorithm] }));
  return {
    algorithm,
    id: createHash("sha256").update(publicBytes(privateKey)).digest("hex").slice(0, KEY_ID_DIGITS),
    pem: privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}

function usagesOf({ subject, key }: SigningRequest): x509.Extension[] {
  const { digitalSignature, keyEncipherment, keyCertSign, cRLSign } = x509.KeyUsageFlags;
  if (subject.isCA) return [new x509.KeyUsagesExtension(digitalSignature | keyCertSign | cRLSign, true)];
  return [
    new x509.KeyUsagesExtension(digitalSignature | (key.algorithm in RSA_BITS ? keyEncipherment : 0), true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
  ];
}

function extensionsOf(request: SigningRequest): x509.Extension[] {
  const { subject, key, signer } = request;
  const names: x509.JsonGeneralName[] = [
    ...subject.dnsNames.map((value) => ({ type: "dns" as const, value })),
    ...subject.ipAddresses.map((value) => ({ type: "ip" as const, value })),
  ];
  return [
    new x509.BasicConstraintsExtension(subject.isCA, undefined, true),
    ...usagesOf(request),
    // During a rotation two roots have one name, and only these tell a verifier which of them signed.
    new x509.SubjectKeyIdentifierExtension(key.id),
    new x509.AuthorityKeyIdentifierExtension(signer.key.id),
    ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
  ];
}

async function sign(request: SigningRequest): Promise<Signed> {
  const { signer } = request;
  const algorithm = signer.key.algorithm in RSA_BITS ? RSA : ECDSA;
  const signerBytes = createPrivateKey(signer.key.pem).export({ type: "pkcs8", format: "der" });
  const issued = await x509.X509CertificateGenerator.create(
    {
      serialNumber: request.serial,
      subject: nameOf(request.subject.commonName),
      issuer: nameOf(signer.commonName),
      notBefore: new Date(request.notBefore),
      notAfter: new Date(request.notAfter),
      publicKey: new Uint8Array(publicBytes(request.key.pem)),
      signingKey: await webcrypto.subtle.importKey("pkcs8", signerBytes, algorithm, false, ["sign"]),
      signingAlgorithm: algorithm,
      extensions: extensionsOf(request),
    },
    webcrypto,
  );
  return { certificate: `${issued.toString("pem").trimEnd()}\n`, notAfter: issued.notAfter.getTime() };
}

export const x509Issuer: Issuer = { makeKey, sign };
