import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { openShared } from "../../src/formats/index.ts";
import { Owner, refusalOf } from "./support/owner.ts";
import { sampleFile, SAMPLES, seeded, SYNTAXES } from "./support/samples.ts";

const NOISE = [
  ..."\"'\\#;=:[]{}(),$`&*<|-. \t\n\r\xff",
  "\n\n",
  "\\\n",
  "a",
  "\nMatch ",
  "<<",
  "= {\n",
  "\n[s]\n",
];

/** A sample with a few stretches cut out or overwritten. */
function damaged(format) {
  const cut = fc.tuple(fc.nat(400), fc.nat(4), fc.string({ unit: fc.constantFrom(...NOISE), maxLength: 2 }));
  return fc.tuple(sampleFile(format), fc.array(cut, { minLength: 1, maxLength: 3 })).map(([sample, cuts]) =>
    cuts.reduce((text, [where, length, noise]) => {
      const at = where % (text.length + 1);
      return text.slice(0, at) + noise + text.slice(at + length);
    }, sample),
  );
}

describe.each(SYNTAXES)("a damaged %s file", (format) => {
  it("is refused with a line, or else edited and given back exactly", () => {
    const property = fc.property(
      damaged(format),
      fc.constantFrom(...SAMPLES[format].entries),
      (bytes, entry) => {
        const unparsable = refusalOf(() => openShared(format, bytes).meaning());
        if (unparsable) {
          expect(unparsable.line).toBeGreaterThan(0);
          expect(unparsable.line).toBeLessThanOrEqual(bytes.split("\n").length);
          return;
        }
        const owner = new Owner(format, bytes);
        if (!refusalOf(() => owner.apply(entry))) expect(owner.release()).toBe(bytes);
      },
    );
    fc.assert(property, seeded(200));
  });
});
