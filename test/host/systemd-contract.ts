// What the simulator takes systemd to do. It runs against the simulated one here, and against the real one in the lab.
import { beforeAll, beforeEach, describe, expect, test } from "vitest";

const TIMEOUT_MS = 60_000;
const [DB, API, REPORT, WORKER, ABSENT] = ["db", "api", "report", "worker", "absent"].map(
  (name) => `contract-${name}.service`,
);
const INSTALLED = [DB, API, REPORT, WORKER];
export const CONTRACT_UNITS = [...INSTALLED, ABSENT];

export const configOf = (name) => `/etc/contract/${name}.conf`;
const unitPath = (name) => `/etc/systemd/system/${name}`;

/** Like every simulated program, it dies of a configuration that says "fatal", and refuses to reload one. */
function unitText(name, { requires, notifies, reloads }) {
  const check = `grep -qv fatal ${configOf(name)}`;
  return [
    "[Unit]\nStartLimitIntervalSec=0",
    requires && `Requires=${requires}\nAfter=${requires}`,
    "[Service]",
    notifies && "Type=notify\nNotifyAccess=all",
    `ExecStart=/bin/sh -c "${check} ${notifies ? "&& systemd-notify --ready " : ""}&& exec sleep infinity"`,
    reloads && `ExecReload=/bin/${check}`,
    "[Install]\nWantedBy=multi-user.target\n",
  ]
    .filter(Boolean)
    .join("\n");
}

const TRAITS = {
  [DB]: { notifies: true, reloads: true },
  [API]: { requires: DB },
  [REPORT]: { requires: API },
  [WORKER]: {},
};

/**
 * `machineOf()` gives a `systemd`, and `write(path, text)`, `link(path, target)`, `reboot()` and `idle()`, which
 * waits until no job is left.
 */
export function systemdContract(title, machineOf) {
  let machine, systemd;
  const configure = (name, text) => machine.write(configOf(name), `${text}\n`);
  const shown = async (name) => (await systemd.show([name])).get(name);
  const states = async (...names) => [...(await systemd.states(names)).values()];
  const outcomeOf = async (verb, name) => {
    const outcome = await systemd.act(verb, name, TIMEOUT_MS).then(
      () => "done",
      (error) => error.reason,
    );
    await machine.idle();
    return outcome;
  };
  const act = async (verb, name) => expect(await outcomeOf(verb, name)).toBe("done");

  /** The units that have a new InvocationID after the work. */
  async function startedBy(work) {
    const before = await systemd.show(INSTALLED);
    await work();
    const after = await systemd.show(INSTALLED);
    return INSTALLED.filter(
      (name) => ![before.get(name).invocationId, ""].includes(after.get(name).invocationId),
    );
  }

  describe(title, () => {
    beforeAll(async () => {
      machine = machineOf();
      ({ systemd } = machine);
      for (const name of INSTALLED) {
        await machine.write(unitPath(name), unitText(name, TRAITS[name]));
        await configure(name, "sound");
      }
      await systemd.daemonReload();
    });

    beforeEach(async () => {
      for (const name of [DB, WORKER]) {
        await act("stop", name);
        await configure(name, "sound");
      }
      await systemd.resetFailed(INSTALLED);
    });

    test("shows what a unit's file says, and a name with no file as not found", async () => {
      const units = await systemd.survey([DB, API, ABSENT]);
      const idle = { activeState: "inactive", subState: "dead", result: "success" };
      const loaded = { ...idle, loadState: "loaded", canStart: true, enablement: "disabled" };
      expect(units.get(DB)).toMatchObject({ ...loaded, type: "notify", canReload: true });
      expect(units.get(API)).toMatchObject({ ...loaded, type: "simple", canReload: false });
      expect(units.get(API).dependencies.Requires).toContain(DB);
      expect(units.get(ABSENT)).toMatchObject({ ...idle, loadState: "not-found", canStart: false });
      expect(await outcomeOf("start", ABSENT)).toBe("UnitFailed");
    });

    test("gives a new InvocationID at a restart, and at a start only to what was down", async () => {
      const started = [];
      for (const verb of ["start", "start", "reload", "restart", "stop", "restart"])
        started.push((await startedBy(() => act(verb, DB))).length);
      expect(started).toEqual([1, 0, 0, 1, 0, 1]);
      expect((await systemd.survey([])).get(DB)).toMatchObject({
        activeState: "active",
        subState: "running",
      });
    });

    test("starts what a unit requires, and restarts and stops the running units that require it", async () => {
      expect(await startedBy(() => act("start", API))).toEqual([DB, API]);
      expect(await startedBy(() => act("restart", DB))).toEqual([DB, API]);
      await act("start", REPORT);
      expect(await startedBy(() => act("reload", DB))).toEqual([]);
      expect(await startedBy(() => act("restart", API))).toEqual([API, REPORT]);
      expect(await startedBy(() => act("restart", DB))).toEqual([DB, API, REPORT]);
      await act("stop", DB);
      await act("start", DB);
      expect(await states(DB, API, REPORT)).toEqual(["active", "inactive", "inactive"]);
    });

    test("fails the restart of a unit that dies before it is ready, and leaves its dependents down", async () => {
      await act("start", REPORT);
      await configure(DB, "fatal");
      expect(await outcomeOf("restart", DB)).toBe("UnitFailed");
      expect(await shown(DB)).toMatchObject({ activeState: "failed", result: "exit-code" });
      expect(await outcomeOf("start", API)).toBe("UnitFailed");
      await configure(DB, "sound");
      await act("start", DB);
      expect(await states(DB, API, REPORT)).toEqual(["active", "inactive", "inactive"]);
    });

    test("calls the start of a simple unit done although it dies, and keeps the failure until it is reset", async () => {
      await configure(WORKER, "fatal");
      await act("start", WORKER);
      await expect.poll(() => states(WORKER), { timeout: TIMEOUT_MS }).toEqual(["failed"]);
      await act("stop", WORKER);
      expect(await states(WORKER)).toEqual(["failed"]);
      await systemd.resetFailed([WORKER]);
      expect(await states(WORKER)).toEqual(["inactive"]);
    });

    test("fails a reload of what is down, has none, or refuses it, and stops nothing", async () => {
      expect(await outcomeOf("reload", DB)).toBe("UnitFailed");
      await act("start", API);
      await configure(DB, "fatal");
      const started = await startedBy(async () => {
        for (const name of [API, DB]) expect(await outcomeOf("reload", name)).toBe("UnitFailed");
      });
      expect([started, await states(DB, API)]).toEqual([[], ["active", "active"]]);
    });

    test("reads a running unit's new file at a daemon-reload, which restarts nothing", async () => {
      await act("start", WORKER);
      await machine.write(unitPath(WORKER), unitText(WORKER, { reloads: true }));
      expect((await shown(WORKER)).canReload).toBe(false);
      expect(await startedBy(() => systemd.daemonReload())).toEqual([]);
      expect(await shown(WORKER)).toMatchObject({ canReload: true, activeState: "active" });
    });

    test("starts at a boot what is enabled and what that requires, and nothing that was started by hand", async () => {
      await machine.link(unitPath(`multi-user.target.wants/${API}`), unitPath(API));
      for (const name of [REPORT, WORKER]) await act("start", name);
      expect(await startedBy(() => machine.reboot())).toEqual([DB, API]);
      expect(await states(...INSTALLED)).toEqual(["active", "active", "inactive", "inactive"]);
      expect((await shown(API)).enablement).toBe("enabled");
    });
  });
}
