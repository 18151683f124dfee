import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lightfoot, program } from "../support/cli.ts";
import { module } from "../support/documents.ts";
import { Machine, scratchFolder } from "../support/machine.ts";

const PROJECT = join(import.meta.dirname, "../..");
const HEAD = "apiVersion: lightfoot.dev/v1\nkind: Module\n";

test("every error comes in one go, with file, line and a suggestion, and nothing is touched", async () => {
  const machine = new Machine();
  const before = machine.snapshot({ withState: true });
  mkdirSync(join(machine.outside, "site/deep"), { recursive: true });
  writeFileSync(join(machine.outside, "site/a.yaml"), `${HEAD}metadata: {name: a}\nspec:\n  fils: []\n`);
  writeFileSync(
    join(machine.outside, "site/deep/b.yml"),
    `${HEAD}metadata: {name: b}\nspec:\n  files:\n    - {path: /b, contnet: x}\n`,
  );
  writeFileSync(
    join(machine.outside, "site/good.yaml"),
    `${HEAD}metadata: {name: good}\nspec: {files: [{path: /good, content: x}]}\n`,
  );
  for (const command of ["validate", "plan", "apply"]) {
    const { code, stderr } = await lightfoot([command, "-f", "site", "--root", "root"], {
      cwd: machine.outside,
    });
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/site\/a\.yaml:5:[^]*files[^]*site\/deep\/b\.yml:6:[^]*content/),
    ]);
  }
  expect(machine.snapshot({ withState: true })).toEqual(before);
});

test("a document as people save it gives the same machine", async () => {
  const clean = `${HEAD}metadata: {name: a}\nspec:\n  files:\n    - path: /etc/a\n      content: |\n        one\n        two\n  needs: []\n`;
  const machine = new Machine();
  await machine.apply(clean);
  for (const saved of [
    `\uFEFF${clean}`,
    clean.replaceAll("\n", "\r\n"),
    clean.trimEnd(),
    `\n\n---\n${clean}---\n`,
  ]) {
    expect((await machine.plan(saved, "--exit-code")).code).toBe(0);
  }
});

test.each([
  [["aply"], "Did you mean apply"],
  [["apply", "--allow", "everything"], "none, reload, restart, cutover"],
  [["apply", "--prune"], "--prune needs -f"],
  [["apply", "-f", "missing.yaml"], "missing.yaml"],
  [["apply", "site"], "-f site"],
  [["plan", "-f", "a.yaml", "b.yaml"], "-f b.yaml"],
  [["explain", "etc/hosts"], "not an absolute path"],
  [["take", "web"], "no module web"],
  [["release", "web"], "no module web"],
  [["rollback"], "no earlier"],
  [["rollback", "x"], "whole number"],
  [["secret", "get", "db"], "no generated secret"],
  [["validate"], "needs documents"],
])("bad usage exits 2 and touches nothing: %j", async (args, message) => {
  const machine = new Machine();
  const { code, stderr } = await machine.run(...args);
  expect([code, stderr, machine.has("/var")]).toEqual([2, expect.stringContaining(message), false]);
});

test("a --root that is empty or missing is refused", async () => {
  for (const root of ["", join(scratchFolder(), "missing")])
    expect((await lightfoot(["status", "--root", root])).code).toBe(2);
});

test("--version and --help", async () => {
  expect((await lightfoot(["--version"])).stdout.trim()).toBe(
    JSON.parse(readFileSync(join(PROJECT, "package.json"), "utf8")).version,
  );
  expect(await lightfoot(["--help"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Exit codes"),
  });
});

test("commands run in the root, with no shell, and know where it is", async () => {
  const machine = new Machine();
  const validate = [
    "sh",
    "-c",
    'printf "%s|" "$PWD" "$LIGHTFOOT_ROOT" "$0" "$(cat "$1")" > seen',
    "$(touch x); *",
    "{}",
  ];
  await machine.apply(module("a", { files: [{ path: "/etc/a", content: "candidate", validate }] }));
  expect(machine.read("/seen")).toBe(`${machine.root}|${machine.root}|$(touch x); *|candidate|`);
});

test("a missing value blocks only its module, is named, and can come later", async () => {
  const machine = new Machine();
  const reading = module("a", {
    files: [{ path: "/etc/a", template: true, content: "{{ configs.app.port }}" }],
  });
  const blocked = await machine.apply([reading, module("b", {})]);
  expect([blocked.code, blocked.json.modules]).toMatchObject([
    3,
    [{ state: "Blocked", message: expect.stringContaining("configs.app") }, { state: "Ready" }],
  ]);
  await machine.apply({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "app" },
    data: { port: "80" },
  });
  expect(machine.read("/etc/a")).toBe("80");
  expect((await machine.run("release", "ConfigMap/app")).code).toBe(3);
  expect(machine.read("/etc/a")).toBe("80");
});

test("the tour adopts a serving machine, and restarts its process only for the greeting", () => {
  const env = { ...process.env, TMPDIR: scratchFolder() };
  const output = execFileSync(process.execPath, [join(PROJECT, "examples/tour/tour.js"), program()], {
    encoding: "utf8",
    env,
  });
  const [first, second, third] = output.match(/(?<=The shop answers: ).*/g) ?? [];
  expect([second, third]).toEqual([first, expect.stringContaining("Hello from Lightfoot")]);
});
