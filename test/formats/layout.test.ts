import { describe, expect, it } from "vitest";
import { edited, Owner } from "./support/owner.ts";

describe("new text follows the file", () => {
  it.each([
    [
      "json",
      "tabs",
      '{\n\t"a" : 1\n}\n',
      { set: { t: { b: 2 } } },
      '{\n\t"a" : 1,\n\t"t" : {\n\t\t"b" : 2\n\t}\n}\n',
    ],
    [
      "json",
      "a comment on the last key",
      '{\n  "a": 1 // a\n}',
      { set: { b: 2 } },
      '{\n  "a": 1, // a\n  "b": 2\n}',
    ],
    ["json", "an empty table", "{}\n", { add: { l: [1] } }, '{\n  "l": [\n    1\n  ]\n}\n'],
    ["json", "a tight list", '{"l": [1,22]}', { add: { l: [3] } }, '{"l": [1,22,3]}'],
    ["json", "null for a list", '{"l": null}', { add: { l: [3] } }, '{"l": [3]}'],
    [
      "json",
      "a key of JavaScript's",
      "{ }",
      JSON.parse('{"set": {"__proto__": 1}}'),
      '{\n  "__proto__": 1\n}',
    ],
    [
      "yaml",
      "four spaces and flush lists",
      "a:\n    l:\n    - 1\n",
      { add: { b: { m: [{ x: 1, z: 2 }] } } },
      "a:\n    l:\n    - 1\nb:\n    m:\n    - x: 1\n      z: 2\n",
    ],
    ["yaml", "quotes and a comment", "a: 'x' # why\n", { set: { a: "it's" } }, "a: 'it''s' # why\n"],
    [
      "yaml",
      "text that reads as something else",
      "",
      { set: { a: "no", b: "0644", c: "1:30" } },
      'a: "no"\nb: "0644"\nc: "1:30"\n',
    ],
    ["yaml", "a table that loses its last key", "a:\n  b: 1\nc: 2\n", { remove: ["a.b"] }, "a: {}\nc: 2\n"],
    [
      "yaml",
      "an inherited key",
      "a: &a {k: 1}\nb:\n  <<: *a\n",
      { set: { b: { k: 2 } } },
      "a: &a {k: 1}\nb:\n  <<: *a\n  k: 2\n",
    ],
    ["yaml", "an end marker", "---\n...\n", { set: { a: 1 } }, "---\na: 1\n...\n"],
    [
      "toml",
      "indented tables",
      "[a]\n  [a.b]\n    k = 1\n",
      { set: { a: { "c.d": { k: 2 } } } },
      '[a]\n  [a.b]\n    k = 1\n\n  [a."c.d"]\n    k = 2\n',
    ],
    ["toml", "dotted keys", "a.b=1\n[t]\n", { set: { a: { c: 2 } } }, "a.b=1\na.c=2\n[t]\n"],
    [
      "toml",
      "a first top-level key",
      "# file\n\n# t\n[t]\n",
      { set: { v: 2 } },
      "# file\nv = 2\n\n# t\n[t]\n",
    ],
    [
      "toml",
      "a list of tables",
      '[[r]]\nn = "a"\n',
      { add: { r: [{ n: "b" }] } },
      '[[r]]\nn = "a"\n\n[[r]]\nn = "b"\n',
    ],
    [
      "ini/plain",
      "a continued line",
      "[Service]\nExecStart=a \\\n  b\nUser=x\n",
      { set: { Service: { ExecStart: ["", "c; d"] } } },
      "[Service]\nExecStart=\nExecStart=c; d\nUser=x\n",
    ],
    [
      "ini/plain",
      "a list that was cleared",
      "[Unit]\nAfter=a\nAfter=\n",
      { add: { Unit: { After: ["a"] } } },
      "[Unit]\nAfter=a\nAfter=\nAfter=a\n",
    ],
    [
      "ini/mysql",
      "MySQL",
      "[mysqld]\nbind_address = a # why\n!includedir /d\n",
      { set: { mysqld: { "bind-address": "b#c", "skip-x": null } } },
      '[mysqld]\nbind_address = "b#c" # why\nskip-x\n!includedir /d\n',
    ],
    [
      "ini/php",
      "PHP",
      "[PHP]\na =\n",
      { set: { PHP: { a: "x;y", e: "E_ALL & ~E_NOTICE" } }, block: "b = 1" },
      '[PHP]\na = "x;y"\ne = E_ALL & ~E_NOTICE\n; BEGIN lightfoot app\nb = 1\n; END lightfoot app\n',
    ],
    [
      "ini/samba",
      "Samba",
      "[global]\n   Log  Level = 1\n",
      { set: { global: { "log level": 2 }, s: { "read only": "no" } } },
      "[global]\n   Log  Level = 2\n\n[s]\n   read only = no\n",
    ],
    [
      "ini/plain",
      "krb5",
      "[realms]\n\tA = {\n\t\tkdc = a\n\t}\n",
      { add: { realms: { A: { kdc: ["b"] }, B: { kdc: ["c"] } } } },
      "[realms]\n\tA = {\n\t\tkdc = a\n\t\tkdc = b\n\t}\n\tB = {\n\t\tkdc = c\n\t}\n",
    ],
    [
      "ini/plain",
      "yum's deeper lines",
      "[r]\nbaseurl=http://a\n  http://b?c=d\nk=1\n",
      { remove: ["r.baseurl"] },
      "[r]\nk=1\n",
    ],
    [
      "env",
      "exports and quotes",
      'export A="1" # why\n',
      { set: { A: 2, B: "$x" } },
      "export A=\"2\" # why\nexport B='$x'\n",
    ],
    [
      "env",
      "an assignment that may not run",
      "if x; then\n  A=1\nfi\ncat <<E\nA=2\nE\n",
      { set: { A: 3 } },
      "if x; then\n  A=1\nfi\ncat <<E\nA=2\nE\nA=3\n",
    ],
    ["hosts", "a column", "::1        a\n", { set: { b: "10.0.0.1" } }, "::1        a\n10.0.0.1   b\n"],
    [
      "hosts",
      "a name on a shared line",
      "10.0.0.1\ta b # c\n",
      { set: { B: "10.0.0.2" } },
      "10.0.0.1\ta # c\n10.0.0.2\tb\n",
    ],
    ["hosts", "another spelling of the address", "FD00:0::1 a\n", { set: { a: "fd00::1" } }, "FD00:0::1 a\n"],
    [
      "resolv",
      "lists",
      "nameserver ::1\nsearch a # b\n",
      { add: { nameserver: ["10.0.0.1"], search: ["c"] } },
      "nameserver ::1\nnameserver 10.0.0.1\nsearch a c # b\n",
    ],
    [
      "resolv",
      "a domain that search would override",
      "domain a\n",
      { add: { search: ["b"] } },
      "domain a\nsearch a b\n",
    ],
    [
      "sshd",
      "its first value",
      "usepam=yes\nUsePAM yes\n",
      { set: { UsePAM: false } },
      "usepam=no\nUsePAM yes\n",
    ],
    [
      "sshd",
      "a list of words",
      "AllowUsers a b\n",
      { add: { allowusers: ["b", "c"] } },
      "AllowUsers a b\nAllowUsers c\n",
    ],
    [
      "sshd",
      "a line that only a Match block has",
      "Port 1\n# m\nMatch all\nUsePAM no\n",
      { lines: ["UsePAM no"] },
      "Port 1\nUsePAM no\n# m\nMatch all\nUsePAM no\n",
    ],
    [
      "text",
      "lines and a block",
      "a  \n",
      { lines: ["a", "b"], block: "c" },
      "a  \nb\n# BEGIN lightfoot app\nc\n# END lightfoot app\n",
    ],
  ])("%s with %s", (format, _, before, entry, after) => {
    expect(edited(format, before, entry)).toBe(after);
  });
});

