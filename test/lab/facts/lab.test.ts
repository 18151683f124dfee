import { afterAll, beforeAll, expect, test } from "vitest";
import { type Host, type Lab, startLab } from "../support/lab.ts";

let lab: Lab;
let host: Host;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
});
afterAll(() => lab.stop());

const bootId = () => host.read("/proc/sys/kernel/random/boot_id");

test("a host runs systemd as PID 1, with no failed unit and no route out", async () => {
  expect(await host.run("cat /proc/1/comm")).toBe("systemd");
  expect(await host.run("systemctl --failed --plain --no-legend")).toBe("");
  expect(await host.run("systemctl is-active docker nginx ssh")).toBe("active\nactive\nactive");
  expect(await host.run("ip route show default")).toBe("");
  expect((await lab.ssh(host, "hostname")).stdout).toBe(`${host.name}\n`);
});

test("a reboot and a crash each keep the disk, clear /run and change the boot ID", async () => {
  await host.write("/srv/kept", "kept\n");
  for (const restart of [() => host.reboot(), () => host.crash()]) {
    await host.write("/run/lost", "");
    const before = await bootId();
    await restart();
    expect(await bootId()).not.toBe(before);
    expect(await host.read("/srv/kept")).toBe("kept\n");
    expect(await host.exists("/run/lost")).toBe(false);
  }
});

test("the registry serves an image over plain HTTP, and over TLS only after a login", async () => {
  const { plain, tls, ca, username, password } = await lab.registry();
  expect(JSON.parse(await host.run(`curl -sf http://${plain}/v2/busybox/tags/list`)).tags).toEqual(["1"]);
  await host.write(`/etc/docker/certs.d/${tls}/ca.crt`, ca);
  expect((await host.attempt(`docker pull ${tls}/busybox:1`)).stderr).toContain("no basic auth credentials");
  await host.run(`docker login --username ${username} --password-stdin ${tls}`, password);
  expect(await host.run(`docker run --rm ${tls}/busybox:1 echo hello`)).toBe("hello");
});

test("a snippet runs on the host, with the project's sources", async () => {
  const printed = await host.evaluate(`
    import { realCommands } from "./src/machine/host/real-commands.ts";
    export default (await realCommands("/").run(["hostname"], 60_000)).stdout;`);
  expect(printed).toBe(`${host.name}\n`);
});
