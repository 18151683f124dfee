import { readlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { disruptionsOf, module, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const UNITS = "/etc/systemd/system";
const unit = (target = "multi-user.target", more = "") =>
  `${more}[Service]\nExecStart=/usr/bin/app\n[Install]\nWantedBy=${target}\n`;
const app = (service) => module("app", { services: [{ name: "app.service", ...service }] });
const VENDOR = { "/usr/lib/systemd/system/app.service": unit() };

test("a unit is written and enabled offline, and what needs systemd is skipped", async () => {
  const machine = new Machine();
  const first = await machine.apply(app({ unit: unit(), enabled: true, state: "running" }));
  expect([first.code, first.json.changes.at(-1)]).toMatchObject([
    0,
    { resource: "service:app.service", skipped: true, done: false },
  ]);
  expect(readlinkSync(machine.path(`${UNITS}/multi-user.target.wants/app.service`))).toBe(
    `${UNITS}/app.service`,
  );

  const changed = app({
    unit: unit(),
    dropins: { limits: "[Service]\nLimitNOFILE=4096\n" },
    enabled: true,
    state: "running",
  });
  const { code, json } = await machine.apply(changed, "--allow", "none");
  expect([code, json.level, json.disruptions]).toMatchObject([
    0,
    "restart",
    [{ target: "service:app.service", action: "restart", skipped: true }],
  ]);
  expect([
    machine.read(`${UNITS}/app.service.d/limits.conf`),
    (await machine.apply(changed)).json.changes,
  ]).toEqual(["[Service]\nLimitNOFILE=4096\n", []]);
});

test("a new [Install] section leaves the machine like one that never had the old", async () => {
  const [updated, fresh] = [new Machine(), new Machine()];
  await updated.apply(app({ unit: unit("a.target"), enabled: true }));
  const second = app({ unit: unit("b.target", "# a comment\n[Unit]\nDescription=New\n"), enabled: true });
  expect(disruptionsOf(await updated.apply(second))).toEqual([]);
  await fresh.apply(second);
  expect(updated.snapshot()).toEqual(fresh.snapshot());
});

test("a vendor's unit is enabled, masked, and given back", async () => {
  const machine = new Machine(VENDOR);
  const before = machine.snapshot();
  await machine.apply(app({ enabled: true }));
  expect(readlinkSync(machine.path(`${UNITS}/multi-user.target.wants/app.service`))).toBe(
    "/usr/lib/systemd/system/app.service",
  );
  await machine.apply(app({ enabled: false, masked: true }));
  expect([
    readlinkSync(machine.path(`${UNITS}/app.service`)),
    machine.has(`${UNITS}/multi-user.target.wants/app.service`),
  ]).toEqual(["/dev/null", false]);
  await machine.run("release", "app");
  expect(machine.snapshot()).toEqual(before);
});

test("a unit that someone enabled is held before it is disabled", async () => {
  const machine = new Machine(VENDOR);
  machine.link(`${UNITS}/multi-user.target.wants/app.service`, "/usr/lib/systemd/system/app.service");
  expect((await machine.apply(app({ enabled: true }), "--dry-run")).json.changes).toEqual([]);
  expect(statesOf(await machine.apply(app({ enabled: false })))).toEqual({ app: "Held" });
});

test("a unit whose file is in /etc cannot be masked, and a missing one cannot be enabled", async () => {
  expect(
    (await new Machine({ [`${UNITS}/app.service`]: unit() }).apply(app({ masked: true }))).json.modules,
  ).toMatchObject([{ state: "Blocked", reason: "CannotMask" }]);
  expect((await new Machine().apply(app({ enabled: true }))).json.modules).toMatchObject([
    { state: "Blocked", reason: "UnitNotFound" },
  ]);
});
