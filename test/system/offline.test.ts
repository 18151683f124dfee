import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import { asText, disruptionsOf, module, secret, statesOf } from "../support/documents.ts";
import { traced } from "../support/faults.ts";
import { Machine, scratchFolder } from "../support/machine.ts";

const SYSCTL_FILE = "/etc/sysctl.d/99-zz-lightfoot.conf";
const KEYS = "/var/home/core/.ssh/authorized_keys";
const PASSWD = `core:x:${process.getuid()}:${process.getgid()}::/var/home/core:/bin/sh\n`;

const server = (more = {}) =>
  module("server", {
    packages: [{ name: "nginx" }],
    groups: [{ name: "crew" }],
    users: [{ name: "core", groups: ["crew"], sshAuthorizedKeys: ["ssh-ed25519 OURS\r\n"] }],
    directories: [{ path: "/srv/site", owner: "www-data" }],
    services: [{ name: "nginx", enabled: true }],
    sysctl: { "net/ipv4/ip_forward": true, "net.ipv4.tcp_rmem": "1  2\t3" },
    kernelArguments: ["nosmt"],
    ...more,
  });

test("under --root, files are written, all that needs the real machine is skipped, and no program is run", async () => {
  const machine = new Machine({ "/etc/passwd": PASSWD, [KEYS]: "ssh-rsa THEIRS\n", "/etc/default/grub": "" });
  const { "/srv/site": _, ...before } = machine.snapshot();
  const { result, steps } = await traced(machine, ["apply"], server());
  expect([result.code, result.json.level], result.output).toEqual([0, "cutover"]);
  expect(steps.filter((step) => /^run (?!cp )/.test(step))).toEqual([]);
  expect(result.json.changes.filter(({ skipped }) => skipped).map(({ resource }) => resource)).toEqual([
    "package:nginx",
    "group:crew",
    "user:core",
    "sysctl:net.ipv4.tcp_rmem",
    "sysctl:net.ipv4.ip_forward",
    "kernelArgument:nosmt",
  ]);
  expect(result.json.disruptions).toMatchObject([{ action: "reboot", skipped: true, done: false }]);
  expect(machine.read(SYSCTL_FILE)).toMatch(/^net.ipv4.tcp_rmem ?= ?1 2 3\nnet.ipv4.ip_forward ?= ?1\n$/);
  expect(machine.read(KEYS)).toBe("ssh-rsa THEIRS\nssh-ed25519 OURS\n");
  expect(machine.read("/etc/default/grub.d/zz-lightfoot.cfg")).toBe(
    'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX nosmt"\n',
  );
  expect((await machine.json("plan", "--exit-code")).code).toBe(0);

  machine.write(KEYS, "ssh-rsa THEIRS\n");
  expect(statesOf(await machine.json("status"))).toEqual({ server: "Drifted" });
  expect((await machine.json("release", "server")).code).toBe(0);
  expect([machine.snapshot(), machine.read(KEYS)]).toEqual([before, "ssh-rsa THEIRS\n"]);
});

test("two modules share a user and a key, which stays until the last lets go", async () => {
  const machine = new Machine({ "/etc/passwd": PASSWD });
  const keys = (name, ...sshAuthorizedKeys) => module(name, { users: [{ name: "core", sshAuthorizedKeys }] });
  await machine.apply([keys("a", "ssh-rsa A", "ssh-rsa BOTH"), keys("b", "ssh-rsa BOTH")]);
  expect([machine.mode("/var/home/core/.ssh"), machine.mode(KEYS)]).toEqual([0o700, 0o600]);
  await machine.run("release", "a");
  expect(machine.read(KEYS)).toBe("ssh-rsa BOTH\n");
  await machine.run("release", "b");
  expect(machine.has("/var/home/core/.ssh")).toBe(false);
});

test("keys in a file that their user cannot read are warned of", async () => {
  const machine = new Machine({ "/etc/passwd": "core:x:54321:54321::/var/home/core:/bin/sh\n", [KEYS]: "" });
  const keys = module("m", { users: [{ name: "core", sshAuthorizedKeys: ["ssh-rsa A"] }] });
  const warning = `core cannot read ${KEYS}`;
  expect((await machine.plan(keys)).output).not.toContain(warning);
  chmodSync(machine.path(KEYS), 0o600);
  expect((await machine.plan(keys)).output).toContain(warning);
});

test("a sysctl that someone's file sets otherwise is found, or shadowed where that file is read later", async () => {
  const machine = new Machine({
    "/etc/sysctl.d/10-theirs.conf": "# vm.c = 9\r\n-vm/a = 9\r\nvm.same=1\r\n",
    "/etc/sysctl.d/zzz.conf": "vm.b = 9",
  });
  const modules = ["a", "b", "c", "same"].map((name) => module(name, { sysctl: { [`vm.${name}`]: 1 } }));
  const report = await machine.apply(modules);
  expect(statesOf(report)).toEqual({ a: "Held", b: "Blocked", c: "Ready", same: "Ready" });
  expect(report.json.modules[1].message).toContain("shadowed by /etc/sysctl.d/zzz.conf");
  expect(statesOf(await machine.json("take", "a")).a).toBe("Ready");
});

test("plan --from tells a kernel argument's reboot from a package, a user or a sysctl", async () => {
  const folder = scratchFolder();
  const compared = (more, ...args) => {
    writeFileSync(join(folder, "old.yaml"), asText(server()));
    writeFileSync(join(folder, "new.yaml"), asText(server(more)));
    return lightfoot(["plan", "--from", "old.yaml", "-f", "new.yaml", "--json", ...args], { cwd: folder });
  };
  expect((await compared({})).json.changes).toEqual([]);
  const quiet = await compared(
    { packages: [{ name: "nginx", version: "2" }, { name: "jq" }] },
    "--allow",
    "none",
  );
  expect([quiet.code, quiet.json.changes.map(({ action, resource }) => `${action} ${resource}`)]).toEqual([
    0,
    ["update package:nginx", "create package:jq"],
  ]);
  for (const kernelArguments of [[], ["nosmt", "quiet"]]) {
    const loud = await compared({ kernelArguments }, "--allow", "restart");
    expect([loud.code, disruptionsOf(loud)]).toEqual([3, ["reboot machine"]]);
  }
});

test("a group that is rendered from a secret is in no report", async () => {
  const machine = new Machine({ "/etc/passwd": PASSWD });
  const member = (group) => [
    secret("s", { group }),
    module("m", { users: [{ name: "core", template: true, groups: ["{{ secrets.s.group | downcase }}"] }] }),
  ];
  const results = [
    await machine.given("apply", member("CANARY1"), "-v"),
    await machine.given("plan", member("CANARY2")),
    await machine.plan(member("CANARY2")),
    await machine.run("explain", "/etc/group"),
  ];
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  expect(results[1].output).toContain("groups: (not shown: it holds a secret)");
  expect(results.map(({ output }) => output).join()).not.toMatch(/canary/i);
});
