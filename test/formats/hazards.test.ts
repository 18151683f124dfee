import { describe, expect, it } from "vitest";
import { openShared } from "../../src/formats/index.ts";
import { edited, key, Owner, refusalOf } from "./support/owner.ts";

const refusal = (...given) => refusalOf(() => edited(...given));

describe("the bytes of a file", () => {
  it("starts a new line after a last line that has no line end", () => {
    expect(edited("hosts", "127.0.0.1 localhost", { set: { db: "192.0.2.10" } })).toBe(
      "127.0.0.1 localhost\n192.0.2.10 db\n",
    );
  });

  it("matches and writes CRLF lines", () => {
    const file = "[a]\r\nk=1\r\n";
    expect(edited("ini/plain", file, { set: { a: { k: 1 } } })).toBe(file);
    expect(edited("ini/plain", file, { set: { a: { j: 2 } } })).toBe("[a]\r\nk=1\r\nj=2\r\n");
  });

  it.each(["\xef\xbb\xbf", "# caf\xe9\n"])("changes one byte after %j", (head) => {
    expect(edited("ini/plain", `${head}[a]\nk=1\n`, { set: { a: { k: 2 } } })).toBe(`${head}[a]\nk=2\n`);
  });
});

describe("repeated keys", () => {
  const file = "[php]\nextension=a.so\nextension=b.so\n[mail]\n";

  it("survive an edit elsewhere", () => {
    expect(edited("ini/plain", file, { set: { mail: { x: 1 } } })).toBe(`${file}x=1\n`);
  });

  it("refuse one value as ambiguous", () => {
    const error = refusal("ini/plain", file, { set: { php: { extension: "c.so" } } });
    expect([error.line, error.message]).toEqual([3, expect.stringMatching(/use add .* replace them all/)]);
  });

  it("take one more from add, and are all replaced by a list", () => {
    const values = { php: { extension: ["c.so"] } };
    expect(edited("ini/plain", file, { add: values })).toBe(file.replace("[mail]", "extension=c.so\n[mail]"));
    expect(edited("ini/php", file, { set: values })).toBe("[php]\nextension=c.so\n[mail]\n");
  });
});

describe("neighbours in nested formats", () => {
  it("keeps large integers, fractions and the order of keys in JSON", () => {
    const members = '"b":9223372036854775807,"f":1.0,"10":1,"2":2';
    expect(edited("json", `{${members}}`, { set: { debug: true } })).toBe(`{${members},"debug":true}`);
  });

  it("keeps YAML's comments and anchors, and never edits through an alias", () => {
    const file = "---\n# keep\nz: &d {mtu: 1500}\na: *d\nn: 1\n";
    expect(edited("yaml", file, { set: { n: 2 } })).toBe(file.replace("n: 1", "n: 2"));
    expect(refusal("yaml", file, { set: { a: { mtu: 9000 } } }).message).toMatch(/alias/);
    expect(refusal("yaml", file, { set: { z: { mtu: 9000 } } }).message).toMatch(/change something else/);
  });

  it.each([
    ["toml", "imports", (items) => `imports = [${items}]\n`],
    ["json", "insecure-registries", (items) => `{"insecure-registries": [${items}]}\n`],
  ])("joins a shared %s list, and withdraws only what it added", (format, name, fileWith) => {
    const owner = new Owner(format, fileWith('"/a"'));
    expect(owner.apply({ add: { [name]: ["/b"] } })).toBe(fileWith('"/a", "/b"'));
    expect(owner.release()).toBe(fileWith('"/a"'));
    expect(owner.apply({ add: { [name]: ["/a"] } })).toBe(fileWith('"/a"'));
    expect(owner.release()).toBe(fileWith('"/a"'));
  });
});

describe("order that has meaning", () => {
  it("puts a global sshd key above the first Match block", () => {
    const block = "Match User backup\n  PasswordAuthentication yes\n";
    expect(edited("sshd", block, { set: { PasswordAuthentication: "no" } })).toBe(
      `PasswordAuthentication no\n${block}`,
    );
  });

  it("keeps a host's other address family, and the first name of an address", () => {
    const file = "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 web # me\n";
    expect(edited("hosts", file, { set: { localhost: "127.0.0.1", db: "127.0.1.1" } })).toBe(
      `${file}127.0.1.1 db\n`,
    );
    expect(edited("hosts", `10.0.0.1 db\n${file}`, { set: { db: "127.0.1.1" } })).toBe(
      `${file}127.0.1.1 db\n`,
    );
  });
});

describe("the two kinds of env file", () => {
  const value = 'a b"c\\d$e#f';

  it.each([
    ["env", 'X="a b\\"c\\\\d\\$e#f"\n'],
    ["docker-env", `X=${value}\n`],
  ])("gives the reader of %s the exact bytes, and refuses a line break", (format, expected) => {
    expect(edited(format, "X=1\n", { set: { X: value } })).toBe(expected);
    expect(openShared(format, expected).read(key("X"))).toBe(value);
    expect(edited(format, "X=1\n", { set: { X: "pa$$w$&d" } })).toContain("pa$$w$&d");
    expect(refusal(format, "X=1\n", { set: { X: "a\nY=2" } }).message).toMatch(/line break/);
  });
});

describe("a table that we made, and others have emptied", () => {
  it.each([
    ["json", "{}\n", /"port": 1/, ""],
    ["yaml", "top: 1\n", /\n +port: 1/, " {}"],
    ["toml", "top = 1\n", /port = 1\n/, ""],
    ["ini/plain", "[top]\nk=1\n", /port=1\n/, ""],
  ])("is in the way of no other key, in %s", (format, bytes, ours, theirs) => {
    const owner = new Owner(format, bytes);
    owner.apply({ set: { legacy: { port: 1 }, cache: { size: 2 } } });
    expect(owner.bytes).toMatch(ours);
    owner.bytes = owner.bytes.replace(ours, theirs);
    expect(owner.apply({ set: { cache: { size: 3 } } })).toMatch(/size\W+3/);
    expect(owner.treat("restore", { set: { cache: { size: 3 } } })).not.toContain("cache");
    expect(owner.release()).not.toContain("legacy");
  });
});
