// A large file of documents is not parsed again while its text is the same. That must never change a result.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { program } from "../support/cli.ts";
import { asText, module, secret, statesOf } from "../support/documents.ts";
import { Machine, scratchFolder, STATE } from "../support/machine.ts";

const CACHE = `${STATE}/parse-cache.json`;
const PADDING = `# ${"x".repeat(70_000)}\n`;
const file = (content, more = {}) => module("a", { files: [{ path: "/etc/a", content, ...more }] });

/** A machine that has applied a large file with these documents, and any others in the same folder. */
async function applied(documents, others = {}) {
  const [machine, folder] = [new Machine(), scratchFolder()];
  const put = (name, text) => fs.writeFileSync(join(folder, name), text);
  const putLarge = (large) => put("large.yaml", PADDING + asText(large));
  const run = (command, ...args) => machine.json(command, "-f", folder, ...args);
  putLarge(documents);
  for (const [name, text] of Object.entries(others)) put(name, text);
  expect((await run("apply")).code).toBe(0);
  return { machine, folder, put, putLarge, run };
}

const keptFiles = (machine) =>
  fs.readdirSync(machine.path(`${STATE}/documents`)).map((name) => `${STATE}/documents/${name}`);

test("the cache is used by the program that wrote it, and by no other", async () => {
  const { machine, folder, run } = await applied(file("one"));
  // With another document in the kept one's place, only a run that parses the text finds nothing to do.
  const other = (await applied(file("two"))).machine;
  machine.write(keptFiles(machine)[0], other.read(keptFiles(other)[0]));
  expect((await run("plan", "--exit-code")).code).toBe(3);

  const build = scratchFolder();
  fs.cpSync(dirname(program()), build, { recursive: true });
  fs.appendFileSync(join(build, "main.cjs"), "\n// A later build.");
  const words = ["plan", "--exit-code", "-f", folder, "--root", machine.root];
  expect(spawnSync(process.execPath, [join(build, "lightfoot.cjs"), ...words]).status).toBe(0);
});

test("a plan and a run with nothing to do write nothing, and report the same with and without it", async () => {
  const list = `kind: List\nitems:\n- ${asText(module("b", {}))}\n- ${asText(file("{{ machine.name }}"))}`;
  const { machine, run } = await applied([module("c", {}), list]);
  const reports = async () => {
    const state = () =>
      Object.entries(machine.snapshot({ withState: true })).filter(([path]) => !path.endsWith("/lock"));
    const before = state();
    const outputs = [(await run("plan")).output, (await run("apply")).output];
    expect(state()).toEqual(before);
    return outputs;
  };
  expect(machine.has(CACHE)).toBe(true);
  const cached = await reports();
  expect(JSON.parse(cached[0]).warnings).toEqual([expect.stringContaining("large.yaml:7:111: Module/a")]);
  machine.remove(CACHE);
  expect(await reports()).toEqual(cached);
});

test("a change of the text is seen, and so is the change back", async () => {
  const { machine, putLarge, run } = await applied(file("one"));
  for (const content of ["two", "one"]) {
    putLarge(file(content));
    await run("apply");
    expect(machine.read("/etc/a")).toBe(content);
  }
});

test("a change of a secret or of the machine's values is seen, and no secret is in the cache", async () => {
  const values = (password, port) =>
    asText([secret("s", { password }), { ...module("m", { vars: { port } }), kind: "Machine" }]);
  const template = file("{{ secrets.s.password }} {{ machine.vars.port }}", { template: true });
  const { machine, put, run } = await applied(template, { "values.yaml": values("hunter2", 1) });
  for (const port of [1, 2]) {
    put("values.yaml", values("hunter3", port));
    await run("apply");
    expect(machine.read("/etc/a")).toBe(`hunter3 ${port}`);
  }
  expect(machine.read(CACHE)).not.toMatch(/hunter|Secret/);
});

test("a change of a source is seen", async () => {
  const { machine, put, run } = await applied(file(undefined, { source: "a.txt" }), { "a.txt": "one" });
  put("a.txt", "two");
  await run("apply");
  expect(machine.read("/etc/a")).toBe("two");
});

test("a new file in the folder is seen, and a conflict with it names the line in the cached one", async () => {
  const { put, run } = await applied([module("b", {}), file("one")]);
  put("more.yaml", asText(file("two")));
  const { code, json } = await run("apply");
  expect([code, json.errors[0].message]).toEqual([2, expect.stringMatching(/twice, at .*large.yaml:4 /)]);
});

test("drift is seen though the file keeps its size and times", async () => {
  const { machine, run } = await applied(file("one"));
  const times = join(scratchFolder(), "times");
  spawnSync("touch", ["-r", machine.path("/etc/a"), times]);
  const { mtimeMs } = machine.stat("/etc/a");
  machine.write("/etc/a", "two");
  spawnSync("touch", ["-r", times, machine.path("/etc/a")]);
  expect(machine.stat("/etc/a").mtimeMs).toBe(mtimeMs);
  expect(statesOf(await run("apply"))).toEqual({ a: "Drifted" });
});

test.each([
  ["a Secret", [file("one"), secret("s", { password: "hunter2" })]],
  ["a sensitive entry", file("hunter2", { sensitive: true })],
  [
    "a warning of how it was typed",
    asText(module("a", { edits: [{ path: "/a.json", set: { a: "yes" } }] })).replace('"yes"', "yes"),
  ],
])("a text with %s is not cached", async (_name, documents) => {
  expect((await applied(documents)).machine.has(CACHE)).toBe(false);
});

test.each([
  ["cut short", (machine) => machine.write(CACHE, machine.read(CACHE).slice(0, 90))],
  ["of a newer version", (machine) => machine.write(CACHE, '{"version":2}')],
  ["a folder", (machine) => [machine.remove(CACHE), machine.write(`${CACHE}/inner`, "")]],
  ["naming a kept document that is gone", (machine) => machine.remove(keptFiles(machine)[0])],
])("a cache that is %s is harmless", async (_name, damage) => {
  const { machine, putLarge, run } = await applied(file("one"));
  damage(machine);
  expect(statesOf(await run("apply"))).toEqual({ a: "Ready" });
  putLarge(file("two"));
  expect([(await run("apply")).code, machine.read("/etc/a")]).toEqual([0, "two"]);
});
