// The wire, through a stand-in for ssh. test/lab/ssh/transport.test.ts has real sshd and sudo.
import { execFileSync, spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { NODE_CHECK } from "../../src/ssh/session/shell.ts";
import { sshArguments } from "../../src/ssh/session/ssh-command.ts";
import { lightfoot, program } from "../support/cli.ts";
import { asText, module } from "../support/documents.ts";
import { scratchFolder } from "../support/machine.ts";
import { standInSsh } from "../support/ssh.ts";
import { askHistory, open, refusal, visit } from "./session-support.ts";

test("one ssh serves a session, through a noisy login, and nothing is written to the machine", async () => {
  const ssh = standInSsh();
  const before = ssh.machine("web").snapshot({ withState: true });
  ssh.setProfile("web", String.raw`echo Welcome; echo warning >&2; printf '\033[2Jno newline'`);
  const session = await open(ssh.env, "web");
  const [first, second] = await Promise.all([askHistory(session), askHistory(session)]);
  expect(JSON.stringify(first)).toContain('"entries":[]');
  expect(second).toEqual(first);
  expect(await refusal(session.ask("no-such-request", {}))).toMatch(/^Failed/);
  await session.close();
  expect(await session.ended).toBeUndefined();
  expect(ssh.calls()).toHaveLength(1);
  expect(ssh.machine("web").snapshot({ withState: true })).toEqual(before);
});

test("a host or a root stays text", async () => {
  const ssh = standInSsh();
  const machine = ssh.machine("-oProxyCommand=false", { "/it's $(a) `b` ü/etc/motd": "" });
  await visit(ssh.env, { name: "web", host: "-oProxyCommand=false", root: machine.path("/it's $(a) `b` ü") });
  expect(ssh.calls()[0].slice(-3)).toEqual(["--", "-oProxyCommand=false", "exec /bin/sh"]);
  for (const target of [{ host: "a;id" }, { host: "a b" }, { host: "" }, { host: "web", user: "$(id)" }])
    expect(await refusal(open(ssh.env, { name: "web", ...target }))).toMatch(
      /^Unreachable: .* cannot be given to ssh/,
    );
  expect(ssh.calls()).toHaveLength(1);
  expect(
    await refusal(open(ssh.env, { name: "web", host: "-oProxyCommand=false", root: "/no/such" })),
  ).toMatch(/its root, \/no\/such, is not a folder/);
});

test("the inventory's settings reach ssh, and its checks of host keys are left alone", () => {
  const target = {
    name: "a",
    host: "2001:db8::1",
    user: "CORP\\me",
    port: 2222,
    identityFile: "k",
    sshArgs: ["-J", "gate"],
  };
  expect(sshArguments(target, { sshConfig: "cfg", isNewLogin: true }, { canPrompt: false }).join(" ")).toBe(
    "-F cfg -l CORP\\me -p 2222 -i k -o RemoteCommand=none -J gate -o BatchMode=yes -S none -T -- 2001:db8::1 exec /bin/sh",
  );
});

test("a machine that is down is named by ssh's words, and one that comes back is waited for", async () => {
  const ssh = standInSsh();
  ssh.setDown("web");
  expect(await refusal(open(ssh.env, "web"))).toBe(
    "Unreachable: ssh: connect to host web port 22: Connection refused",
  );
  const opening = open(ssh.env, "web", { patienceMs: 120_000 });
  await expect.poll(() => ssh.calls().length, { timeout: 60_000 }).toBeGreaterThan(2);
  ssh.setDown("web", false);
  const { hello } = await opening;
  expect(await refusal(open(ssh.env, "web", { afterBoot: hello.bootId }))).toBe(
    "Unreachable: it has not rebooted",
  );
});

test("a busy sshd is tried again, and a refused login is not", async () => {
  const ssh = standInSsh();
  const fail = (words) => `echo '${words}' >&2; exit 255`;
  ssh.setProfile(
    "busy",
    `if mkdir "$host/tried" 2>/dev/null; then ${fail("kex_exchange_identification: reset")}; fi`,
  );
  await visit(ssh.env, "busy");
  ssh.setProfile("shut", fail("Permission denied (publickey)."));
  expect(await refusal(open(ssh.env, "shut"))).toBe("Unreachable: Permission denied (publickey).");
  expect(ssh.calls().map((words) => words.at(-2))).toEqual(["busy", "busy", "shut"]);
});

test("a cut link ends the session at both ends", async () => {
  const ssh = standInSsh();
  const root = ssh.root("web");
  const isRunning = () =>
    execFileSync("sh", ["-c", "cat /proc/[0-9]*/cmdline 2>/dev/null; :"]).includes(root);
  const session = await open(ssh.env, "web");
  expect(isRunning()).toBe(true);
  ssh.cut("web");
  expect(await session.ended).toMatchObject({ reason: "LinkLost" });
  expect(await refusal(askHistory(session))).toMatch(/^LinkLost/);
  await expect.poll(isRunning, { timeout: 60_000 }).toBe(false);
});

test("a machine of a cluster is refused, and one with a local agent is not", async () => {
  const ssh = standInSsh();
  const machine = ssh.machine("web");
  const unit = (words) => `[Service]\nExecStart=/usr/bin/lightfoot agent ${words}\n`;
  machine.write("/etc/systemd/system/lightfoot-agent.service", unit("--kubeconfig /etc/k"));
  expect(await refusal(open(ssh.env, "web"))).toMatch(
    /^ManagedByCluster: .*lightfoot-agent.service.*--uninstall/,
  );
  machine.write("/etc/systemd/system/lightfoot-agent.service", unit("--allow reload"));
  await visit(ssh.env, "web");
});

test("so is one whose agent was started by hand, but not another folder of that host", async () => {
  const ssh = standInSsh();
  const server = createServer((_request, response) => response.writeHead(503).end());
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const kubeconfig = join(scratchFolder(), "kubeconfig");
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, "insecure-skip-tls-verify": true };
  const settings = {
    clusters: [{ name: "c", cluster }],
    users: [{ name: "u", user: { token: "t" } }],
    contexts: [{ name: "x", context: { cluster: "c", user: "u" } }],
    "current-context": "x",
  };
  writeFileSync(kubeconfig, JSON.stringify(settings));
  const { child } = ssh.machine("web").start(["agent", "--kubeconfig", kubeconfig, "--listen", "off"]);
  onTestFinished(() => void child.kill("SIGKILL"));
  expect(await refusal(open(ssh.env, "web"))).toContain(
    `a cluster's agent manages it (process ${child.pid})`,
  );
  ssh.machine("other");
  await visit(ssh.env, "other");
});

