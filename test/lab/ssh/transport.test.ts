// Real ssh, sshd, sudo and systemd. `gate` has Node and a root login. `inner` is behind it, with no Node and a password for sudo.
import { execFileSync, spawn } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { askHistory, open, refusal, visit } from "../../ssh/session-support.ts";
import { program } from "../../support/cli.ts";
import { asText, module } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { SshSite } from "../support/ssh.ts";

const PASSWORD = `it's "a" $ecret\\ ü`;
const CACHE = "/var/lib/lightfoot-cache";

let lab: Lab;
let site: SshSite;
let gate: Host;
let inner: Host;
/** Puts the real ssh on the lab's network, for sessions that the test opens itself. */
let env;

beforeAll(async () => {
  lab = await startLab();
  site = new SshSite(lab);
  gate = await site.host("gate");
  inner = await site.host("inner", { hasNode: false, sudo: PASSWORD, behind: gate });
  mkdirSync(join(site.folder, "bin"));
  const ssh = `#!/bin/sh\nexec setsid ${lab.enter.join(" ")} /usr/bin/ssh -F ${site.config} "$@"\n`;
  writeFileSync(join(site.folder, "bin/ssh"), ssh, { mode: 0o755 });
  env = { PATH: `${site.folder}/bin:${process.env.PATH}` };
});
afterAll(async () => {
  await lab?.stop();
  site?.remove();
});

const failedPasswords = async () =>
  (await inner.run("journalctl --sync; journalctl -t sudo -o cat")).match(/authentication failure/g)
    ?.length ?? 0;

