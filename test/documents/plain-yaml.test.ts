import fc from "fast-check";
import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { parsePlainYaml } from "../../src/config/documents/plain-yaml.ts";
import { yamlSchema } from "../../src/config/documents/scalars.ts";

const schema = yamlSchema();

const USUAL = [
  "text",
  "two words",
  "/a/b",
  "1",
  "0644",
  "true",
  "no",
  "null",
  '"0640"',
  "'x'",
  "{a: 1}",
  "[a, b]",
];
const ODD =
  String.raw`|2¦|+¦>¦| # c¦&x a¦*x¦!!str 1¦"¦'¦"a\n"¦'it''s'¦{¦}¦[a¦a: b¦a:b¦a:¦a b:¦a #c¦a#c¦a ¦# c¦- a¦-¦-1¦~¦---¦...¦? a¦%a¦@a¦é¦😀¦1.10¦1e3¦"a": b¦"a" b¦{a: 1}: b¦a, b¦a]¦$&¦<<¦`
    .split("¦")
    .concat([" ", "\t", "a\tb", "\tx", "\x07", "\x85", "\u00a0", "\u2028", "\ufeff"]);

const sometimes = (usual, odd) => fc.oneof({ arbitrary: usual, weight: 12 }, odd);
const value = sometimes(fc.constantFrom(...USUAL), fc.constantFrom(...ODD));
const key = sometimes(
  fc.stringMatching(/^[a-z][a-z.-]{1,3}$/),
  fc.constantFrom("a", "yes", "null", "1", "__proto__", "constructor", "<<", '"a"', "a b", "a "),
);
const some = (item) => fc.array(item, { minLength: 1, maxLength: 3 });
const indented = (lines, width) => lines.map((line) => " ".repeat(width) + line);

/** Each gives lines. A node's first follows its key or its dash. */
const { collection } = fc.letrec((tie) => ({
  node: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: value.map((text) => [` ${text}`]), weight: 3 },
    fc
      .tuple(fc.constantFrom(" |", " |-"), some(fc.oneof(value, fc.constantFrom("", " ", "  x"))))
      .map(([header, lines]) => [header, ...indented(lines, 2)]),
    fc
      .tuple(tie("collection"), sometimes(fc.constant(2), fc.nat(3)))
      .map(([lines, width]) => ["", ...indented(lines, width)]),
  ),
  mapping: some(fc.tuple(key, tie("node"))).map((pairs) =>
    pairs.flatMap(([name, [first, ...rest]]) => [`${name}:${first}`, ...rest]),
  ),
  list: some(
    fc.oneof(
      value.map((text) => [text]),
      tie("mapping"),
    ),
  ).map((items) => items.flatMap(([first, ...rest]) => [`- ${first}`, ...indented(rest, 2)])),
  collection: fc.oneof(tie("mapping"), tie("list")),
}));

const stray = fc.tuple(
  fc.nat(20),
  fc.nat(6),
  fc.constantFrom("", "", "# c", "---", "k:", "k: v", "- v", ...ODD),
);
const text = fc
  .tuple(collection, fc.array(stray, { maxLength: 2 }), fc.constantFrom("\n", "\n", "\r\n", "\r"), fc.nat(2))
  .map(([lines, strays, end, last]) => {
    const all = [...lines];
    for (const [at, width, line] of strays) all.splice(at % (all.length + 1), 0, " ".repeat(width) + line);
    return all.join(end) + end.repeat(last);
  });

test("the quick reader gives what the parser gives, or nothing", () => {
  let read = 0;
  fc.assert(
    fc.property(text, (each) => {
      const documents = parsePlainYaml(each, schema);
      if (documents === undefined) return;
      read++;
      expect(documents).toStrictEqual(loadAll(each, { schema }));
    }),
    { seed: 1, numRuns: 5000 },
  );
  expect(read).toBeGreaterThan(1000);
});

test("it reads several documents, and a block of any length", () => {
  const content = `${"line\n".repeat(10_005)}${"\n".repeat(20)}last\n`;
  const given = `---\n# c\na: |\n${content.replaceAll(/^(?=.)/gm, "  ")}---\nb:\n- 1\n`;
  expect(parsePlainYaml(given, schema)).toEqual([{ a: content }, { b: [1] }]);
});
