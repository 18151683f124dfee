import { afterAll, beforeAll, expect, test } from "vitest";
import { registries } from "../../../src/config/kinds/registries.ts";
import { IDLE, inspect, onHost } from "../../containers/lab-docker.ts";
import { lower } from "../../containers/lowering.ts";
import { reloadDocker } from "../support/docker.ts";
import { startLab, type Host, type Lab, type Registry } from "../support/lab.ts";

let lab: Lab;
let host: Host;
let registry: Registry;

beforeAll(async () => {
  lab = await startLab();
  [host, registry] = await Promise.all([lab.host(), lab.registry()]);
});
afterAll(() => lab.stop());

const pull = (image: string) => onHost(host, "pull", image);
const reload = (config: object | string) => reloadDocker(host, config);

test("plain HTTP needs a reload to be trusted, and an empty list to be distrusted", async () => {
  const { plain } = registry;
  await host.run(["docker", "run", "-d", "--name", "bystander", await host.importBusybox(), ...IDLE]);
  const bystander = await inspect(host, "bystander");
  expect(await pull(`${plain}/busybox:1`)).toMatch(/^RegistryUntrusted/);

  expect((await reload({ "insecure-registries": [plain] })).insecureRegistries).toContain(plain);
  expect(await pull(`${plain}/busybox:1`)).toBe("pulled");
  expect(await pull(`${plain}/busybox:1`)).toBe("present");
  expect(await pull(`${plain}/busybox:2`)).toMatch(/^ImageNotFound/);
  const pinned = await host.run(`docker inspect --format '{{index .RepoDigests 0}}' ${plain}/busybox:1`);
  await host.run(`docker rmi ${plain}/busybox:1`);
  expect(await pull(pinned.replace("@", ":1@"))).toBe("pulled");
  expect(await pull(pinned.replace("@", ":1@"))).toBe("present");

  expect((await reload({})).insecureRegistries).toContain(plain);
  expect((await reload('{"insecure-registries": [], ')).insecureRegistries).toContain(plain);
  expect((await reload({ "insecure-registries": [] })).insecureRegistries).not.toContain(plain);
  expect(await pull(`${plain}/busybox:2`)).toMatch(/^RegistryUntrusted/);
  expect(await inspect(host, "bystander")).toEqual(bystander);
});

test("what the kind lowers for a CA and a login works with no reload", async () => {
  const { tls, ca, username, password } = registry;
  const declare = async (fields: object) => {
    for (const claim of lower(registries, { host: tls, ...fields }).claims) {
      if (claim.primitive === "path" && claim.desired.type === "file")
        await host.write(claim.path, claim.desired.bytes);
      if (claim.primitive !== "part" || claim.part.type !== "key") continue;
      const nested = claim.part.path.reduceRight((value, key) => ({ [key]: value }), claim.value);
      await host.write(claim.path, JSON.stringify(nested));
    }
  };
  expect(await pull(`${tls}/busybox:1`)).toMatch(/^RegistryUntrusted/);
  await declare({ ca });
  expect(await pull(`${tls}/busybox:1`)).toMatch(/^RegistryLoginRefused/);
  await declare({ username, password: "hunter2" });
  expect(await pull(`${tls}/busybox:1`)).toMatch(/^RegistryLoginRefused(?!.*hunter2)/);
  await declare({ username, password });
  expect(await pull(`${tls}/busybox:1`)).toBe("pulled");
  expect(await pull(`${tls}/absent`)).toMatch(/^ImageNotFound/);
  await host.run(`docker pull ${tls}/busybox:1`);
});

test("a name that does not resolve is told from a port that is closed", async () => {
  expect(await pull("registry.lab:5443/busybox:1")).toMatch(/^RegistryUnresolved/);
  expect(await pull(`${registry.host.address}:5001/busybox:1`)).toMatch(/^RegistryUnreachable/);
});
