import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { openShared } from "../../src/formats/index.ts";
import { bufferOf, textOf } from "../../src/model/bytes.ts";
import { edited, key, Owner, refusalOf } from "./support/owner.ts";
import { awkwardText, SAMPLES, seeded } from "./support/samples.ts";

const texts = fc.sample(awkwardText, seeded(150));
const isOneLine = (text) => !/[\n\r\u2028\x7f]/.test(text);

/** One process reads them all. */
function readByPython(module, files) {
  const program = `import json, sys, ${module}\nprint(json.dumps([${module}.loads(text) for text in json.loads(sys.stdin.buffer.read())]))`;
  return JSON.parse(execFileSync("python3", ["-c", program], { input: JSON.stringify(files.map(textOf)) }));
}

function readByShell(files) {
  const script = files.map((file) => `${file}\nprintf '%s\\0' "$X"\n`).join("");
  return execFileSync("sh", { input: bufferOf(script), env: { PATH: process.env.PATH } })
    .toString()
    .split("\0")
    .slice(0, -1);
}

describe("an awkward value", () => {
  it.each([
    ["json", '{"X": 1, "o": 2}', ["X"]],
    ["yaml", "X: 1\no: 2\n", ["X"]],
    ["yaml", "{X: 'a', o: 2}\n", ["X"]],
    ["toml", "X = 'a'\no = 2\n", ["X"]],
    ["ini/systemd", "[Service]\nX=1\no=2\n", ["Service", "X"]],
    ["ini/mysql", "[mysqld]\nX=1 # c\no=2\n", ["mysqld", "X"]],
    ["ini/php", "[PHP]\nX=1 ; c\no=2\n", ["PHP", "X"]],
    ["env", "X=1 # c\no=2\n", ["X"]],
    ["docker-env", "X=1\no=2\n", ["X"]],
    ["sshd", "Banner a\nPort 2\n", ["Banner"]],
    ["resolv", "domain a\noptions b\n", ["domain"]],
  ])("reads back exactly from %s %j, or is refused, and never becomes a second key", (format, file, path) => {
    const entryOf = (value) => ({ set: path.reduceRight((inner, name) => ({ [name]: inner }), value) });
    const without = (bytes) =>
      openShared(format, new Owner(format, bytes).apply({ remove: [path] })).meaning();
    const others = without(file);
    const refused = texts.filter((text) =>
      refusalOf(() => {
        const result = edited(format, file, entryOf(text));
        expect(openShared(format, result).read(key(...path))).toBe(text);
        expect(without(result)).toEqual(others);
      }),
    );
    if (["json", "yaml", "toml"].includes(format)) expect(refused).toEqual([]);
    else if (format.endsWith("env")) expect(refused.filter(isOneLine)).toEqual([]);
    else expect(refused.length).toBeLessThan(texts.length * 0.8);
  });
});

describe("the real reader", () => {
  it("sh gets the values that we write", () => {
    const values = texts.filter(isOneLine);
    for (const before of ["", "X='a'\n", 'export X="a"\n']) {
      expect(readByShell(values.map((X) => new Owner("env", before).apply({ set: { X } })))).toEqual(values);
    }
  });

  it("sh agrees on each word that we read as plain text", () => {
    const word = fc.string({ unit: fc.constantFrom(..."ab'\"\\ #=:~*\n$", "\\\n"), maxLength: 7 });
    const read = fc
      .sample(word, seeded(1500))
      .map((spelling) => `X=${spelling}\n`)
      .filter((file) => !refusalOf(() => openShared("env", file)))
      .map((file) => [file, openShared("env", file).meaning()])
      .filter(([, meaning]) => Object.keys(meaning).join() === "X");
    expect(read.length).toBeGreaterThan(200);
    expect(readByShell(read.map(([file]) => file))).toEqual(read.map(([, { X }]) => X));
  });

  it.each([
    ["json", "json", '{\n  "a": 1,\n  "t": {"x": 1, "y": [2]},\n  "list": ["p"]\n}\n'],
    ["toml", "tomllib", SAMPLES.toml.files[1]],
    ["toml", "tomllib", SAMPLES.toml.files[2]],
  ])("Python agrees on edited %s (case %#)", (format, module, file) => {
    const awkward = texts
      .slice(0, 40)
      .map((text) => ({ set: { [`k${text}`]: text, t: { [text]: [text, 1.5] } } }));
    const entries = [...SAMPLES[format].entries, ...awkward];
    const files = entries.map((entry, index) => {
      const owner = new Owner(format, file);
      owner.apply(entry);
      refusalOf(() => owner.apply(entries[(index * 7) % entries.length]));
      return owner.bytes;
    });
    expect(readByPython(module, files)).toEqual(files.map((bytes) => openShared(format, bytes).meaning()));
  });
});
