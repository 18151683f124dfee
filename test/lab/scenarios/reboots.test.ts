import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { livedInHost, pids, THEIR_FATES, THEIR_SURVIVORS, unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled } from "../support/operator.ts";
import { installUnits, SLEEPER } from "../support/systemd.ts";

const site = livedInHost();

const PATH = "/etc/tuning.conf";
const RESUME_UNIT = "/etc/systemd/system/lightfoot-resume.service";

const tuning = (content: string, command = ["grep", "-q", "good", PATH]) =>
  module("tuning", {
    files: [{ path: PATH, content }],
    services: [
      {
        name: "tuner",
        reads: [{ path: PATH, onChange: "reboot" }],
        health: { command, timeout: "1s" },
      },
    ],
  });

const bootId = () => site.host.read("/proc/sys/kernel/random/boot_id");
const untilStatus = (words: RegExp) =>
  expect
    .poll(async () => (await site.operator.run("status")).why("tuning"), { timeout: 120_000, interval: 500 })
    .toMatch(words);

test("a reboot waits for its approval, and is finished after the boot with all that can run running", async () => {
  const { host, operator } = site;
  await installUnits(host, {
    "tuner.service": `${SLEEPER}[Install]\nWantedBy=multi-user.target\n`,
    "by-hand.service": SLEEPER,
  });
  await host.run("systemctl enable --now tuner; systemctl start by-hand");
  const boot = await bootId();

  const waiting = exited(3, await operator.apply(tuning("good\n")));
  expect(waiting.json.level).toBe("cutover");
  expect(waiting.disruptions).toEqual(
    expect.arrayContaining([...THEIR_FATES, "reboot machine", "restart service:by-hand.service restored"]),
  );
  expect(await host.exists(PATH)).toBe(false);

  await operator.run("apply", "--approve", waiting.json.approval);
  await host.waitForBoot();
  await untilStatus(/^AsDeclared/);
  expect(await bootId()).not.toBe(boot);
  expect(Object.keys(await pids(host)).toSorted()).toEqual(THEIR_SURVIVORS);
  expect(await unitProperty(host, "by-hand", "ActiveState")).toBe("active");
  expect(await host.exists(RESUME_UNIT)).toBe(false);
  await expectSettled(operator);

  // A change that is unhealthy after the boot is taken back, which needs another.
  await operator.apply(tuning("bad\n"), "--allow", "cutover");
  await host.waitForBoot();
  await untilStatus(/^HealthFailed/);
  expect(await host.read(PATH)).toBe("good\n");
  expect(Object.keys(await pids(host)).toSorted()).toEqual(THEIR_SURVIVORS);
  expect(await host.exists(RESUME_UNIT)).toBe(false);

  // If that second reboot is refused, the machine still runs with the change, so the old document needs a reboot too.
  const failsAndForbidsReboot = ["sh", "-c", "systemctl mask --runtime reboot.target; false"];
  await operator.apply(tuning("worse\n", failsAndForbidsReboot), "--allow", "cutover");
  await host.waitForBoot();
  await untilStatus(/Undoing it went wrong too/);
  await host.run("systemctl unmask --runtime reboot.target");
  expect(await host.read(PATH)).toBe("good\n");
  expect(await host.exists(RESUME_UNIT)).toBe(false);
  expect(exited(3, await operator.apply(tuning("good\n"))).disruptions).toContain("reboot machine");
  await host.reboot();
  await host.run(["docker", "start", ...THEIR_SURVIVORS]);
  expect((await operator.converge(tuning("good\n"))).disruptions).toEqual([]);
  exited(0, await operator.run("release", "tuning", "--keep"));
});
