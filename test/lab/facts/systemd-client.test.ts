import { afterAll, beforeAll, expect, test } from "vitest";
import { systemdContract } from "../../host/systemd-contract.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { askSystemd, installUnits, SLEEPER, systemdOf, untilIdle } from "../support/systemd.ts";

let lab: Lab;
let host: Host;

const ESCAPED = String.raw`job@a\x2db.service`;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  await installUnits(host, {
    "odd.service": [
      "[Service]",
      "EnvironmentFile=-/etc/odd one.env",
      "EnvironmentFile=-/etc/odd.env",
      String.raw`ExecStart=/bin/sh -c "true\n\nId=other.service\nexec sleep infinity" $WORD`,
    ].join("\n"),
    "odd.service.d/a b.conf": `[Unit]\nWants=${ESCAPED}\n`,
    "job@.service": SLEEPER,
    "-dash.service": SLEEPER,
    "top.service": `[Unit]\nRequires=middle.service\n${SLEEPER}`,
    "middle.service": `[Unit]\nWants=bottom.service\n${SLEEPER}`,
    "bottom.service": SLEEPER,
    "slow.service": "[Service]\nType=oneshot\nExecStart=/bin/sleep infinity\n",
    "fails.service": "[Service]\nType=oneshot\nExecStart=/bin/false\n",
    "broken.service": "[Service]\nType=simple\n",
  });
  await host.run("systemctl start odd.service");
});
afterAll(() => lab.stop());

const ask = (call: string) => askSystemd(host, call);

test("a unit is read whole, whatever its command and its paths hold", async () => {
  const units = await ask(`systemd.show(["odd.service", "nginx.service"])`);
  expect(units.get("odd.service")).toMatchObject({
    name: "odd.service",
    activeState: "active",
    type: "simple",
    mainPid: Number(await host.run("systemctl show -P MainPID odd")),
    invocationId: await host.run("systemctl show -P InvocationID odd"),
    environmentFiles: ["/etc/odd one.env", "/etc/odd.env"],
    execStart: ["/bin/sh -c true\n\nId=other.service\nexec sleep infinity $WORD"],
    canReload: false,
    dependencies: { Wants: [ESCAPED] },
  });
  expect(units.get("nginx.service")).toMatchObject({
    name: "nginx.service",
    canReload: true,
    enablement: "enabled",
  });
});

test("aliases, instances, templates and odd names each get their own answer", async () => {
  const expected = [
    ["sshd.service", "ssh.service", "loaded", "active"],
    ["ssh.service", "ssh.service", "loaded", "active"],
    ["job@.service", "job@.service", "not-found", "inactive"],
    [ESCAPED, ESCAPED, "loaded", "active"],
    ["-.mount", "-.mount", "loaded", "active"],
    ["ng*.service", "ng*.service", "not-found", "inactive"],
    ["--version", "--version", "not-found", "inactive"],
    ["nothing.service", "nothing.service", "not-found", "inactive"],
    ["broken.service", "broken.service", "bad-setting", "inactive"],
    ["-dash.service", "-dash.service", "loaded", "inactive"],
  ];
  const names = JSON.stringify(expected.map(([name]) => name));
  const [units, states] = await ask(`Promise.all([systemd.show(${names}), systemd.states(${names})])`);
  expect([...units].map(([asked, unit]) => [asked, unit.name, unit.loadState, unit.activeState])).toEqual(
    expected,
  );
  expect([...states]).toEqual(expected.map(([asked, , , state]) => [asked, state]));
});

test("a job goes to the one unit that is named, and never to a pattern", async () => {
  await ask(`systemd.act("start", "-dash.service", 60_000)`);
  expect(await ask(`systemd.act("stop", "ng*.service", 60_000)`)).toMatchObject({ reason: "UnitFailed" });
  expect((await ask(`systemd.act("start", "job@.service", 60_000)`)).message).toContain("is a template");
  expect(await host.run("systemctl is-active -- -dash.service nginx")).toBe("active\nactive");
});

