import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const FILE = "/etc/default/app";

test.each([
  ["B=1\nA=1 B=2\n", { set: { B: "ours" } }, 2],
  ["B=1\nexport A=1 B=2\n", { set: { B: "ours" } }, 2],
  ["B=1\nif true; then\n  B=2\nfi\n", { set: { B: "ours" } }, 3],
  ["\ufeffB=1\r\ntrue && B=2\r\n", { set: { B: "ours" } }, 2],
  ["A=1; B=2\n", { remove: ["B"] }, 1],
])("in %j, a script would undo %j, so the module is Blocked", async (text, edit, line) => {
  const machine = new Machine({ [FILE]: text });
  const { json } = await machine.apply(module("app", { onFound: "take", edits: [{ path: FILE, ...edit }] }));
  expect(json.modules).toMatchObject([
    { state: "Blocked", reason: "Shadowed", message: expect.stringContaining(`line ${line}`) },
  ]);
  expect(machine.read(FILE)).toBe(text);
});

test.each([
  "A=1 B=2\n",
  "A=1 B=2\nB=1\n",
  'B=1\nif [ -z "$B" ]; then\n  B=default\nfi\n',
  "B=1\nif true; then B=2 true; fi\n",
  "B=1\nf() { local B=2; }; f\n",
])("in %j, the shell ends with the declared value", async (text) => {
  const machine = new Machine({ [FILE]: text });
  const { json } = await machine.apply(
    module("app", { onFound: "take", edits: [{ path: FILE, set: { B: "ours" } }] }),
  );
  expect(json.modules).toMatchObject([{ state: "Ready" }]);
  expect(execFileSync("sh", ["-c", '. "$0"; echo "$B"', machine.path(FILE)], { encoding: "utf8" })).toBe(
    "ours\n",
  );
});
