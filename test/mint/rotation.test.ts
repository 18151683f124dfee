import { describe, expect, test } from "vitest";
import { dueWork, warningsOf } from "../../src/secrets/index.ts";
import { handshake, verify } from "./peers.ts";
import { at, ca, DAY, faked, fakeTrusts, HOUR, leaf, minted, MINUTE, START } from "./support.ts";

const flat = [ca("root"), leaf("ssl", "root")];
const tiered = [ca("root"), ca("middle", { issuer: "root" }), leaf("ssl", "middle")];
const changes = (vault, moment) =>
  Object.fromEntries(dueWork(vault.specs, vault.stored, moment).map(({ name, keys }) => [name, keys]));
const allBut = (offline) => (name) => name !== offline;

describe("a root CA's overlap", () => {
  const rekey = (vault) => vault.rotate("root");
  const rename = (vault) => vault.declare("root", { commonName: "Renamed" });

  test.each([
    ["a new key", flat, rekey],
    ["a new key above an intermediate", tiered, rekey],
    ["a new common name", flat, rename],
  ])("lets real peers one phase apart meet, for %s", async (_, specs, begin) => {
    const vault = await minted(specs, Date.now());
    const seen = [vault.values("ssl")];
    begin(vault);
    for (const phase of ["trusting", "reissuing", undefined]) {
      await vault.mint(at(Date.now()));
      expect(vault.phase("root")).toBe(phase);
      const [behind, ahead] = [seen.at(-1), vault.values("ssl")];
      expect(await handshake(behind, ahead)).toBe("OK");
      expect(await handshake(ahead, behind)).toBe("OK");
      expect(verify(ahead, ["-purpose", "sslserver"])).toBe("OK");
      seen.push(ahead);
    }
    expect(await handshake(seen[2], seen[0])).not.toBe("OK");
    expect(verify(seen[0], [], seen[3]["ca.crt"])).not.toBe("OK");
    expect(seen[3]["tls.key"]).toBe(seen[0]["tls.key"]);
  });

  test("changes only what each phase needs", async () => {
    const vault = await faked(flat);
    vault.rotate("root");
    for (const expected of [
      { root: ["ca.crt"], ssl: ["ca.crt"] },
      { root: ["tls.crt", "tls.key"], ssl: ["tls.crt"] },
      { root: ["ca.crt"], ssl: ["ca.crt"] },
      {},
    ]) {
      expect(changes(vault, at(START))).toEqual(expected);
      await vault.mint(at(START));
    }
  });

  test.each(["root", "middle", "ssl"])("waits in each phase for the readers of %s", async (offline) => {
    const vault = await faked([...tiered, ca("other")]);
    vault.rotate("root");
    await vault.mint(at(START, () => false));
    for (const phase of ["trusting", "reissuing"]) {
      expect(await vault.mint(at(START, allBut(offline)))).toEqual([]);
      expect(vault.phase("root")).toBe(phase);
      await vault.mint(at(START, allBut("other")));
    }
    expect(vault.phase("root")).toBeUndefined();
  });

  test("with a short-lived CA and a node offline, warns early, keeps leaves valid and then finishes", async () => {
    const vault = await faked([ca("root", { durationMs: HOUR }), leaf("ssl", "root")]);
    const offline = vault.values("ssl");
    const warnings = (now) => warningsOf(vault.specs, vault.stored, now).map(({ message }) => message);
    vault.rotate("root");
    await vault.mint(at(START));
    expect(warnings(START + 39 * MINUTE)).toEqual([]);
    for (let now = START + 40 * MINUTE; now < START + 3 * HOUR; now += 10 * MINUTE) {
      await vault.mint(at(now, allBut("ssl")));
      expect(warnings(now)).toEqual([expect.stringMatching(/CA root.*expire[sd] at 2030-01-01T01:00:00Z/)]);
      expect(fakeTrusts(offline["ca.crt"], vault.values("ssl")["tls.crt"])).toBe(true);
      expect(vault.current("ssl").notAfter).toBeGreaterThan(now);
      expect(vault.current("ssl").notAfter).toBeLessThanOrEqual(vault.current("root").notAfter);
    }
    await vault.mint(at(START + 3 * HOUR));
    await vault.mint(at(START + 3 * HOUR));
    expect(warnings(START + 3 * HOUR)).toEqual([]);
    expect(fakeTrusts(vault.values("ssl")["ca.crt"], offline["tls.crt"])).toBe(false);
  });

  test("warns after a day, however long the old CA has left", async () => {
    const vault = await faked(flat);
    vault.rotate("root");
    await vault.mint(at(START));
    expect(warningsOf(vault.specs, vault.stored, START + 23 * HOUR)).toEqual([]);
    expect(warningsOf(vault.specs, vault.stored, START + DAY)).toHaveLength(1);
  });

  test("delivers a fresh copy of a new root that aged while it waited, before signing with it", async () => {
    const vault = await faked([ca("root", { durationMs: HOUR }), leaf("ssl", "root")]);
    vault.rotate("root");
    await vault.mint(at(START));
    const { key } = vault.stored.get("root").rotation.next;
    await vault.mint(at(START + DAY));
    expect(vault.phase("root")).toBe("trusting");
    await vault.mint(at(START + DAY));
    expect(vault.current("root")).toMatchObject({ key, notAfter: START + DAY + HOUR });
  });

  test("is not begun again by a second request", async () => {
    const vault = await faked(flat);
    vault.rotate("root");
    await vault.mint(at(START));
    const before = vault.stored.get("root");
    vault.rotate("root");
    expect(vault.stored.get("root")).toEqual(before);
  });

  test("keeps the key through a rename, and remembers a rotation requested during one", async () => {
    const vault = await faked(flat);
    const { key } = vault.current("root");
    rename(vault);
    await vault.mint(at(START));
    vault.rotate("root");
    await vault.mint(at(START));
    expect(vault.current("root")).toMatchObject({ key, subject: { commonName: "Renamed" } });
    for (let round = 0; round < 3; round++) await vault.mint(at(START));
    expect(vault.phase("root")).toBeUndefined();
    expect(vault.current("root").key).not.toEqual(key);
  });
});

describe("a rotation below the root", () => {
  test("replaces a leaf's key at once, with the algorithm now declared", async () => {
    const vault = await faked(flat);
    vault.declare("ssl", { keyAlgorithm: "rsa-2048" });
    expect(changes(vault, at(START))).toEqual({});
    expect(warningsOf(vault.specs, vault.stored, START)[0].hint).toContain("secret rotate ssl");
    vault.rotate("ssl");
    expect(changes(vault, at(START))).toEqual({ ssl: ["tls.crt", "tls.key"] });
    await vault.mint(at(START));
    expect(vault.current("ssl").key.algorithm).toBe("rsa-2048");
    expect(warningsOf(vault.specs, vault.stored, START)).toEqual([]);
  });

  test("replaces an intermediate in one step that real peers on either side survive", async () => {
    const vault = await minted(tiered, Date.now());
    const before = vault.values("ssl");
    vault.rotate("middle");
    expect(changes(vault, at(Date.now()))).toEqual({ middle: ["tls.crt", "tls.key"], ssl: ["tls.crt"] });
    await vault.mint(at(Date.now()));
    expect(await handshake(before, vault.values("ssl"))).toBe("OK");
    expect(await handshake(vault.values("ssl"), before)).toBe("OK");
  });

  test("takes no key names", async () => {
    const vault = await faked(flat);
    expect(() => vault.rotate("ssl", ["ca.crt"])).toThrow(/rotated as a whole/);
  });
});
