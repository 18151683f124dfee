import { describe, expect, test } from "vitest";
import { dueWork, mintDue, valuesOf, warningsOf } from "../../src/secrets/index.ts";
import { at, faked, secret, seededBytes, START } from "./support.ts";

const two = [secret("db", { admin: { length: 32 }, reader: { length: 12 } })];

async function passwordFrom(spec, randomBytes) {
  const tools = { randomBytes, save: async () => {} };
  return (await mintDue([secret("db", { spec })], new Map(), at(START), tools)).get("db").values.spec;
}

describe("passwords", () => {
  test("are letters and digits by default, and are made once", async () => {
    const vault = await faked(two);
    expect(vault.values("db")).toEqual({
      admin: expect.stringMatching(/^[A-Za-z0-9]{32}$/),
      reader: expect.stringMatching(/^[A-Za-z0-9]{12}$/),
    });
    expect(await vault.mint(at(START * 2))).toEqual([]);
  });

  test("use each character equally, though it is repeated in the alphabet or is outside the BMP", async () => {
    const password = Array.from(await passwordFrom({ length: 4096, alphabet: "aaaab😀" }, seededBytes(1)));
    expect(password).toHaveLength(4096);
    for (const character of "ab😀") {
      expect(password.filter((other) => other === character).length / 4096).toBeCloseTo(1 / 3, 1);
    }
  });

  test("discard a draw that would favour the first characters", async () => {
    const draws = [Uint8Array.of(255, 255, 255, 255), Uint8Array.of(0, 0, 0, 2)];
    expect(await passwordFrom({ length: 1, alphabet: "abc" }, () => draws.shift())).toBe("c");
  });

  test.each(["extra", "constructor", "__proto__"])(
    "a new key %s is made without touching the others",
    async (key) => {
      const vault = await faked(two);
      const before = vault.values("db");
      vault.declare("db", { generate: { ...two[0].generate, [key]: { length: 8 } } });
      expect(dueWork(vault.specs, vault.stored, at(START))).toMatchObject([{ keys: [key] }]);
      await vault.mint(at(START));
      expect(Object.entries(vault.values("db"))).toEqual([
        ...Object.entries(before),
        [key, expect.stringMatching(/^.{8}$/)],
      ]);
    },
  );

  test("a key that is no longer declared is hidden from templates, and comes back the same", async () => {
    const vault = await faked(two);
    const before = vault.values("db");
    vault.specs = [secret("db", { admin: { length: 32 }, other: { length: 8 } })];
    await vault.mint(at(START));
    expect(Object.keys(valuesOf(vault.specs, vault.stored, []).get("db"))).toEqual(["admin", "other"]);
    expect(valuesOf(two, vault.stored, []).get("db")).toEqual(before);
  });

  test("a rotation replaces the keys named, or all, once", async () => {
    const vault = await faked(two);
    const before = vault.values("db");
    vault.rotate("db", ["reader"]);
    await vault.mint(at(START));
    expect(vault.values("db").admin).toBe(before.admin);
    expect(vault.values("db").reader).not.toBe(before.reader);
    expect(await vault.mint(at(START))).toEqual([]);
    vault.rotate("db");
    expect(dueWork(vault.specs, vault.stored, at(START))).toMatchObject([{ keys: ["admin", "reader"] }]);
    expect(() => vault.rotate("db", ["raeder"])).toThrow("The secret db has no key raeder.");
  });

  test("a new length replaces nothing, and warns until the rotation", async () => {
    const vault = await faked(two);
    vault.declare("db", { generate: { admin: { length: 32 }, reader: { length: 40 } } });
    expect(await vault.mint(at(START))).toEqual([]);
    expect(warningsOf(vault.specs, vault.stored, START)).toMatchObject([
      { hint: expect.stringContaining("rotate db reader") },
    ]);
    vault.rotate("db", ["reader"]);
    await vault.mint(at(START));
    expect(vault.values("db").reader).toHaveLength(40);
    expect(warningsOf(vault.specs, vault.stored, START)).toEqual([]);
  });
});