test("a survey has the loaded units, and all that an idle one would pull in", async () => {
  const units = await ask(`systemd.survey(["top.service"])`);
  expect(units.get("bottom.service")).toMatchObject({ loadState: "loaded", activeState: "inactive" });
  expect(units.get("sshd.service")).toBe(units.get("ssh.service"));
  expect(units.get("docker.service").dependencies.Requires).toContain("docker.socket");
  expect(units.get("top.service").systemdVersion).toBe(host.suite === "bookworm" ? 252 : 257);
});

test("a hundred units take as many calls as one", async () => {
  const calls = (count: number) =>
    ask(`(async () => {
      const names = Array.from({ length: ${count} }, (_, index) => "job@" + index + ".service");
      await Promise.all([systemd.states(names), systemd.show(names), systemd.survey(names), systemd.resetFailed(names)]);
      return calls.length;
    })()`);
  expect(await calls(100)).toBe(await calls(1));
});

test("a job that fails, or takes too long, is the unit's failure", async () => {
  expect(await ask(`systemd.act("start", "fails.service", 60_000)`)).toEqual({
    reason: "UnitFailed",
    message: "Job for fails.service failed because the control process exited with error code.",
  });
  expect(await ask(`systemd.act("start", "slow.service", 200)`)).toEqual({
    reason: "UnitFailed",
    message: "systemctl start slow.service timed out after 0.2s",
  });
  await host.run("systemctl stop slow.service");
});

test("only the units that are named have their failure cleared", async () => {
  await host.attempt("systemctl start fails.service");
  expect(await ask(`systemd.resetFailed([])`)).toBeUndefined();
  expect(await ask(`systemd.resetFailed(["*", "nothing.service"])`)).toBeUndefined();
  expect(await host.run("systemctl is-failed fails.service")).toBe("failed");
  await ask(`systemd.resetFailed(["nothing.service", "fails.service"])`);
  expect(await host.run("systemctl show -P ActiveState fails.service")).toBe("inactive");
});

const EVERY_CALL = `Promise.all([
  systemd.states(["ssh.service"]), systemd.show(["ssh.service"]), systemd.survey([]),
  systemd.resetFailed(["ssh.service"]), systemd.act("start", "ssh.service", 200),
].map((call) => call.catch((error) => error.reason)))`;
const ALL_UNAVAILABLE = Array.from({ length: 5 }, () => "SystemdUnavailable");

test("systemd is unavailable without systemctl, in a chroot, and where it is not PID 1", async () => {
  expect(await ask(`(process.env.PATH = "/nowhere", ${EVERY_CALL})`)).toEqual(ALL_UNAVAILABLE);
  expect(await ask(`(process.env.SYSTEMD_OFFLINE = "1", ${EVERY_CALL})`)).toEqual(ALL_UNAVAILABLE);
  await host.run("mount -t tmpfs tmpfs /run/systemd");
  const reasons = await ask(EVERY_CALL);
  await host.run("umount /run/systemd");
  expect(reasons).toEqual(ALL_UNAVAILABLE);
});

test("systemd is unavailable while it hangs", async () => {
  // A hundredth of each timeout, so as not to wait them out.
  const reasons = await host.whileSystemdHangs(() => askSystemd(host, EVERY_CALL, 0.01));
  expect(reasons).toEqual(ALL_UNAVAILABLE);
});

test("a reboot gives each unit a new InvocationID", async () => {
  const invocation = () => host.run("systemctl show -P InvocationID nginx");
  const before = await invocation();
  // The shutdown may end the snippet before it has answered.
  const answer = await ask(`systemd.reboot()`).catch(() => undefined);
  expect(answer).toBeUndefined();
  await host.waitForBoot();
  expect(await invocation()).not.toBe(before);
});

systemdContract("the real systemd", () => ({
  systemd: systemdOf(host),
  write: (path, text) => host.write(path, text),
  link: (path, target) => host.run(["ln", "-s", target, path]),
  reboot: () => host.reboot(),
  idle: () => untilIdle(host),
}));
