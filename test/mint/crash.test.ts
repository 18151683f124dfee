import { describe, expect, test } from "vitest";
import { dueWork } from "../../src/secrets/index.ts";
import { handshake, verify } from "./peers.ts";
import { at, ca, faked, fakeTrusts, leaf, secret, START, Vault } from "./support.ts";

const specs = [
  leaf("ssl", "root"),
  leaf("ssl-internal", "root"),
  ca("root"),
  secret("db", { password: { length: 32 } }),
];

describe("a mint that is stopped", () => {
  test.each([0, 1, 2, 3])("after %i saves is finished by the next, which replaces nothing", async (saves) => {
    const vault = new Vault(specs);
    await expect(vault.mint(at(Date.now()), saves)).rejects.toThrow("killed");
    const survivors = vault.stored;
    expect(survivors.size).toBe(saves);

    expect(await vault.mint(at(Date.now()))).toHaveLength(specs.length - saves);
    for (const [name, record] of survivors) expect(vault.stored.get(name)).toEqual(record);
    expect(verify(vault.values("ssl"), ["-purpose", "sslserver"])).toBe("OK");
    expect(verify(vault.values("ssl-internal"), ["-purpose", "sslclient"])).toBe("OK");
    expect(await handshake(vault.values("ssl"), vault.values("ssl-internal"))).toBe("OK");
    expect(dueWork(specs, vault.stored, at(Date.now()))).toEqual([]);
  });

  const points = ["trusting", "reissuing", undefined].flatMap((phase, before) =>
    [1, 2].map((saves) => ({ phase, before, saves })),
  );

  test.each(points)(
    "after $saves saves of phase $before of a rotation skips no phase",
    async ({ phase, before, saves }) => {
      const vault = await faked(specs);
      vault.rotate("root");
      for (let round = 0; round < before; round++) await vault.mint(at(START));
      const behind = vault.values("ssl-internal");
      await expect(vault.mint(at(START), saves)).rejects.toThrow("killed");
      const root = vault.stored.get("root");

      // Every reader has the stored values, yet one leaf's are those of the phase before.
      await vault.mint(at(START, () => true));
      expect(vault.phase("root")).toBe(phase);
      expect(vault.stored.get("root")).toEqual(root);
      expect(vault.values("ssl-internal")).not.toEqual(behind);
      expect(fakeTrusts(behind["ca.crt"], vault.values("ssl")["tls.crt"])).toBe(true);
      expect(fakeTrusts(vault.values("ssl")["ca.crt"], behind["tls.crt"])).toBe(true);
    },
  );
});
