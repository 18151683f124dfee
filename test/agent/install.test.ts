import * as fs from "node:fs";
import { expect, test } from "vitest";
import { program } from "../support/cli.ts";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const UNIT = "/etc/systemd/system/lightfoot-agent.service";
const LINK = "/etc/systemd/system/multi-user.target.wants/lightfoot-agent.service";

const actionsOf = ({ json }) =>
  json.changes.map(({ action, skipped }) => (skipped ? `skip ${action}` : action));

test("--install writes and enables the unit offline, with the options given, and --uninstall removes it", async () => {
  const machine = new Machine();
  const before = machine.snapshot({ withState: true });
  const options = ["--allow", "reload", "--interval", "5m", "--listen", "[::1]:9000"];
  const dryRun = await machine.run("agent", "--install", "--dry-run", ...options);
  expect(dryRun.stdout).toMatch(/^Would create [^]*ExecStart=/);
  expect(machine.snapshot({ withState: true })).toEqual(before);

  expect(actionsOf(await machine.json("agent", "--install", ...options))).toEqual([
    "create",
    "create",
    "skip start",
  ]);
  const command = `${process.execPath} ${fs.realpathSync(program())} agent`;
  expect(machine.read(UNIT)).toContain(
    `\nExecStart=${command} --allow reload --interval 5m --listen "[::1]:9000"\n`,
  );
  expect([machine.mode(UNIT), fs.readlinkSync(machine.path(LINK))]).toEqual([0o644, UNIT]);
  expect((await machine.run("agent", "--install", ...options)).stdout).toBe("Nothing to do.\n");

  expect(actionsOf(await machine.json("agent", "--install"))).toEqual(["update", "skip start"]);
  expect(machine.read(UNIT)).toContain(`\nExecStart=${command}\n`);
  expect(actionsOf(await machine.json("agent", "--uninstall"))).toEqual(["delete", "delete", "skip stop"]);
  expect([machine.has(UNIT), machine.has(LINK)]).toEqual([false, false]);
});

test("neither a prune nor a rollback removes the unit", async () => {
  const machine = new Machine();
  await machine.apply(module("first", { files: [{ path: "/etc/first", content: "1\n" }] }));
  await machine.run("agent", "--install");
  const unit = machine.read(UNIT);
  expect((await machine.apply(module("second", {}), "--prune")).code).toBe(0);
  expect((await machine.run("rollback", "1")).code).toBe(0);
  expect([machine.read(UNIT), machine.has(LINK), machine.has("/etc/first")]).toEqual([unit, true, true]);
});

test.each([
  ["did not write", "--install", (machine) => machine.write(UNIT, "[Service]\nExecStart=/bin/theirs\n")],
  ["did not write", "--uninstall", (machine) => machine.write(UNIT, "[Service]\nExecStart=/bin/theirs\n")],
  ["is masked", "--install", (machine) => machine.link(UNIT, "/dev/null")],
  [
    "belongs to module own",
    "--install",
    (machine) =>
      machine.apply(
        module("own", { services: [{ name: "lightfoot-agent", unit: "[Service]\nExecStart=/x\n" }] }),
      ),
  ],
])("a unit that is someone else's (%s) is refused by %s", async (complaint, flag, prepare) => {
  const machine = new Machine();
  await prepare(machine);
  const before = machine.snapshot({ withState: true });
  expect(await machine.run("agent", flag)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(complaint),
  });
  expect(machine.snapshot({ withState: true })).toEqual(before);
});
