import type { KeyAlgorithm, PrivateKey, Subject } from "../model/generated.ts";

export interface SigningRequest {
  subject: Subject;
  key: PrivateKey;
  /** For a certificate that signs itself, its own name and key. */
  signer: { commonName: string; key: PrivateKey };
  /** A positive number, in hexadecimal. */
  serial: string;
  notBefore: number;
  notAfter: number;
}

export interface Signed {
  /** PEM, ending in a newline. */
  certificate: string;
  /** As granted, which may be earlier than was asked. */
  notAfter: number;
}

export interface Issuer {
  makeKey(algorithm: KeyAlgorithm): Promise<PrivateKey>;
  sign(request: SigningRequest): Promise<Signed>;
}
