// Socket units, and sshd when it is not running or a socket listens for it.
import { expect, onTestFinished, test } from "vitest";
import { module } from "../../support/documents.ts";
import { livedInHost, unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled, Operator, succeeded } from "../support/operator.ts";
import { installUnits, SLEEPER } from "../support/systemd.ts";

const site = livedInHost();

const SSHD_CONFIG = "/etc/ssh/sshd_config";
const GENERATOR = "/usr/lib/systemd/system-generators/sshd-socket-generator";
const sshd = (set: object, more = {}) => module("ssh", { edits: [{ path: SSHD_CONFIG, set }], ...more });
const state = (unit: string) => unitProperty(site.host, unit, "ActiveState");

/** The first line that the port sends, or nothing where it is closed. */
async function greeting(port: number) {
  return (
    await site.host.attempt(`exec 3<>/dev/tcp/127.0.0.1/${port}; timeout 30 head -1 <&3`)
  ).stdout.trim();
}

const GREETER = `[Service]\nExecStart=/usr/local/bin/node -e "net.createServer((c) => c.on('error', () => {}).end('hello')).listen({ fd: 3 })"\n`;
const greeter = (name: string, port: number | string, socket = {}) =>
  module(name, {
    services: [
      { name: `${name}.service`, unit: GREETER },
      { name: `${name}.socket`, unit: `[Socket]\nListenStream=${port}\n`, state: "running", ...socket },
    ],
  });

test("a socket's new port names its running service, and both come back", async () => {
  const { host, operator } = site;
  await operator.converge(greeter("hello", 7001));
  expect(await greeting(7001)).toBe("hello");
  await installUnits(host, { "client.service": `[Unit]\nRequires=hello.service\n${SLEEPER}` });
  await host.run("systemctl start client");

  const waiting = exited(3, await operator.apply(greeter("hello", 7002)));
  expect(waiting.disruptions).toEqual([
    "restart service:client.service restored",
    "restart service:hello.service restored",
    "restart service:hello.socket",
  ]);
  expect(await greeting(7001)).toBe("hello");
  succeeded(await operator.run("apply", "--approve", waiting.json.approval));
  expect([await state("hello.service"), await state("client")]).toEqual(["active", "active"]);
  expect([await greeting(7001), await greeting(7002)]).toEqual(["", "hello"]);
  await expectSettled(operator);
});

test.for([
  ["is in use", "running", 22, {}],
  ["fails its validator", "running", 7012, { validate: ["false"] }],
  [
    "fails a health check that wakes the service",
    "idle",
    7012,
    { health: { command: ["bash", "-c", "head -1 </dev/tcp/127.0.0.1/7012; false"], timeout: "1s" } },
  ],
] as const)("when a socket's new port %s, the old one answers again", async ([, service, port, more]) => {
  const { operator } = site;
  await operator.converge(greeter("undone", 7011));
  if (service === "running") expect(await greeting(7011)).toBe("hello");
  const failed = exited(1, await operator.apply(greeter("undone", port, more), "--allow", "cutover"));
  expect(failed.why("undone")).not.toContain("Undoing it went wrong");
  expect([await greeting(7011), await greeting(7012)]).toEqual(["hello", ""]);
  expect((await operator.converge(greeter("undone", 7011))).disruptions).toEqual([]);
});

/** As Debian documents it. The host's sshd is put back afterwards. */
async function switchToSocket() {
  const { host } = site;
  await host.run("systemctl stop ssh; systemctl start ssh.socket");
  onTestFinished(async () => {
    await host.run(`rm -f ${GENERATOR}; systemctl daemon-reload; systemctl stop ssh.socket ssh`);
    await host.run("systemctl reset-failed; systemctl start ssh");
  });
}

