import { describe, expect, it } from "vitest";
import { openShared } from "../../src/formats/index.ts";
import { meaningOf } from "./support/owner.ts";

describe("meaning", () => {
  it.each([
    ["json", '{"a":1,"b":[2]}', '// c\n{ "b": [ 2, ], "a": 1.0 }'],
    ["yaml", "a: x\nb: [2]\nc: true", "# c\nc: yes\nb:\n- 2\na: 'x'\n"],
    ["yaml", "a: &a {k: 1}\nb: {<<: *a}", "a: {k: 1}\nb: {k: 1}"],
    ["toml", "a.b = 16\nc = 'x'", 'c = "x" # c\r\n[a]\r\nb = 0x10'],
    ["ini/plain", "[a]\nk=1\nj=x y\n[b]\nk=2", "; c\n[b]\nk = 2\n[a]\nj=x \\\n# c\n  y\n\nk=1\n"],
    ["ini/mysql", "[mysqld]\na-b=x", '[mysqld]\na_b = "x" # c'],
    ["env", "A=1\nB='x y'", '# c\nB=0\nB="x y" # c\nA="1"\n'],
    ["docker-env", "A=1\nB=2", "# c\n  B=2\r\nA=1\r\n"],
    ["hosts", "10.0.0.1 a b c\n::1 d", "0::1\tD # c\n10.0.0.1  a c b\n"],
    ["resolv", "search a\noptions x y:2", "options y:1\nsearch b\n# c\ndomain a\noptions y:2 x"],
    ["sshd", "Port 1\nUsePAM no", '# c\nusepam="no"\nPORT  1 # c\nUsePAM yes'],
  ])("of %s is the same for %j and %j", (format, a, b) => {
    expect(meaningOf(format, a)).toEqual(meaningOf(format, b));
  });

  it.each([
    ["json", "[1,2]", "[2,1]"],
    ["json", "9223372036854775807", "9223372036854775806"],
    ["yaml", "a: no", "a: 'no'"],
    ["yaml", "a: !x 1", "a: !y 1"],
    ["yaml", "a: 1\n---\nb: 1", "a: 1\n---\nb: 2"],
    ["toml", "a = 1979-05-27", "a = '1979-05-27'"],
    ["ini/plain", "[a]\nk=1\nk=2", "[a]\nk=2\nk=1"],
    ["ini/plain", "[a]\nk=1 # x", "[a]\nk=1 # y"],
    ["ini/plain", "[a]\nwho knows", "[a]\nwho cares"],
    ["ini/mysql", "[client]\npassword", "[client]\npassword="],
    ["ini/plain", "[a]\nk=1\n!include x", "[a]\n!include x\nk=1"],
    ["ini/plain", "[Route]\na=1\nb=2\n[Route]\na=3", "[Route]\na=1\n[Route]\na=3\nb=2"],
    ["env", "A=1\nB=$A", "B=$A\nA=1"],
    ["env", "A=$B", "A='$B'"],
    ["env", "A=1", "export A=1"],
    ["env", ". /a", ". /b"],
    ["docker-env", "A=1", 'A="1"'],
    ["hosts", "10.0.0.1 a b", "10.0.0.1 b a"],
    ["hosts", "10.0.0.1 a\n10.0.0.2 a", "10.0.0.2 a\n10.0.0.1 a"],
    ["hosts", "what is this", "what is that"],
    ["resolv", "nameserver ::1\nnameserver ::2", "nameserver ::2\nnameserver ::1"],
    ["resolv", "search a b", "search b a"],
    ["sshd", "UsePAM no\nUsePAM yes", "UsePAM yes\nUsePAM no"],
    ["sshd", "Banner a\nInclude x", "Include x\nBanner a"],
    [
      "sshd",
      "Match User a\nBanner a\nMatch Host b\nBanner b",
      "Match Host b\nBanner b\nMatch User a\nBanner a",
    ],
    ["text", "a", "a\n# b"],
  ])("of %s differs between %j and %j", (format, a, b) => {
    expect(meaningOf(format, a)).not.toEqual(meaningOf(format, b));
  });

  it("of ini is sections of keys with text or lists of it", () => {
    expect(meaningOf("ini/plain", "top=1\n[a]\nk=1\nk=\nodd line\nR = {\nkdc = x\n}\n[b]")).toEqual({
      "": { top: "1" },
      a: { k: ["1", ""], "": "odd line", "R.kdc": "x" },
      b: {},
    });
  });

  it("of one key leaves out the others, unless its value is computed from them", () => {
    expect(meaningOf("json", '{"db": {"host": "a", "port": 1}}', ["db", "host"])).toBe("a");
    expect(meaningOf("ini/plain", "[a]\nk=1", ["a", "j"])).toBeUndefined();
    expect(meaningOf("env", "A=1\nB=$A", ["A"])).toBe("1");
    expect(meaningOf("env", "A=1\nB=$A", ["B"])).not.toEqual(meaningOf("env", "A=2\nB=$A", ["B"]));
  });
});

describe("a dotted key", () => {
  it.each([
    ["json", '{"a.b": {"c": 1}}', "a.b.c", ["a.b", "c"]],
    ["toml", '[p."io.x"]', "p.io.x.k", ["p", "io.x", "k"]],
    ["ini/php", "[PHP]\nsession.save_path=/a", "PHP.session.save_path", ["PHP", "session.save_path"]],
    ["ini/plain", "[realms]\nA.COM = {\nkdc = a\n}", "realms.A.COM.kdc", ["realms", "A.COM", "kdc"]],
    ["ini/plain", "a.b=1", "a.c", ["a.c"]],
    ["hosts", "", "Db.Mesh", ["db.mesh"]],
    ["sshd", "", "usepam", ["UsePAM"]],
  ])("in %s %j reads %s by the file", (format, file, spelling, path) => {
    expect(openShared(format, file).pathOf(spelling)).toEqual(path);
  });

  it("is refused where two paths spell it", () => {
    expect(() => openShared("json", '{"a.b": 1, "a": {"b": 2}}').pathOf("a.b")).toThrow(/could mean both/);
  });
});