describe("a release keeps what others did since", () => {
  const inTable = { set: { t: { k: 1 } } };

  it.each([
    [
      "json",
      "a key in our table",
      "{}",
      inTable,
      ['"k": 1', '"k": 1,\n    "o": 2'],
      '{\n  "t": {\n    "o": 2\n  }\n}',
    ],
    [
      "json",
      "a new layout",
      '{"a":1,"b":2}',
      { remove: ["b"] },
      ['{"a":1}', '{\n  "a": 1\n}'],
      '{\n  "a": 1,"b":2\n}',
    ],
    [
      "json",
      "one line for many",
      '{\n  "a": 1,\n  "b": 2\n}',
      { remove: ["b"] },
      [/\s/g, ""],
      '{"a":1,"b":2}',
    ],
    [
      "yaml",
      "a key in a table that we emptied",
      "t:\n  k: 1\n",
      { remove: ["t.k"] },
      ["{}", "{o: 2}"],
      "t: {o: 2, k: 1}\n",
    ],
    ["toml", "a comment on our line", "", inTable, ["k = 1", "k = 1 # theirs"], "# theirs\n"],
    ["ini/plain", "a key in our section", "", inTable, ["k=1\n", "k=1\no=2\n"], "[t]\no=2\n"],
    [
      "ini/plain",
      "a deleted section",
      "[t]\nk=1\n[u]\n",
      { remove: ["t.k"] },
      ["[t]\n", ""],
      "[u]\n\n[t]\nk=1\n",
    ],
    ["hosts", "a name on our line", "", { set: { a: "10.0.0.1" } }, [" a", " a b"], "10.0.0.1 b\n"],
    [
      "hosts",
      "a new address for the line that we left",
      "10.0.0.1 a b\n",
      { remove: ["b"] },
      ["0.1", "0.2"],
      "10.0.0.2 a\n10.0.0.1 b\n",
    ],
    ["env", "a line after ours", "A=1", { set: { B: 2 } }, ["B=2\n", "B=2\nC=3\n"], "A=1\nC=3\n"],
  ])("%s with %s", (format, _, before, entry, [pattern, replacement], after) => {
    const owner = new Owner(format, before);
    owner.bytes = owner.apply(entry).replace(pattern, replacement);
    expect(owner.release()).toBe(after);
  });

  it("removes a section made as ini once a line added as text has left it", () => {
    const owner = new Owner("ini/plain", "[a]\n");
    owner.apply(inTable);
    owner.format = "text";
    owner.apply({ lines: ["j=2"] });
    owner.format = "ini/plain";
    expect(owner.treat("restore", inTable)).toBe("[a]\n\n[t]\nj=2\n");
    owner.format = "text";
    expect(owner.release()).toBe("[a]\n");
  });
});