test("sshd's files are validated while it is idle, off the PATH, or spared its reload", async () => {
  const { host, operator } = site;
  const before = await host.read(SSHD_CONFIG);
  const refuses = async (person: Operator, more = {}) => {
    const report = await person.apply(sshd({ MaxAuthTries: "plenty" }, more));
    expect(exited(1, report).why("ssh")).toMatch(/^ValidateFailed: [^]*integer value/);
    expect(await host.read(SSHD_CONFIG)).toBe(before);
  };
  await refuses(new Operator(host, ["PATH=/usr/local/bin:/usr/bin"]));
  await refuses(operator, { services: [{ name: "ssh", reads: [{ path: SSHD_CONFIG, onChange: "none" }] }] });
  await switchToSocket();
  await refuses(operator);
  expect((await operator.converge(sshd({ MaxAuthTries: 4 }))).disruptions).toEqual([]);
  expect(await state("ssh")).toBe("inactive");
  expect(await greeting(22)).toMatch(/^SSH-2/);
});

test("the files of a stopped nginx are validated too, and it stays stopped", async () => {
  const { host, operator } = site;
  await host.run("systemctl stop nginx");
  onTestFinished(async () => void (await host.run("systemctl start nginx")));
  const path = "/etc/nginx/conf.d/typo.conf";
  const report = await operator.apply(module("web", { files: [{ path, content: "sever {}\n" }] }));
  expect(exited(1, report).why("web")).toMatch(/^ValidateFailed: [^]*unknown directive/);
  expect([await host.exists(path), await state("nginx")]).toEqual([false, "inactive"]);
});

test("under a socket, a port of sshd's is blocked until the socket has it, and other keys take effect", async () => {
  const { host, operator } = site;
  await switchToSocket();
  expect(await greeting(22)).toMatch(/^SSH-2/);
  await operator.converge(sshd({ VersionAddendum: "lab" }));
  expect([await state("ssh"), await greeting(22)]).toEqual(["active", expect.stringMatching(/ lab$/)]);

  for (const set of [{ Port: 2222 }, { ListenAddress: "127.0.0.1" }])
    expect(exited(3, await operator.apply(sshd(set))).why("ssh")).toMatch(/^Shadowed: .*ssh\.socket/);
  const dropins = { port: "[Socket]\nListenStream=\nListenStream=2222\n" };
  await operator.converge(
    sshd({ Port: 2222 }, { services: [{ name: "ssh.socket", dropins }] }),
    "--allow",
    "cutover",
  );
  expect([await greeting(22), await greeting(2222)]).toEqual(["", expect.stringMatching(/^SSH-2/)]);
  await operator.releaseAll();
  expect([await greeting(22), await greeting(2222)]).toEqual([expect.stringMatching(/^SSH-2/), ""]);
  expect(await host.run("systemctl is-active ssh.socket")).toBe("active");
});

test("where a generator makes the socket from sshd's files, a new port answers, or is taken back", async () => {
  const { host, operator } = site;
  await switchToSocket();
  // This stands in for Ubuntu's generator, which Debian does not have. It knows no port above 9999.
  const generator = String.raw`#!/bin/sh
    ports=$(sed -n 's/^Port\s\([0-9]\{1,4\}\)$/ListenStream=\1/p' ${SSHD_CONFIG})
    [ -n "$ports" ] || exit 0
    mkdir -p "$1/ssh.socket.d"
    printf '[Socket]\nListenStream=\n%s\n' "$ports" >"$1/ssh.socket.d/addresses.conf"`;
  await host.write(GENERATOR, generator, 0o755);
  expect((await operator.converge(sshd({ Port: 2222 }))).disruptions).toEqual(["restart service:ssh.socket"]);
  expect([await greeting(22), await greeting(2222)]).toEqual(["", expect.stringMatching(/^SSH-2/)]);
  await expectSettled(operator);

  const failed = exited(1, await operator.apply(sshd({ Port: 22222 }), "--allow", "cutover"));
  expect(failed.why("ssh")).toMatch(/does not listen on port 22222$/);
  expect(await greeting(2222)).toMatch(/^SSH-2/);
  await operator.releaseAll();
  expect(await greeting(22)).toMatch(/^SSH-2/);
});