test("through a jump host and sudo's password, a host with no Node is sent one, once", async () => {
  expect((await site.ssh("inner", "true", ["-J", "none"])).stderr).toContain("Permission denied");
  await inner.run(String.raw`sed -i '1i printf "Hello\\033[2J"' ~deploy/.bashrc`);
  const session = await open(env, "inner", { sudoPassword: PASSWORD });
  expect(session.notices).toEqual([
    expect.stringMatching(/no Node that will do, so this computer's Node .* is sent/),
  ]);
  await askHistory(session);
  const everyProcess = "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null; :";
  expect(await inner.run(everyProcess)).toContain("lightfoot.cjs\0remote");
  expect(await inner.run(`${everyProcess}; journalctl -o cat`)).not.toContain("$ecret");
  await session.close();
  expect(await inner.run(`find ${CACHE} ! -user root -o -perm /022`)).toBe("");
  expect(await visit(env, "inner", { sudoPassword: PASSWORD })).toEqual([]);
  expect(await failedPasswords()).toBe(0);
});

test("without a password sudo's refusal is told, and a wrong one stops before it can lock the account", async () => {
  expect(await refusal(open(env, "inner"))).toMatch(/^SudoFailed: .*password is required.*give -K/);
  expect(await failedPasswords()).toBe(0);
  const targets = ["a", "b", "c", "d"].map((name) => ({ name, host: "inner" }));
  const refusals = await Promise.all(
    targets.map((target) => refusal(open(env, target, { sudoPassword: "wrong" }))),
  );
  expect(refusals.filter((text) => text === "SudoFailed: sudo did not accept the password")).toHaveLength(2);
  expect(refusals.filter((text) => text.includes("more tries could lock the account"))).toHaveLength(2);
  expect(await failedPasswords()).toBe(2);
});

test("a password that sudo does not ask for is not sent, and a login shell need not be POSIX", async () => {
  await inner.write("/etc/sudoers.d/easy", "deploy ALL=(ALL) NOPASSWD: ALL\n", 0o440);
  // This computer's fish, and the one library of it that the host lacks.
  const [library] = /\/\S+libpcre2-32\S+/.exec(execFileSync("ldd", ["/usr/bin/fish"], { encoding: "utf8" }));
  await inner.write(library, readFileSync(library));
  await inner.write("/usr/local/bin/fish", readFileSync("/usr/bin/fish"), 0o755);
  await inner.run("chsh -s /usr/local/bin/fish deploy");
  expect((await site.ssh("inner", "echo $FISH_VERSION")).stdout).toMatch(/^\d/);
  expect(await visit(env, "inner", { sudoPassword: "unused" })).toEqual([]);
  await inner.run("rm /etc/sudoers.d/easy; chsh -s /bin/bash deploy");
});

test("root needs no sudo, an unknown host key is refused, and a Node that a user can replace is not run", async () => {
  expect(await visit(env, { name: "gate", host: gate.address, user: "root", port: 22 })).toEqual([]);
  expect(await gate.run(`cat ${CACHE}/programs/*/node`)).toBe("/usr/local/bin/node");
  const stranger = {
    name: "gate",
    host: "gate",
    sshArgs: ["-o", "HostKeyAlias=other", "-o", "BatchMode=yes"],
  };
  expect(await refusal(open(env, stranger))).toMatch(/^Unreachable: .*Host key verification failed/);
  await gate.run("chown nobody /usr/local");
  expect(await refusal(open(env, "gate", { mayInstall: false }))).toMatch(/^NotInstalled/);
  await gate.run("chown root /usr/local");
});

const eventually = (ask) => expect.poll(ask, { timeout: 120_000, interval: 100 });

function documents(...given) {
  const path = join(site.folder, "site.yaml");
  writeFileSync(path, asText(given));
  return ["-f", path];
}

test("a change is finished although its login is killed whole, and so is our side", async () => {
  // As logind's KillUserProcesses does, this kills every process in the login's cgroup.
  await gate.write("/etc/systemd/system/ssh.service.d/kill.conf", "[Service]\nKillMode=control-group\n");
  await gate.run("systemctl daemon-reload");
  const script = "echo >>/run/begun; until [ -e /run/go ]; do sleep 0.1; done; touch /run/done";
  const slow = module("slow", {
    commands: [{ name: "slow", run: ["sh", "-c", script], check: ["test", "-e", "/run/done"] }],
  });
  const args = ["apply", ...documents(slow), "-H", "gate"];
  const { child, result } = site.start(args);
  await eventually(() => gate.exists("/run/begun")).toBe(true);
  child.kill("SIGKILL");
  await gate.run("systemctl restart ssh; touch /run/go");
  await result;
  await eventually(async () => (await gate.lightfoot("history", "--json")).stdout).toContain('"Ready"');
  await eventually(() => gate.run("systemctl list-units --no-legend 'lightfoot-ssh-*'")).toBe("");
  expect(await site.lightfoot(args)).toMatchObject({ code: 0 });
  expect(await gate.read("/run/begun")).toBe("\n");
});

test("after a reboot the cached Node finishes the change, and we log in again", async () => {
  const tuning = module("tuning", {
    files: [{ path: "/etc/tuning", content: "on\n" }],
    services: [{ name: "nginx", reads: [{ path: "/etc/tuning", onChange: "reboot" }] }],
  });
  const args = ["apply", ...documents(tuning), "-H", "inner", "-K", "--allow", "cutover", "--json"];
  const { code, json, output } = await site.lightfoot(args, { input: `${PASSWORD}\n` });
  expect([code, json.machines[0].state], output).toEqual([0, "Ready"]);
  await inner.waitForBoot();
  await eventually(() => inner.run("journalctl -b -u lightfoot-resume -o cat")).toContain(
    "Deactivated successfully",
  );
});

test("at a terminal, ssh's questions come one at a time, and a password is not shown", async () => {
  const config = join(site.folder, "forgetful");
  writeFileSync(config, `UserKnownHostsFile ${config}.known\n${readFileSync(site.config)}`);
  appendFileSync(config, `Host twin\n  HostName ${gate.address}\n  HostKeyAlias twin\n  User root\n`);
  const command = `${process.execPath} ${program()} history -H gate -H twin -K --ssh-config ${config}`;
  const terminal = spawn(lab.enter[0], [...lab.enter.slice(1), "script", "-qec", command, "/dev/null"], {
    env: { ...process.env, SSH_ASKPASS_REQUIRE: undefined },
  });
  const exited = new Promise((resolve) => terminal.on("close", resolve));
  let screen = "";
  terminal.stdout.on("data", (chunk) => (screen += chunk));
  const questions = () => screen.match(/(gate|twin): The authenticity of host[^]*?\(yes\/no/g) ?? [];
  await eventually(() => screen).toContain("Password for sudo: ");
  terminal.stdin.write("hidden words\r");
  for (const count of [1, 2]) {
    await eventually(() => questions().length).toBe(count);
    terminal.stdin.write("yes\r");
  }
  expect(await exited, screen).toBe(0);
  expect(screen).toMatch(/\(yes\/no[^\n]*\? yes\r\n[^]*The authenticity[^]*\? yes\r\n/);
  expect(screen).not.toContain("hidden");
  expect(readFileSync(`${config}.known`, "utf8").match(/^\w+/gm).toSorted()).toEqual(["gate", "twin"]);
});
