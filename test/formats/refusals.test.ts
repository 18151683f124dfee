import { describe, expect, it } from "vitest";
import { openShared, partsOf } from "../../src/formats/index.ts";
import { Owner, refusalOf } from "./support/owner.ts";

const aliasBomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join(", ");

describe("a file that does not parse", () => {
  it.each([
    ["json", '{\n"a": SECRET\n}', 2],
    ["json", '{\n"a": "SECRET"\n"b": 1}', 3],
    ["json", `\n${"[".repeat(50_000)}`, 2],
    ["yaml", "a: 1\nb: SECRET: x\n", 2],
    ["yaml", "SECRET: 1\nSECRET: 2\n", 2],
    ["yaml", "a: 1\nb: *SECRET\n", 2],
    ["yaml", `a0: &a0 SECRET\nb: {${aliasBomb}}`, 2],
    ["toml", "a = 1\nb = SECRET\n", 2],
    ["toml", "[SECRET]\n[SECRET]\n", 2],
    ["ini/plain", "a=1\n[SECRET\n", 2],
    ["ini/plain", "[a]\nSECRET = {\n[b]\n", 2],
    ["env", "A=1\nB='SECRET\nC=2\n", 2],
    ["env", "A=1\ncat <<SECRET\n", 2],
    ["hosts", "# SECRET\r10.0.0.1 a\r", 1],
    ["docker-env", "A=1\nexport B=SECRET\n", 2],
    ["sshd", 'Port 1\nBanner "SECRET\n', 2],
  ])("gives the line and no content (%s, case %#)", (format, text, line) => {
    const error = refusalOf(() => openShared(format, text));
    expect(error.line).toBe(line);
    expect(error.message).not.toContain("SECRET");
  });
});

describe("a declaration that the format cannot hold", () => {
  it.each([
    ["json", { lines: ["SECRET"] }, /use set or add/],
    ["json", { set: { a: 2 ** 63 } }, /rounded/],
    ["toml", { set: { a: null } }, /no null/],
    ["ini/plain", { set: { s: { "a=b": "SECRET" } } }, /cannot be the name/],
    ["ini/plain", { set: { s: { a: [] } } }, /use remove/],
    ["env", { set: { "a-b": "SECRET" } }, /not a variable's name/],
    ["env", { add: { A: ["SECRET"] } }, /no lists/],
    ["hosts", { set: { "10.0.0.1": "db" } }, /the key is the host's name/],
    ["hosts", { set: { db: "SECRET" } }, /IPv4 or IPv6/],
    ["resolv", { add: { nameservers: ["::1"] } }, /not a key/],
    ["resolv", { add: { search: ["SECRET b"] } }, /one word/],
    ["sshd", { add: { Ciphers: ["SECRET"] } }, /use set/],
    ["sshd", { lines: ["Match User SECRET"] }, /with block/],
    ["text", { set: { a: "SECRET" } }, /no keys/],
    ["text", { lines: ["SECRET\nb"] }, /line break/],
    ["text", { block: "SECRET\n# END lightfoot other" }, /mark a block/],
  ])("is refused without the file (%s, %j)", (format, entry, reason) => {
    const { message } = refusalOf(() => partsOf(format, entry, "app"));
    expect(message).toMatch(reason);
    expect(message).not.toContain("SECRET");
  });
});

describe("an edit that would do harm", () => {
  it.each([
    ["json", '{"a": "SECRET"}', { set: { a: { b: 1 } } }, /a is not a table/],
    ["json", '{"a": "SECRET"}', { add: { a: [1] } }, /a is not a list/],
    ["json", "{}", { set: { a: [1] }, add: { a: [2] } }, /both whole and in parts/],
    ["yaml", "a: 1\n---\nb: 2\n", { set: { a: 2 } }, /several documents/],
    ["yaml", "a: &a {k: 1}\nb: {<<: *a}\n", { remove: ["b.k"] }, /alias/],
    ["yaml", "a: 1\n", { block: "a: SECRET" }, /would not parse/],
    ["toml", "[[r]]\nn = 1\n", { set: { r: { n: 2 } } }, /list of tables/],
    [
      "ini/plain",
      "[Route]\n[Route]\n",
      { set: { Route: { Gateway: "SECRET" } } },
      /several \[Route\] sections/,
    ],
    [
      "ini/samba",
      "[global]\nhosts allow = a\n",
      { add: { global: { "hosts allow": ["SECRET"] } } },
      /only one line/,
    ],
    ["ini/plain", "[a]\n", { set: { a: { k: "SECRET\\" } } }, /backslash/],
    ["ini/plain", "[a]\nk=1 \\", { set: { a: { j: "SECRET" } } }, /would not read back/],
    ["env", "A=1\n", { set: { A: 2 }, lines: ["A=SECRET"] }, /owned by itself/],
    ["hosts", "10.0.0.1 a\n10.0.0.2 a\n", { set: { a: "10.0.0.3" } }, /several values/],
    [
      "resolv",
      "nameserver ::1\nnameserver ::2\nnameserver ::3\n",
      { add: { nameserver: ["::4"] } },
      /first three/,
    ],
    ["resolv", "search a b\n", { set: { domain: "c" } }, /change something else/],
    [
      "sshd",
      "# BEGIN lightfoot app\n# END lightfoot app\nPort 1\n",
      { block: "Match User SECRET" },
      /change something else/,
    ],
    ["text", "# BEGIN lightfoot app\nSECRET\n", { block: "a" }, /mend them by hand/],
    ["text", "", { block: "SECRET\0" }, /NUL/],
  ])("is refused (%s, %j, %j)", (format, text, entry, reason) => {
    const { message } = refusalOf(() => new Owner(format, text).apply(entry));
    expect(message).toMatch(reason);
    expect(message).not.toContain("SECRET");
  });
});
