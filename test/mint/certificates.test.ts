import { createPrivateKey, X509Certificate } from "node:crypto";
import { describe, expect, test } from "vitest";
import { KEY_ALGORITHMS, MAX_DURATION_MS } from "../../src/model/generated.ts";
import { handshake, verify } from "./peers.ts";
import { at, ca, certificate, DAY, leaf, minted, MINUTE } from "./support.ts";

const parsed = (vault, name) => new X509Certificate(vault.values(name)["tls.crt"]);
const atTime = (time) => ["-attime", String(Math.floor(time / 1000))];

function expectServerAndClient(values) {
  expect(verify(values, ["-purpose", "sslserver"])).toBe("OK");
  expect(verify(values, ["-purpose", "sslclient"])).toBe("OK");
}

describe("real certificates", () => {
  const details = {
    "ecdsa-p256": { namedCurve: "prime256v1" },
    "rsa-2048": { modulusLength: 2048 },
    "rsa-3072": { modulusLength: 3072 },
    "rsa-4096": { modulusLength: 4096 },
  };

  test.each(KEY_ALGORITHMS)("a %s key signs, is signed and serves TLS", async (keyAlgorithm) => {
    const vault = await minted([ca("root"), leaf("ssl", "root", { keyAlgorithm })], Date.now());
    const values = vault.values("ssl");
    expect(createPrivateKey(values["tls.key"]).asymmetricKeyDetails).toMatchObject(details[keyAlgorithm]);
    expectServerAndClient(values);
    expect(await handshake(values, values)).toBe("OK");

    // Large keys are slow to make, so the same one serves as a CA's.
    vault.declare("ssl", { isCA: true });
    vault.specs.push(leaf("under", "ssl"));
    await vault.mint(at(Date.now()));
    expectServerAndClient(vault.values("under"));
  });

  test("a certificate is refused under another CA of the same name", async () => {
    const specs = [ca("root"), leaf("ssl", "root")];
    const [ours, theirs] = [await minted(specs, Date.now()), await minted(specs, Date.now())];
    expect(verify(ours.values("ssl"), [], theirs.values("root")["ca.crt"])).toMatch(
      /unable to get local issuer/,
    );
    expect(await handshake(ours.values("ssl"), theirs.values("ssl"))).toMatch(/^client: /);
  });

  test("wildcards and addresses match what they name and nothing else", async () => {
    const names = {
      dnsNames: ["*.Apps.mesh"],
      ipAddresses: ["127.0.0.1", "FD00:0::1", "::ffff:10.9.0.1", "::"],
    };
    const values = (await minted([ca("root"), leaf("ssl", "root", names)], Date.now())).values("ssl");
    expect(await handshake(values, values, "web.apps.mesh")).toBe("OK");
    expect(await handshake(values, values, null)).toBe("OK");
    expect(await handshake(values, values, "a.web.apps.mesh")).toBe("client: ERR_TLS_CERT_ALTNAME_INVALID");
    for (const address of names.ipAddresses) expect(verify(values, ["-verify_ip", address])).toBe("OK");
    expect(verify(values, ["-verify_ip", "fd00::2"])).toMatch(/IP address mismatch/);
  });

  test("intermediates travel in tls.crt, and only the root is in ca.crt", async () => {
    const specs = [
      leaf("ssl", "lower"),
      ca("lower", { issuer: "upper" }),
      ca("upper", { issuer: "root" }),
      ca("root"),
    ];
    const vault = await minted(specs, Date.now());
    const values = vault.values("ssl");
    expect(values["ca.crt"]).toBe(vault.values("root")["tls.crt"]);
    expect(values["tls.crt"].match(/BEGIN CERTIFICATE/g)).toHaveLength(3);
    expectServerAndClient(values);
    expect(await handshake(values, values)).toBe("OK");
  });

  test("a certificate with no issuer is its own root", async () => {
    const values = (await minted([certificate("ssl", { dnsNames: ["db.mesh"] })], Date.now())).values("ssl");
    expect(values["ca.crt"]).toBe(values["tls.crt"]);
    expectServerAndClient(values);
    expect(await handshake(values, values)).toBe("OK");
  });

  test("a leaf may have its CA's common name, and no other name", async () => {
    const specs = [ca("root"), leaf("ssl", "root", { commonName: "root", dnsNames: [] })];
    expectServerAndClient((await minted(specs, Date.now())).values("ssl"));
  });

  test.each(['#1 "Ops", O=x+y\\n', "Zürich 証明"])("the common name %s stays text", async (commonName) => {
    const vault = await minted([ca("root", { commonName }), leaf("ssl", "root")], Date.now());
    expect({ ...parsed(vault, "root").toLegacyObject().subject }).toEqual({ CN: commonName });
    expect(verify(vault.values("ssl"))).toBe("OK");
  });

  test("dates past 2049 keep their century", async () => {
    const now = Date.UTC(2049, 11, 1);
    const vault = await minted([ca("root", { durationMs: MAX_DURATION_MS }), leaf("ssl", "root")], now);
    expect(Date.parse(parsed(vault, "root").validTo)).toBe(now + MAX_DURATION_MS);
    expect(verify(vault.values("ssl"), atTime(now + 89 * DAY))).toBe("OK");
    expect(verify(vault.values("ssl"), atTime(now + 91 * DAY))).toMatch(/expired/);
    await vault.mint(at(now + 91 * DAY));
    expect(verify(vault.values("ssl"), atTime(now + 91 * DAY))).toBe("OK");
  });

  test("a peer whose clock is a few minutes behind accepts a new certificate", async () => {
    const now = Date.now();
    const values = (await minted([ca("root"), leaf("ssl", "root")], now)).values("ssl");
    expect(verify(values, atTime(now - 4 * MINUTE))).toBe("OK");
    expect(verify(values, atTime(now - 6 * MINUTE))).toMatch(/not yet valid/);
  });

  test("peers on either side of a CA's renewal still meet", async () => {
    const now = Date.now();
    const vault = await minted([ca("root", { durationMs: 30 * DAY }), leaf("ssl", "root")], now - 21 * DAY);
    const before = vault.values("ssl");
    expect(await vault.mint(at(now))).toEqual(["root", "ssl"]);
    expect(await handshake(before, vault.values("ssl"))).toBe("OK");
    expect(await handshake(vault.values("ssl"), before)).toBe("OK");
  });
});
