import { beforeAll, expect, test } from "vitest";
import { module, secret } from "../../support/documents.ts";
import { DAEMON_JSON } from "../support/docker.ts";
import type { Registry } from "../support/lab.ts";
import {
  daemonEdit,
  daemonField,
  idleContainer,
  livedInHost,
  pids,
  THEIR_DAEMON_JSON,
  THEIR_HOSTS,
  unitProperty,
} from "../support/lived-in.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";

const site = livedInHost();
let registry: Registry;
beforeAll(async () => {
  registry = await site.lab.registry();
});

const MESH = "registry.mesh:5000";
const networking = (hosts = {}) =>
  module("networking", {
    registries: [{ host: MESH, insecure: true }],
    edits: [{ path: "/etc/hosts", set: { "registry.mesh": registry.host.address, ...hosts } }],
  });
const web = (image: string) => module("web", { containers: [idleContainer("web", { image })] });

/** An image that the host does not have yet. */
async function published(name: string, door = MESH): Promise<string> {
  await registry.publish(name);
  return `${door}/${name}`;
}

test("trust and host names are added, used and taken back, and no container that was there notices", async () => {
  const { host, operator } = site;
  const [before, daemon] = [await pids(host), await unitProperty(host, "docker")];
  const documents = [web(await published("web:1")), networking()];

  const plan = succeeded(await operator.plan(documents, "--allow", "reload"));
  expect(plan.disruptions).toEqual(["reload service:docker.service"]);
  await operator.converge(documents, "--allow", "reload");
  expect(await pids(host)).toEqual({ ...before, web: expect.any(String) });
  expect(await host.read(DAEMON_JSON)).toBe(THEIR_DAEMON_JSON.replace(':5000"', `:5000", "${MESH}"`));
  expect(await host.read("/etc/hosts")).toMatch(new RegExp(`^${THEIR_HOSTS}10.77.0.10\\sregistry.mesh\n$`));
  await expectSettled(operator);

  succeeded(await operator.run("release", "web", "networking"));
  expect(await host.read(DAEMON_JSON)).toBe(THEIR_DAEMON_JSON);
  expect(await host.read("/etc/hosts")).toBe(THEIR_HOSTS);
  expect(await pids(host)).toEqual(before);
  expect(await unitProperty(host, "docker")).toBe(daemon);
  await host.write("/etc/hosts", `${THEIR_HOSTS}${registry.host.address} registry.mesh\n`);
  expect((await host.attempt(["docker", "pull", `${MESH}/web:1`])).stderr).toContain(
    "HTTP response to HTTPS",
  );
  await host.write("/etc/hosts", THEIR_HOSTS);
});

test("a module that cannot pull says whose trust it needs, and goes on once that is taken", async () => {
  const { host, operator } = site;
  const held = exited(
    3,
    await operator.apply([networking({ backup: "10.77.0.201" }), web(await published("web:2"))]),
  );
  expect(held.states).toEqual({ networking: "Held", web: "Blocked" });
  expect(held.why("web")).toContain(`needs trust in ${MESH}, which module networking holds`);
  expect(await host.read(DAEMON_JSON)).toBe(THEIR_DAEMON_JSON);

  expect(succeeded(await operator.run("take", "networking")).states).toEqual({
    networking: "Ready",
    web: "Ready",
  });
  expect(await pids(host)).toHaveProperty("web");
});

test("one module may bring both the trust and the container", async () => {
  const { spec } = web(await published("web:3"));
  await site.operator.converge(module("all", { ...networking().spec, ...spec }));
  expect(await pids(site.host)).toHaveProperty("web");
});

test("a pull that fails blocks the module before anything stops", async () => {
  const { host, operator } = site;
  await operator.converge([networking(), web(await published("web:4"))]);
  const before = await pids(host);
  const causes = {
    [`${MESH}/web:missing`]: /^ImageNotFound: cannot pull/,
    [`${registry.plain}/web:4`]: /^RegistryUntrusted: .*does not trust 10.77.0.10:5000/,
    "10.77.0.10:5999/web:4": /^RegistryUnreachable/,
  };
  for (const [image, cause] of Object.entries(causes)) {
    const report = exited(3, await operator.apply(web(image)));
    expect(report.states).toEqual({ networking: "Ready", web: "Blocked" });
    expect(report.why("web")).toMatch(cause);
    expect(exited(3, await operator.run("status")).why("web")).toMatch(cause);
  }
  expect(await pids(host)).toEqual(before);
});

test("a CA and a login need nothing of Docker, and the password is never shown", async () => {
  const { host, operator } = site;
  const { tls, ca, username, password } = registry;
  const access = module("access", {
    registries: [{ host: tls, ca, username, password: "{{ secrets.pull.password }}", template: true }],
  });
  const documents = [access, web(await published("web:5", tls))];
  const refused = exited(
    3,
    await operator.apply([...documents, secret("pull", { password: "a-wrong-password" })]),
  );
  expect(refused.why("web")).toMatch(/^RegistryLoginRefused/);

  const report = await operator.converge(secret("pull", { password }));
  expect(report.disruptions).toEqual([]);
  expect(await pids(host)).toHaveProperty("web");
  expect(await host.run("stat -c %a /root/.docker/config.json")).toBe("600");
  await host.run(["docker", "pull", `${tls}/busybox:1`]);
  const shown = report.stdout + report.stderr + (await host.run("lightfoot history; lightfoot status -v"));
  for (const form of [password, btoa(`${username}:${password}`)]) expect(shown).not.toContain(form);

  await operator.releaseAll();
  expect(await host.exists("/root/.docker/config.json")).toBe(false);
  expect(await host.exists("/etc/docker/certs.d")).toBe(false);
});

test("a key that is deleted loses its force, though a reload overlooks deletions", async () => {
  const { host, operator } = site;
  const before = await pids(host);
  const inForce = () => daemonField(host, ".Debug}} {{.RegistryConfig.Mirrors");
  await operator.converge(
    module("tuning", daemonEdit({ debug: true, "registry-mirrors": [`http://${registry.plain}`] })),
  );
  expect(await inForce()).toBe(`true [http://${registry.plain}/]`);
  expect(succeeded(await operator.run("release", "tuning")).json.level).toBe("reload");
  expect(await inForce()).toBe("false []");
  expect(await host.read(DAEMON_JSON)).toBe(THEIR_DAEMON_JSON);
  expect(await pids(host)).toEqual(before);
});

test("so does the trust in a daemon.json that we made, and that goes with it", async () => {
  const { host, operator } = site;
  await host.run(["mv", DAEMON_JSON, "/srv/daemon.json"]);
  await operator.converge(module("trust", { registries: [{ host: registry.plain, insecure: true }] }));
  const pull = () => host.attempt(["docker", "pull", `${registry.plain}/busybox:1`]);
  expect((await pull()).code).toBe(0);
  await operator.releaseAll();
  expect(await host.exists(DAEMON_JSON)).toBe(false);
  expect((await pull()).stderr).toContain("HTTP response to HTTPS");
  await host.run(["mv", "/srv/daemon.json", DAEMON_JSON]);
});
