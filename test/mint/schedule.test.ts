import { describe, expect, test } from "vitest";
import {
  blockedWork,
  describeGenerated,
  dueWork,
  nextDueAt,
  valuesOf,
  warningsOf,
} from "../../src/secrets/index.ts";
import { at, ca, DAY, faked, fakeIssuer, HOUR, leaf, minted, MINUTE, secret, START } from "./support.ts";

const due = (vault, now) => dueWork(vault.specs, vault.stored, at(now));
const next = (vault) => nextDueAt(vault.specs, vault.stored);
const pair = (fields) => [ca("root"), leaf("ssl", "root", fields)];

describe("renewal", () => {
  test("comes at two-thirds of the life, and changes only tls.crt", async () => {
    const vault = await faked(pair());
    expect(next(vault)).toBe(START + 60 * DAY);
    expect(due(vault, START + 60 * DAY - 1)).toEqual([]);
    expect(due(vault, START + 60 * DAY)).toEqual([
      {
        name: "ssl",
        module: "tls",
        type: "certificate",
        because: "it is due for renewal, and expires at 2030-04-01T00:00:00Z",
        keys: ["tls.crt"],
      },
    ]);
  });

  test.each([
    [10, 80],
    [89, 9],
    [90, 60],
  ])("with renewBefore of %i days out of 90 comes after %i", async (before, after) => {
    expect(next(await faked(pair({ renewBeforeMs: before * DAY })))).toBe(START + after * DAY);
  });

  test("does not loop when the issuer grants about as long as renewBefore", async () => {
    const specs = [leaf("ssl", undefined, { durationMs: 60 * DAY, renewBeforeMs: 30 * DAY })];
    const vault = await minted(specs, START, fakeIssuer(30 * DAY + 6 * MINUTE));
    expect(due(vault, START + 19 * DAY)).toEqual([]);
    expect(await vault.mint(at(next(vault)))).toEqual(["ssl"]);
    expect(due(vault, START + 39 * DAY)).toEqual([]);
  });

  test("of a leaf that its CA's end cuts short comes once, with the CA's", async () => {
    const vault = await faked([ca("root", { durationMs: HOUR, renewBeforeMs: MINUTE }), leaf("ssl", "root")]);
    expect(vault.current("ssl").notAfter).toBe(START + HOUR);
    expect(due(vault, START + 58 * MINUTE)).toEqual([]);
    expect(next(vault)).toBe(START + 59 * MINUTE);
    expect(await vault.mint(at(next(vault)))).toEqual(["root", "ssl"]);
    expect(vault.current("ssl").notAfter).toBe(START + 119 * MINUTE);
  });

  test("of a CA gives its leaves the new copy, and leaves their certificates alone", async () => {
    const vault = await faked([
      ca("root", { durationMs: 120 * DAY, renewBeforeMs: 100 * DAY }),
      leaf("ssl", "root"),
    ]);
    expect(due(vault, START + 20 * DAY)).toMatchObject([
      { name: "root", keys: ["tls.crt", "ca.crt"] },
      { name: "ssl", keys: ["ca.crt"] },
    ]);
  });

  test("does not follow a clock that has gone back, and warns", async () => {
    const vault = await faked(pair());
    expect(due(vault, 0)).toEqual([]);
    expect(warningsOf(vault.specs, vault.stored, 0)[1].message).toMatch(/ssl is not valid yet/);
  });
});

describe("a changed declaration", () => {
  test.each([
    [{ dnsNames: ["new.mesh"] }, "its names changed", ["tls.crt"]],
    [{ ipAddresses: ["10.9.0.1"] }, "its names changed", ["tls.crt"]],
    [{ commonName: "db" }, "its names changed", ["tls.crt"]],
    [{ durationMs: DAY }, "its duration changed", ["tls.crt"]],
    [{ issuer: "other" }, "its issuer changed", ["tls.crt", "ca.crt"]],
    [{ renewBeforeMs: DAY }, "its renewBefore changed", []],
  ])("%j is due because %s", async (fields, because, keys) => {
    const vault = await faked([...pair(), ca("other")]);
    vault.declare("ssl", fields);
    expect(due(vault, START)).toMatchObject([{ name: "ssl", because, keys }]);
  });

  test("is no change when names are only reordered, repeated or spelt differently", async () => {
    const vault = await faked(pair({ dnsNames: ["a.mesh", "b.mesh"], ipAddresses: ["fd00::1"] }));
    vault.declare("ssl", {
      dnsNames: ["B.mesh", "a.mesh", "b.mesh"],
      ipAddresses: ["FD00:0:0::01"],
      module: "moved",
    });
    expect(due(vault, START)).toEqual([]);
  });

  test("that shortens a CA shortens its leaves", async () => {
    const vault = await faked(pair());
    vault.declare("root", { durationMs: DAY });
    await vault.mint(at(START));
    expect(vault.current("ssl").notAfter).toBe(START + DAY);
  });
});

