import { afterAll, beforeAll, expect, test } from "vitest";
import { type Lab, startLab } from "../support/lab.ts";
import { IMAGE } from "../support/lived-in.ts";

let lab: Lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.stop());

test("containers, their networks and floating addresses change no fact", async () => {
  const host = await lab.host();
  const facts = async () => JSON.parse(await host.run("lightfoot facts --json")).facts;
  await host.importBusybox(IMAGE);
  const before = await facts();
  expect(before).toMatchObject({
    family: "debian",
    codename: await host.run(". /etc/os-release; echo $VERSION_CODENAME"),
    arch: await host.run("dpkg --print-architecture"),
    cpus: Number(await host.run("getconf _NPROCESSORS_ONLN")),
    addresses: [host.address],
  });
  const usableMB = Number(await host.run("awk '/^MemTotal/ { print $2 / 1024 }' /proc/meminfo"));
  expect(before.memoryMB / usableMB).toBeGreaterThanOrEqual(1);

  await host.run(`
    set -e
    docker network create --opt com.docker.network.bridge.name=shop shop
    for network in bridge shop; do docker run -d --network $network ${IMAGE} sleep 999; done
    ip address add 10.77.0.200/24 dev eth0
    ip address add 10.77.9.9/32 dev eth0 label eth0:vip
    ip address add fd77::9/128 dev eth0 nodad`);
  expect(await host.run("hostname -I | wc -w")).toBe("6");
  expect(await facts()).toEqual(before);

  await host.run("ip address add 10.78.0.5/24 dev eth0; ip address add fd77::5/64 dev eth0");
  expect((await facts()).addresses).toEqual([host.address, "10.78.0.5", "fd77::5"]);
});
