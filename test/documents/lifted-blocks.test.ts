import fc from "fast-check";
import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { loadWithBlocksLifted } from "../../src/documents/lifted-blocks.ts";
import { yamlSchema } from "../../src/documents/scalars.ts";

const options = { schema: yamlSchema() };

const LINES = [
  ...["a: |", "b: |-", "c: |+", "- d: |", "e: |2", "f: >", "g: &x |", "# h: |", "i: | # c", "? j: |", ": |"],
  ...["k:", "l: 1", "m: *x", 'n: "', '"', "o: '", "'", "p: {", "}", "- |", "q: !lifted |", "---", "..."],
  ...["text", "0", "1", "", "", " ", "\t", "\tx", "# c", "é", "😀", "\x07", "\x85", "\u2028", "\ufeff", "$&"],
];
const line = fc.tuple(fc.nat(4), fc.constantFrom(...LINES)).map(([depth, text]) => " ".repeat(depth) + text);
const block = fc
  .tuple(
    fc.stringMatching(/^[a-z]{4}$/),
    fc.constantFrom(...LINES.slice(0, 4)),
    fc.array(line, { maxLength: 4 }),
  )
  .map(([key, header, lines]) => [
    header.replace(":", `${key}:`),
    "    first",
    ...lines.map((each) => `   ${each}`),
  ]);
const text = fc
  .tuple(
    fc.array(fc.oneof({ arbitrary: block, weight: 2 }, fc.array(line, { maxLength: 2 })), { maxLength: 4 }),
    fc.constantFrom("\n", "\n", "\r\n", "\r"),
    fc.nat(2),
  )
  .map(([lines, end, last]) => lines.flat().join(end) + end.repeat(last));

test("lifting blocks out never changes what a text means, or makes a bad one good", () => {
  let lifted = 0;
  fc.assert(
    fc.property(text, (each) => {
      const documents = loadWithBlocksLifted(each, options);
      if (documents === undefined) return;
      lifted++;
      expect(documents).toEqual(loadAll(each, options));
    }),
    { seed: 1, numRuns: 10_000 },
  );
  expect(lifted).toBeGreaterThan(1000);
});

test("a block of more lines than are lifted at once stays whole", () => {
  const content = `${"line\n".repeat(10_005)}${"\n".repeat(20)}last\n`;
  expect(loadWithBlocksLifted(`a: |\n${content.replaceAll(/^(?=.)/gm, "  ")}`, options)).toEqual([
    { a: content },
  ]);
});
