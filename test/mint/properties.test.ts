import fc from "fast-check";
import { expect, test } from "vitest";
import { dueWork, nextDueAt } from "../../src/secrets/index.ts";
import { at, ca, DAY, faked, fakeTrusts, HOUR, leaf, SECOND, START } from "./support.ts";

const NAMES = ["root", "middle", "near", "far"];
const LEAVES = ["near", "far"];

const span = fc.oneof(
  fc.integer({ min: 3 * SECOND, max: 20 * SECOND }),
  fc.constantFrom(HOUR, DAY, 90 * DAY, 3650 * DAY),
);
const life = fc.record({ durationMs: span, renewBeforeMs: fc.option(span, { nil: undefined }) });
const family = fc
  .tuple(life, life, life, life)
  .map(([root, middle, near, far]) => [
    leaf("far", "middle", far),
    leaf("near", "root", near),
    ca("middle", { issuer: "root", ...middle }),
    ca("root", root),
  ]);

const name = fc.constantFrom(...NAMES);
const gentleChange = fc.oneof(
  fc.record({ wait: fc.oneof(fc.nat(2 * SECOND), span) }),
  fc.record({ rotate: name }),
  fc.record({ name, fields: fc.oneof(life, fc.record({ commonName: fc.constantFrom("one", "two") })) }),
);
const newIssuer = fc.constantFrom(
  { name: "middle", fields: { issuer: undefined } },
  { name: "middle", fields: { issuer: "root" } },
  { name: "far", fields: { issuer: "root" } },
  { name: "near", fields: { issuer: undefined } },
);
const rounds = (change) =>
  fc.array(fc.record({ change, saves: fc.nat(6), reached: fc.subarray(NAMES) }), {
    minLength: 8,
    maxLength: 25,
  });

function makeChange(vault, change) {
  if (change.rotate) vault.rotate(change.rotate);
  if (change.fields) vault.declare(change.name, change.fields);
  return change.wait ?? 0;
}

const changedKeys = (before, after) => Object.keys(after).filter((key) => before[key] !== after[key]);
const check = (property) => fc.assert(property, { seed: 5, numRuns: 120 });

test("a mint changes exactly what was due, and leaves nothing due and nothing expired", () =>
  check(
    fc.asyncProperty(
      family,
      rounds(fc.oneof(gentleChange, gentleChange, newIssuer)),
      async (specs, history) => {
        const vault = await faked(specs);
        let now = START;
        for (const { change, reached } of history) {
          now += makeChange(vault, change);
          const moment = at(now, (name) => reached.length > 1 || reached.includes(name));
          const before = vault.copy();
          const due = dueWork(vault.specs, vault.stored, moment).map(({ name, keys }) => ({ name, keys }));
          const saved = await vault.mint(moment);

          expect(
            saved.map((name) => ({ name, keys: changedKeys(before.values(name), vault.values(name)) })),
          ).toEqual(due);
          expect(
            dueWork(
              vault.specs,
              vault.stored,
              at(now, () => false),
            ),
          ).toEqual([]);
          for (const spec of vault.specs) {
            const { notAfter, key } = vault.current(spec.name);
            expect(notAfter > now && notAfter <= vault.current(spec.issuer ?? spec.name).notAfter).toBe(true);
            if (before.phase(spec.name) === undefined) expect(key.id).toBe(before.current(spec.name).key.id);
            expect(fakeTrusts(vault.values(spec.name)["ca.crt"], vault.values(spec.name)["tls.crt"])).toBe(
              true,
            );
          }
        }
      },
    ),
  ));

test("whatever crashes and whoever lags, peers trust each other, and every rotation ends", () =>
  check(
    fc.asyncProperty(family, rounds(gentleChange), async (specs, history) => {
      const vault = await faked(specs);
      const held = new Map(NAMES.map((name) => [name, vault.values(name)]));
      const delivered = (name) => changedKeys(held.get(name), vault.values(name)).length === 0;
      let now = START;
      for (const { change, saves, reached } of history) {
        now += makeChange(vault, change);
        await vault.mint(at(now, delivered), saves).catch((error) => expect(error.message).toBe("killed"));
        for (const name of saves % 2 ? reached : NAMES) held.set(name, vault.values(name));
        const trusted = LEAVES.flatMap((one) =>
          LEAVES.map((other) => fakeTrusts(held.get(one)["ca.crt"], held.get(other)["tls.crt"])),
        );
        expect(trusted).not.toContain(false);
      }
      for (let round = 0; round < 10; round++) await vault.mint(at(now));
      expect(NAMES.filter((name) => vault.phase(name))).toEqual([]);
      expect(dueWork(vault.specs, vault.stored, at(now))).toEqual([]);
    }),
  ));

test("a timer that follows nextDueAt is never early, never late and never spins", () =>
  check(
    fc.asyncProperty(family, async (specs) => {
      const vault = await faked(specs);
      let now = START;
      for (let wakes = 0; wakes < 20; wakes++) {
        const wake = nextDueAt(specs, vault.stored);
        expect(wake).toBeGreaterThan(now);
        expect(wake).toBeLessThanOrEqual(Math.min(...NAMES.map((name) => vault.current(name).notAfter)));
        expect(dueWork(specs, vault.stored, at(wake - 1))).toEqual([]);
        now = wake;
        expect(await vault.mint(at(now))).not.toEqual([]);
      }
    }),
  ));
