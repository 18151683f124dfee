import { execFileSync, spawnSync } from "node:child_process";
import { lchownSync, symlinkSync, truncateSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { idOf, storedForm } from "../../src/config/documents/index.ts";
import { loadDocuments } from "../../src/config/load/index.ts";
import { configMap, errorsOf, folderWith, load, loadFolder, module, revisionOf, secret } from "./support.ts";

const loadPaths = (...paths) => loadDocuments(paths, { identities: [] });
const empty = (name) => module(name, "files: []");
const copying = (source, more = "") => module("m", `files:\n- {path: /etc/a, source: ${source}${more}}`);
const bytesOf = (documents) => revisionOf(documents).modules[0].claims[0].desired.bytes;

describe("finding documents", () => {
  test("a folder is read recursively by name, without hidden files or other types", async () => {
    const documents = await loadFolder({
      "b.yml": empty("b"),
      "a/deep/z.YAML": empty("a"),
      "c.json": JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "c" } }),
      ".git/x.yaml": "[",
      "._b.yml": "\0",
      "b.yml~": "[",
      "README.md": "[",
    });
    expect(documents.map(idOf)).toEqual(["Module/a", "Module/b", "ConfigMap/c"]);
  });

  test("a file that is reached in several ways, one of them a loop, is read once", async () => {
    const folder = folderWith({ "a.yaml": empty("a") });
    symlinkSync("a.yaml", join(folder, "b.yaml"));
    symlinkSync(".", join(folder, "again"));
    expect(await loadPaths(folder, join(folder, "a.yaml"), folder)).toHaveLength(1);
  });

  test("lists, as kubectl prints them, are opened", async () => {
    const item = (name) => ({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name, uid: "1", namespace: "x" },
    });
    const list = { apiVersion: "v1", kind: "List", items: [item("a"), item("b")] };
    expect((await load(JSON.stringify([list, item("c")]))).map(idOf)).toEqual([
      "Secret/a",
      "Secret/b",
      "Secret/c",
    ]);
  });

  test("every path that cannot be read is named", async () => {
    const folder = folderWith({
      "in/latin.yaml": Buffer.from("a: 1\nb: caf\xe9\n", "latin1"),
      "big.yaml": "",
    });
    symlinkSync("gone", join(folder, "in/dangling.yaml"));
    execFileSync("mkfifo", [join(folder, "in/pipe.yaml")]);
    truncateSync(join(folder, "big.yaml"), 192 * 2 ** 20 + 1);
    expect(
      await errorsOf(loadPaths(...["none.yaml", "big.yaml", "in"].map((name) => join(folder, name)))),
    ).toEqual([
      "none.yaml: none.yaml does not exist",
      "big.yaml: big.yaml is larger than 192 MiB",
      "in/dangling.yaml: in/dangling.yaml does not exist",
      "in/latin.yaml:2: in/latin.yaml is not UTF-8 text [Save it as UTF-8.]",
      "in/pipe.yaml: in/pipe.yaml is not a regular file",
    ]);
  });

  test("no documents at all is an error, since pruning would then release everything", async () => {
    expect(await errorsOf(load("# nothing\n---\n"))).toEqual([
      expect.stringContaining("there are no documents in"),
    ]);
  });

  test("a document that is declared twice names both places", async () => {
    expect(await errorsOf(loadFolder({ "a.yaml": empty("m"), "b.yaml": empty("m") }))).toEqual([
      "b.yaml:4: Module/m is declared twice, at a.yaml:4 and at b.yaml:4 [Rename one, or merge them.]",
    ]);
  });

  test("a pipe that is named is read", async () => {
    const pipe = join(folderWith({}), "pipe");
    execFileSync("mkfifo", [pipe]);
    const [documents] = await Promise.all([loadPaths(pipe), writeFile(pipe, empty("piped"))]);
    expect(documents.map(idOf)).toEqual(["Module/piped"]);
  });

  test("standard input is read with its sources in the working folder, and refused when empty", () => {
    const cwd = folderWith({ "a.txt": "beside" });
    const contents = `import { loadDocuments } from "../../src/config/load/index.ts";
      loadDocuments(["-"], { identities: [] }).then(([m]) => m.spec.files[0].content, (e) => e.message).then(console.log);`;
    const stdin = { contents, resolveDir: import.meta.dirname };
    buildSync({
      stdin,
      bundle: true,
      mainFields: ["module", "main"],
      platform: "node",
      format: "esm",
      outfile: join(cwd, "read.mjs"),
    });
    const read = (input) =>
      spawnSync(process.execPath, ["read.mjs"], { cwd, input, encoding: "utf8" }).stdout;
    expect(read(copying("a.txt"))).toBe("beside\n");
    expect(read("")).toBe("standard input is empty\n");
  });
});

