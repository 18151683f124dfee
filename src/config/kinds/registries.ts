import * as z from "zod";
import { bytesOfText } from "#model/bytes.ts";
import type { Claim, Origin } from "#model/claim.ts";
import { canonicalRegistry, DOCKER_LOGINS, loginKeyOf } from "#model/container.ts";
import { parseRegistryHost } from "./container/names.ts";
import { converted, entry, flag, Refusal, word } from "./fields.ts";
import type { Kind } from "./kind.ts";

interface RegistryEntry {
  host: string;
  insecure?: boolean;
  ca?: string;
  username?: string;
  password?: string;
}

/** Normalises indentation and line endings, since Docker silently skips a certificate that it cannot parse. */
function parseCa(written: string): string | Refusal {
  if (written.includes("PRIVATE KEY-----")) {
    return new Refusal("holds a private key", "Give only the authority's certificate.");
  }
  const lines = written.trim().split("\n");
  const pem = `${lines.map((line) => line.trim()).join("\n")}\n`;
  if (/^-----BEGIN CERTIFICATE-----\n[A-Za-z0-9+/=\n]+\n-----END CERTIFICATE-----$/m.test(pem)) return pem;
  const hint =
    "Give the text itself, not a path, from -----BEGIN CERTIFICATE----- on. Write ca: | to keep its lines.";
  return new Refusal("must be a certificate in PEM form", hint);
}

function parseUsername(username: string): string | Refusal {
  return /^[^:\p{Cc}]+$/u.test(username) ? username : new Refusal("must be one line of text, with no ':'");
}

function parsePassword(password: string): string | Refusal {
  // As `docker login --password-stdin` does, since a password from a file usually ends in a line break.
  return password.replace(/\r?\n$/, "") || new Refusal("must not be empty");
}

function insecureClaim(origin: Origin, host: string): Claim {
  const part = { type: "item" as const, path: ["insecure-registries"], item: host };
  return { primitive: "part", origin, path: "/etc/docker/daemon.json", format: "json", part, value: true };
}

function caClaim(origin: Origin, host: string, pem: string): Claim {
  const path = `/etc/docker/certs.d/${host}/ca.crt`;
  return { primitive: "path", origin, path, desired: { type: "file", bytes: bytesOfText(pem) } };
}

function loginClaim(origin: Origin, host: string, login: string): Claim {
  return {
    primitive: "part",
    // A login is sensitive even if its password was written in the document.
    origin: { ...origin, sensitive: true },
    path: DOCKER_LOGINS,
    format: "json",
    part: { type: "key", path: ["auths", loginKeyOf(host), "auth"] },
    value: Buffer.from(login).toString("base64"),
    permissions: { mode: 0o600 },
  };
}

export const registries: Kind<RegistryEntry> = {
  description: "Container registries to trust or log in to.",
  identity: "host",
  schema: () =>
    entry({
      host: converted(z.string(), parseRegistryHost).describe(
        "`HOST` or `HOST:PORT`, as an image's name begins.",
      ),
      insecure: flag().optional().describe("Allow plain HTTP, and TLS that cannot be verified."),
      ca: converted(z.string(), parseCa).optional().describe("The certificate to trust for it, as PEM text."),
      username: converted(word(), parseUsername).optional().describe("Who to log in as."),
      password: converted(word(), parsePassword).optional().describe("Their password or token."),
    }),
  check({ insecure, ca, username, password }, refuse) {
    if (username !== undefined && password === undefined) refuse(["username"], "needs a password beside it");
    if (password !== undefined && username === undefined) refuse(["password"], "needs a username beside it");
    if ([insecure, ca, username, password].every((field) => field === undefined)) {
      refuse(
        [],
        "declares nothing",
        "Give insecure, ca, or username and password. A public registry needs no entry.",
      );
    }
  },
  provides: (host) => `registry ${canonicalRegistry(host)}`,
  lower({ host, insecure, ca, username, password }, lowering) {
    const { origin } = lowering;
    if (insecure) lowering.claim(insecureClaim(origin, host));
    if (ca !== undefined) lowering.claim(caClaim(origin, host, ca));
    if (username !== undefined) lowering.claim(loginClaim(origin, host, `${username}:${password}`));
  },
};
