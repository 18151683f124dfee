import { createHash, randomBytes } from "node:crypto";
import { mintDue, requestRotation, valuesOfRecord } from "../../src/secrets/index.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const START = Date.UTC(2030, 0, 1);

export const certificate = (name, fields = {}) => ({
  type: "certificate",
  name,
  module: "tls",
  isCA: false,
  dnsNames: [],
  ipAddresses: [],
  durationMs: 90 * DAY,
  ...fields,
});
export const ca = (name, fields = {}) => certificate(name, { isCA: true, durationMs: 3650 * DAY, ...fields });
export const leaf = (name, issuer, fields = {}) =>
  certificate(name, { issuer, dnsNames: ["db.mesh"], ...fields });
export const secret = (name, generate) => ({ type: "secret", name, module: "app", generate });

export const at = (now, delivered = () => true) => ({ now, delivered });

/** Signs nothing, and is quick. `longestLife` makes it an issuer that grants less than is asked. */
export function fakeIssuer(longestLife = Infinity) {
  return {
    async makeKey(algorithm) {
      const id = randomBytes(8).toString("hex");
      return { algorithm, id, pem: `private ${id}\n` };
    },
    async sign({ subject, key, signer, serial, notBefore, notAfter }) {
      const granted = Math.min(notAfter, notBefore + longestLife);
      const holder = `${subject.commonName}/${key.id}`;
      const signedBy = `${signer.commonName}/${signer.key.id}`;
      const certificate = `${JSON.stringify({ holder, signedBy, serial, notAfter: granted })}\n`;
      return { certificate, notAfter: granted };
    },
  };
}

const fakeCertificates = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

/** Path validation for the fake issuer's certificates, without the dates. */
export function fakeTrusts(caCrt, tlsCrt) {
  const chain = fakeCertificates(tlsCrt);
  const isLinked = chain.slice(1).every((above, index) => chain[index].signedBy === above.holder);
  return isLinked && fakeCertificates(caCrt).some((root) => root.holder === chain.at(-1).signedBy);
}

export function seededBytes(seed) {
  let calls = 0;
  return (count) => createHash("shake256", { outputLength: count }).update(`${seed} ${calls++}`).digest();
}

/** A store that, like the real one, keeps only what was saved, as JSON. */
export class Vault {
  stored = new Map();

  constructor(specs, issuer) {
    this.specs = specs;
    this.issuer = issuer;
  }

  /** Returns the names that were saved. With `savesAllowed`, dies instead of making the save after that many. */
  async mint(moment, savesAllowed = Infinity) {
    const saved = [];
    const save = async (record) => {
      if (saved.length >= savesAllowed) throw new Error("killed");
      this.stored = new Map(this.stored).set(record.name, JSON.parse(JSON.stringify(record)));
      saved.push(record.name);
    };
    await mintDue(this.specs, this.stored, moment, { randomBytes, save, issuer: this.issuer });
    return saved;
  }

  copy() {
    return Object.assign(new Vault(this.specs, this.issuer), { stored: new Map(this.stored) });
  }

  declare(name, fields) {
    this.specs = this.specs.map((spec) => (spec.name === name ? { ...spec, ...fields } : spec));
  }

  rotate(name, keys) {
    this.stored = new Map(this.stored).set(name, requestRotation(this.stored.get(name), keys));
  }

  values = (name) => valuesOfRecord(this.stored.get(name));
  current = (name) => this.stored.get(name).current;
  phase = (name) => this.stored.get(name).rotation?.phase;
}

export async function minted(specs, now, issuer) {
  const vault = new Vault(specs, issuer);
  await vault.mint(at(now));
  return vault;
}

export const faked = (specs) => minted(specs, START, fakeIssuer());