describe("blocked work", () => {
  test("a lost CA that has leaves is not remade, and the way on that its message gives works", async () => {
    const vault = await faked(pair({ module: "db" }));
    const { key } = vault.current("ssl");
    vault.stored.delete("root");
    vault.specs.push(secret("free", { password: { length: 8 } }));
    expect(await vault.mint(at(START + 70 * DAY))).toEqual(["free"]);
    const message = expect.stringMatching(/root is missing.*issued ssl.*backup.*another name/);
    expect(blockedWork(vault.specs, vault.stored)).toEqual([
      { module: "tls", reason: "MissingCA", message },
      { module: "db", reason: "MissingCA", message },
    ]);
    expect(next(vault)).toBeUndefined();
    expect(warningsOf(vault.specs, vault.stored, START + 70 * DAY)[0].message).toMatch(
      /ssl expires.*blocked/,
    );

    vault.specs = [ca("root-2"), leaf("ssl", "root-2")];
    expect(await vault.mint(at(START))).toEqual(["root-2", "ssl"]);
    expect(vault.current("ssl").key).toEqual(key);
  });

  test("a lost leaf, or a lost CA that issued nothing, is made again", async () => {
    const vault = await faked([...pair(), ca("idle")]);
    vault.stored.delete("ssl");
    vault.stored.delete("idle");
    expect(await vault.mint(at(START))).toEqual(["idle", "ssl"]);
  });

  test.each([
    ["UnknownIssuer", [leaf("ssl", "nobody")]],
    ["UnknownIssuer", [leaf("ssl", "kept"), secret("kept", { password: { length: 8 } })]],
    ["IssuerCycle", [ca("a", { issuer: "b" }), ca("b", { issuer: "a" }), leaf("ssl", "a")]],
    ["SecretTypeChanged", [ca("kept"), leaf("ssl", "kept")]],
  ])("%s makes nothing", async (reason, specs) => {
    const vault = await faked([secret("kept", { password: { length: 8 } })]);
    vault.specs = specs;
    expect(new Set(blockedWork(specs, vault.stored).map((blocked) => blocked.reason))).toEqual(
      new Set([reason]),
    );
    expect(await vault.mint(at(START))).toEqual([]);
    expect(valuesOf(specs, vault.stored, due(vault, START)).has("ssl")).toBe(false);
  });
});

describe("what is shown", () => {
  test("templates see stored values, less those about to change", async () => {
    const vault = await faked(pair());
    vault.specs.push(leaf("new", "root"));
    const { "tls.crt": _, ...unchanged } = vault.values("ssl");
    expect(Object.fromEntries(valuesOf(vault.specs, vault.stored, due(vault, START + 60 * DAY)))).toEqual({
      root: vault.values("root"),
      ssl: unchanged,
      new: "pending",
    });
  });

  test("a description has the facts and no value", async () => {
    const vault = await faked([...pair(), secret("db", { password: { length: 8 } })]);
    vault.rotate("ssl");
    expect(describeGenerated(vault.stored.get("db"))).toEqual({
      name: "db",
      type: "secret",
      keys: ["password"],
    });
    expect(describeGenerated(vault.stored.get("ssl"))).toEqual({
      name: "ssl",
      type: "certificate",
      keys: ["tls.crt", "tls.key", "ca.crt"],
      isCA: false,
      commonName: "ssl",
      dnsNames: ["db.mesh"],
      ipAddresses: [],
      issuer: "root",
      keyAlgorithm: "ecdsa-p256",
      serial: vault.current("ssl").serial,
      expiresAt: "2030-04-01T00:00:00Z",
      renewsAt: "2030-03-02T00:00:00Z",
      rotation: "requested",
    });
  });
});