describe("source", () => {
  test.each([
    ["a mark and CRLF", "\xef\xbb\xbfa\r\nb"],
    ["binary", "\x00\xff\xfe\n"],
    ["nothing", ""],
    ["braces", "{{ x"],
  ])("keeps every byte of a file with %s", async (_name, bytes) => {
    const files = { "app/m.yaml": copying("./files/a"), "app/files/a": Buffer.from(bytes, "latin1") };
    const documents = await loadFolder(files);
    expect(bytesOf(documents)).toBe(bytes);
    expect(storedForm(documents[0])).not.toContain("source");
  });

  test("is no document, though it is JSON in the folder", async () => {
    expect(bytesOf(await loadFolder({ "m.yaml": copying("a.json"), "a.json": "{ // x\n}" }))).toBe(
      "{ // x\n}",
    );
  });

  test("as a template has its errors placed in its own lines", async () => {
    const files = { "m.yaml": copying("a.conf", ", template: true"), "a.conf": "a\nb\n{{ x | upcsae }}\n" };
    expect(await errorsOf(loadFolder(files))).toEqual([
      expect.stringMatching(/^a.conf:3: .*Did you mean upcase/),
    ]);
  });

  test.each([
    [copying("gone"), "gone does not exist"],
    [copying("sub"), "sub is a folder"],
    [copying("sub/bin", ", template: true"), "cannot be a template"],
    [copying("sub/bin", ", content: x"), "source cannot be given with content"],
  ])("that cannot be used gives one error (%#)", async (text, error) => {
    const errors = await errorsOf(loadFolder({ "m.yaml": text, "sub/bin": Buffer.from([0xff]) }));
    expect(errors).toEqual([expect.stringContaining(error)]);
    expect(errors[0]).toMatch(/^m.yaml:7: /);
  });
});

describe.skipIf(process.getuid() !== 0 && !process.env.CI)(
  "as root, a user's link to a file of root's",
  () => {
    function planted(name) {
      const folder = folderWith({
        "theirs/m.yaml": copying("a"),
        "vault/a": "x",
        "vault/b.yaml": empty("b"),
      });
      symlinkSync("../vault/b.yaml", join(folder, "theirs", name));
      for (const path of ["theirs", `theirs/${name}`]) lchownSync(join(folder, path), 4242, 4242);
      return join(folder, "theirs");
    }

    test.each(["a", "found.yaml"])("is not followed: %s", async (name) => {
      vi.stubEnv("SUDO_UID", undefined);
      expect((await errorsOf(loadPaths(planted(name)))).join()).toContain(
        `${name} is a link that user 4242 owns`,
      );
    });

    test("is followed if that user ran sudo", async () => {
      vi.stubEnv("SUDO_UID", "4242");
      onTestFinished(() => void vi.unstubAllEnvs());
      expect(bytesOf(await loadPaths(planted("a")))).toBe(empty("b"));
    });
  },
);

describe("limits", () => {
  const doubling = (first) =>
    Array.from({ length: 30 }, (_, n) => `x-${n}: &a${n} ${n ? `[*a${n - 1}, *a${n - 1}]` : first}`).join(
      "\n",
    );

  const merging = Array.from(
    { length: 40 },
    (_, n) => `x-${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}\n`,
  ).join("");

  test("the templates of a machine share a limit on what they make", async () => {
    const content = "{% for i in (1..60) %}{{ configs.c.big }}{% endfor %}";
    const files = [0, 1, 2, 3, 4].map((n) => `- {path: /${n}, template: true, content: "${content}"}`);
    const text = configMap("c", `{big: ${"x".repeat(2 ** 20)}}`) + module("m", `files:\n${files.join("\n")}`);
    expect(revisionOf(await load(text)).modules[0].blocked.message).toBe(
      "spec.files[4].content takes this machine's templates past 256 MiB in all",
    );
  });

  test.each([
    ["aliases that multiply values", doubling("1"), "more than 1000000 values"],
    ["aliases that multiply text", doubling("x".repeat(100_000)), "more than 256 MiB"],
    ["an alias inside itself", "a: &a [*a]", "nested more than 64 deep"],
    ["deep YAML", `a: ${"[".repeat(100_000)}`, "nested more than 64 deep"],
    ["deep JSON", "[".repeat(100) + "]".repeat(100), "nested more than 64 deep"],
    ["very deep JSON", "[".repeat(100_000) + "]".repeat(100_000), "nested more than 64 deep"],
    ["one mapping merged along very many ways", `x-0: &a0 {k: 1}\n${merging}<<: *a40`, "has no kind"],
    [
      "a template of too many outputs",
      module("m", `files: [{path: /a, template: true, content: "${"{{1}}".repeat(50_001)}"}]`),
      "more than 50000 tags",
    ],
    ["too many documents", secret("a", "{}").repeat(10_001), "more than 10000 documents"],
  ])("%s", async (_name, text, error) => {
    expect(await errorsOf(load(text))).toEqual([expect.stringContaining(error)]);
  });
});