test("the Nodes that will do are those that the package names", () => {
  const { engines } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(engines.node).toBe("^20.19 || ^22.13 || >=24");
  // oxlint-disable-next-line typescript/no-implied-eval
  const check = new Function("process", NODE_CHECK.replace("process.exit", "return "));
  const versions = ["18.20.4", "20.9.0", "20.19.0", "21.7.3", "22.12.0", "22.13.0", "23.11.0", "24.0.0"];
  expect(versions.filter((node) => check({ versions: { node } }) === 0)).toEqual([
    "20.19.0",
    "22.13.0",
    "24.0.0",
  ]);
});

test("an operator's lock names its holder, and goes when that operator falls silent", async () => {
  const ssh = standInSsh();
  const args = [program(), "remote", "--mark", "m", "--timeout", "3000", "--root", ssh.root("web")];
  const remote = spawn(process.execPath, args);
  onTestFinished(() => void remote.kill());
  let heard = "";
  remote.stdout.on("data", (chunk) => (heard += chunk));
  const ask = { name: "look", given: { lock: { waitMs: 0, operator: "alice@laptop" } } };
  remote.stdin.on("error", () => undefined).write(`m ask ${JSON.stringify(ask)}\n`);
  // Each of the machine's beats is answered, until the operator falls silent.
  const answerBeat = () => remote.stdin.write("m beat\n");
  remote.stdout.on("data", answerBeat);
  await expect.poll(() => heard, { timeout: 60_000 }).toContain("m answer");

  const apply = (wait) =>
    lightfoot(["apply", "-f", "-", "-H", "web", "--lock-wait", wait], {
      env: ssh.env,
      input: asText(module("app", { files: [{ path: "/etc/app", content: "on" }] })),
    });
  expect(await apply("0")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/web is busy.*alice@laptop/),
  });
  remote.stdout.off("data", answerBeat);
  expect(await apply("120")).toMatchObject({ code: 0 });
  expect(ssh.machine("web").read("/etc/app")).toBe("on");
});

/** A session with a mock machine, which opens as a real one does, and runs this shell text at the first request. */
function mocked(script, { env = {}, ...options } = {}) {
  const ssh = standInSsh();
  const path = join(scratchFolder(), "mock");
  const mock = String.raw`#!/bin/sh
read -r _; read -r _ _ mark _
say() { printf '%s %s\n' "$mark" "$*"; }
say in; say root; say hello '{"bootId":"1"}'
while read -r _ word _ && [ "$word" != ask ]; do :; done
${script}
cat >/dev/null
`;
  writeFileSync(path, mock, { mode: 0o755 });
  ssh.setProfile("web", `login_shell=${path}`);
  return open({ ...ssh.env, ...env }, "web", options);
}

test("no text of a machine's reaches us with a control character", async () => {
  const session = await mocked(String.raw`
    say notice '"a\u001b]0;title\u0007\nweb2: done"'
    say answer '{"__proto__":{"x":1},"k\u009b":["\u001b[2J\r\u202e"],"text":"\u001b[31mred"}'`);
  const answer = await session.ask("any", {});
  expect(session.notices).toEqual([String.raw`a\u{1b}]0;title\u{7} web2: done`]);
  expect(answer).toEqual({ "k\\u{9b}": [String.raw`\u{1b}[2J\r\u{202e}`], text: String.raw`\u{1b}[31mred` });
  expect(answer.x).toBeUndefined();
});

test.each([
  ["what is not JSON", "say answer '{'", /does not understand/],
  ["an unknown word", "say run '{}'", /does not understand/],
  [
    "a reason that only our side may give",
    `say refused '{"kind":"Unreachable","message":""}'`,
    /does not understand/,
  ],
  ["deep nesting", `say answer '${"[".repeat(100)}${"]".repeat(100)}'`, /does not understand/],
  ["a line without end", "head -c 40000000 /dev/zero", /too long/],
  ["escapes on standard error", String.raw`printf 'x\033[2J\n' >&2; exit 255`, /: x\\u\{1b\}\[2J$/],
  ["the program's death", "say has Linux", /was killed on the machine/],
])("%s loses the link, and leaves the outcome unknown", async (_name, script, message) => {
  const session = await mocked(script);
  const refused = await refusal(session.ask("any", {}));
  expect(refused).toMatch(/^LinkLost/);
  expect(refused).toMatch(message);
});

test("a machine that falls silent is given up", async () => {
  const session = await mocked("", { env: { LIGHTFOOT_SSH_TIMEOUT: "2s" } });
  expect(await refusal(session.ask("any", {}))).toBe("LinkLost: no answer for 2 s");
});
