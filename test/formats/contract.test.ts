import { describe, expect, it } from "vitest";
import { openShared, partsOf } from "../../src/formats/index.ts";
import { edited, Owner, refusalOf } from "./support/owner.ts";
import { SAMPLES, SAVED_AS, SYNTAXES } from "./support/samples.ts";

const flat = (name) => (value) => ({ set: { [name]: value } });
const inTable = (name) => (value) => ({ set: { t: { [name]: value } } });

/** `old` declares a part that the first sample has, and `fresh` one that it lacks. */
const CASES = {
  json: { old: flat("a"), fresh: inTable("n") },
  yaml: { old: flat("a"), fresh: inTable("n") },
  toml: { old: flat("a"), fresh: inTable("n") },
  ...Object.fromEntries(
    SYNTAXES.filter((name) => /^ini(?!\/properties)/.test(name)).map((name) => [
      name,
      { old: inTable("k"), fresh: (value) => ({ set: { made: { n: value } } }) },
    ]),
  ),
  "ini/properties": { old: flat("a"), fresh: flat("n") },
  postgresql: { old: flat("a"), fresh: flat("n") },
  keyvalue: { old: flat("a"), fresh: flat("n") },
  "keyvalue/redis": { old: flat("a"), fresh: flat("n") },
  "env/pam": { old: flat("A"), fresh: flat("N") },
  env: { old: flat("A"), fresh: flat("N") },
  "docker-env": { old: flat("A"), fresh: flat("N") },
  hosts: { old: flat("db"), fresh: flat("n"), values: ["10.7.7.1", "10.7.7.2"] },
  resolv: { old: flat("search"), fresh: (value) => ({ add: { options: [value] } }) },
  sshd: { old: flat("UsePAM"), fresh: flat("Banner") },
  text: { old: (block) => ({ block }), fresh: (line) => ({ lines: [line] }) },
};

function isSubsequence(some, all) {
  return [...all].reduce((found, char) => found + Number(char === some[found]), 0) === some.length;
}

describe.each(SYNTAXES)("%s", (format) => {
  const { old, fresh, values: [first, second] = ["first-secret", "second-secret"] } = CASES[format];
  const { comment, files } = SAMPLES[format];
  const [sample] = files;

  describe.each(Object.entries(SAVED_AS))("saved with %s", (_, save) => {
    const bytes = save(sample);

    it("keeps every old byte when it adds a part", () => {
      const result = edited(format, bytes, fresh(first));
      expect(result).toContain(first);
      expect(isSubsequence(bytes, result)).toBe(true);
    });

    it("gives the same result as a clean file", () => {
      const clean = (text) => text.replace("\xef\xbb\xbf", "").replaceAll("\r\n", "\n").trimEnd();
      for (const entry of [fresh(first), old(first)]) {
        const result = edited(format, bytes, entry);
        expect(clean(result)).toBe(clean(edited(format, sample, entry)));
        expect(result).not.toMatch(bytes.includes("\r") ? /(?<!\r)\n/ : /\r/);
      }
    });
  });

  it("makes a missing file, and removes it on release", () => {
    expect(edited(format, undefined, fresh(first))).toContain(first);
  });

  it("keeps a file that it made once someone else has written in it", () => {
    const owner = new Owner(format, undefined);
    owner.bytes = `${owner.apply(fresh(first))}${comment}\n`;
    expect(owner.release()).toBe(`${comment}\n`);
  });

  it("does not bring back a file that someone has deleted", () => {
    const owner = new Owner(format, sample);
    owner.apply(old(first));
    owner.bytes = undefined;
    expect(owner.release()).toBeUndefined();
    expect(owner.memory).toBeUndefined();
  });

  it("gives back what was found, not its own first value", () => {
    const owner = new Owner(format, sample);
    owner.apply(old(first));
    expect(owner.apply(old(second))).not.toContain(first);
    expect(JSON.stringify(owner.memory)).not.toMatch(new RegExp(`${first}|${second}`));
    expect(owner.release()).toBe(sample);
  });

  it("adopts without writing, and then gives back what it adopted", () => {
    const matching = edited(format, sample, old(first));
    const owner = new Owner(format, matching);
    expect(owner.treat("adopt", old(first))).toBe(matching);
    expect(owner.apply(old(second))).toContain(second);
    expect(owner.release()).toBe(matching);
  });

  it.each(["put", "drop", "adopt", "restore", "forget"])("changes nothing on a second %s", (op) => {
    const owner = new Owner(format, sample);
    owner.apply(fresh(first));
    owner.apply(old(first));
    const edits = owner.editsOf(old(second)).map((edit) => ({ ...edit, op }));
    const once = [owner.edit(edits), owner.memory];
    expect([owner.edit(edits), owner.memory]).toEqual(once);
  });

  it("forgets one part without the file, and still gives the other back", () => {
    const owner = new Owner(format, SAVED_AS["no last line end"](sample));
    const forgotten = owner.editsOf(fresh(first)).map(({ part }) => ({ op: "forget", part }));
    const expected = owner.apply(fresh(first));
    owner.treat("drop", old(first));
    const result = openShared(format, undefined).edit(forgotten, owner.memory);
    expect(result.bytes).toBeUndefined();
    owner.memory = result.memory;
    expect(owner.release()).toBe(expected);
  });

  it("shares a file and its memory with edits made as text", () => {
    const owner = new Owner(format, sample);
    const line = partsOf("text", { lines: [`${comment} of ours`] }, "app").puts[0];
    const asText = (op) =>
      Object.assign(owner, openShared("text", owner.bytes).edit([{ op, ...line }], owner.memory));
    owner.treat("drop", old(first));
    owner.apply(fresh(first));
    asText("put");
    expect(owner.release()).toBe(`${sample}${comment} of ours\n`);
    asText("restore");
    expect([owner.bytes, owner.memory]).toEqual([sample, undefined]);
  });

  it("keeps bytes that are not UTF-8", () => {
    const head = `${comment} caf\xe9 \xff\xc3\n`;
    expect(edited(format, head + sample, old(first))).toBe(head + edited(format, sample, old(first)));
  });

  it("refuses UTF-16, and a memory from a newer version", () => {
    expect(refusalOf(() => openShared(format, "\xff\xfea\0=\0"))).toMatchObject({
      line: 1,
      message: /UTF-16/,
    });
    expect(refusalOf(() => openShared(format, sample).edit([], { version: 2 })).message).toMatch(
      /newer version/,
    );
  });

  it("means something else after an edit", () => {
    const meaning = (bytes) => openShared(format, bytes).meaning();
    expect(meaning(edited(format, sample, old(first)))).not.toEqual(meaning(sample));
  });
});
