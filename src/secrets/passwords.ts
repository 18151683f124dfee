import { must } from "#model/bug.ts";
import type { PasswordSpec, SecretRecord, SecretSpec } from "#model/generated.ts";
import { DEFAULT_ALPHABET } from "#model/generated.ts";

export type RandomBytes = (count: number) => Uint8Array;

const DRAW_BYTES = 4;
const DRAW_RANGE = 2 ** 32;

/** Whole code points, each once: a repeated character would be chosen more often. */
export const charactersOf = (spec: PasswordSpec): string[] => [...new Set(spec.alphabet ?? DEFAULT_ALPHABET)];

function makePassword(spec: PasswordSpec, randomBytes: RandomBytes): string {
  const characters = charactersOf(spec);
  // Draws past the last whole multiple are thrown away, or they would favour the first characters.
  const limit = DRAW_RANGE - (DRAW_RANGE % characters.length);
  const chosen: string[] = [];
  while (chosen.length < spec.length) {
    const bytes = randomBytes((spec.length - chosen.length) * DRAW_BYTES);
    const draws = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    for (let offset = 0; offset < bytes.length; offset += DRAW_BYTES) {
      const draw = draws.getUint32(offset);
      if (draw < limit) chosen.push(must(characters[draw % characters.length], "a character"));
    }
  }
  return chosen.join("");
}

/** The declared keys that need a value, and why. Nothing when the record can stay as it is. */
export function passwordsDue(
  spec: SecretSpec,
  record: SecretRecord | undefined,
): { because: string; keys: string[] } | undefined {
  const declared = Object.keys(spec.generate);
  if (record === undefined) return { because: "it does not exist yet", keys: declared };
  const rotated = record.rotate ?? [];
  const added = declared.filter((key) => !Object.hasOwn(record.values, key));
  const reasons = [
    ...added.map((key) => `the key ${key} is new`),
    ...(rotated.length > 0 ? [`a rotation of ${rotated.join(", ")} was requested`] : []),
  ];
  if (reasons.length === 0) return undefined;
  return {
    because: reasons.join("; "),
    keys: declared.filter((key) => added.includes(key) || rotated.includes(key)),
  };
}

/** Rotating a key that is no longer declared forgets it, so that declaring it again gives a new password. */
export function fillPasswords(
  spec: SecretSpec,
  record: SecretRecord | undefined,
  randomBytes: RandomBytes,
): SecretRecord {
  const values = new Map(Object.entries(record?.values ?? {}));
  for (const key of record?.rotate ?? []) values.delete(key);
  for (const [key, password] of Object.entries(spec.generate)) {
    if (!values.has(key)) values.set(key, makePassword(password, randomBytes));
  }
  return { type: "secret", name: spec.name, values: Object.fromEntries(values) };
}
