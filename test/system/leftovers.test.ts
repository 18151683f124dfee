import { expect, test } from "vitest";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const summaryOf = ({ stdout }) => stdout.match(/.*\d modules?: .*/)[0];
const files = (content) => [{ path: "/etc/app.conf", content }];

test("a failure that is undone whole has changed nothing", async () => {
  const refused = module("m", { files: [{ ...files("new")[0], validate: ["false"] }] });
  expect(summaryOf(await new Machine().given("apply", refused))).toBe(
    "Nothing was changed. 1 module: 1 Failed.",
  );
});

test("the last line and the JSON tell of the commands that ran before a failure", async () => {
  const machine = new Machine();
  const failing = module("m", {
    commands: [
      { name: "first", run: ["touch", machine.path("/first")] },
      { name: "second", run: ["sh", "-c", `touch ${machine.path("/second")}; false`] },
    ],
  });
  expect(summaryOf(await machine.given("apply", failing))).toBe(
    "Done: 1 created; nothing was disturbed. Not undone: command first ran and command second ran. 1 module: 1 Failed.",
  );
  expect([machine.has("/first"), machine.has("/second")]).toEqual([true, true]);
  expect((await machine.apply(failing)).json.leftovers).toEqual([
    { module: "m", resource: "command:second", message: "command second ran" },
  ]);
});

test("the last line tells of an undo that went wrong", async () => {
  const machine = new Machine();
  const run = ["sh", "-c", `test ! -e ${machine.path("/broken")}`];
  const app = (content) =>
    module("m", {
      files: files(content),
      commands: [{ name: "load", run, reads: [{ path: "/etc/app.conf" }] }],
    });
  await machine.apply(app("old"));
  machine.write("/broken", "");
  expect(summaryOf(await machine.given("apply", app("new")))).toBe(
    "Not undone: command load ran and the undo of module m went wrong. 1 module: 1 Failed.",
  );
});

test("a command with a check gets its former state back, and is not named", async () => {
  const machine = new Machine();
  const state = (value) => ({
    name: "state",
    run: ["sh", "-c", `printf ${value} >state`],
    check: ["grep", "-qsx", value, "state"],
  });
  await machine.apply(module("m", { commands: [state("A")] }));
  const failing = module("m", { commands: [state("B"), { name: "migrate", run: ["false"] }] });
  expect(summaryOf(await machine.given("apply", failing))).toBe(
    "Not undone: command migrate ran. 1 module: 1 Failed.",
  );
  expect(machine.read("/state")).toBe("A");
  expect((await machine.apply(module("m", { commands: [state("B")] }))).code).toBe(0);
  expect(machine.read("/state")).toBe("B");
});

test("a check that passed on files which were then taken back is no drift at the next try", async () => {
  const machine = new Machine();
  const guard = ["test", "-e", "etc/app.conf"];
  const app = module("m", {
    files: files("new"),
    commands: [
      { name: "guard", check: guard, run: guard },
      { name: "migrate", run: ["test", "-e", "ready"] },
    ],
  });
  expect((await machine.apply(app)).code).toBe(1);
  machine.write("/ready", "");
  const again = await machine.apply(app);
  expect(again.code, again.output).toBe(0);
});
