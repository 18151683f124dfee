import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { IMAGE, livedInHost, pids, runContainer } from "../support/lived-in.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";

const site = livedInHost();

/** It answers with its own name. */
const server = (name: string, port: number, more = {}) => ({
  name,
  image: IMAGE,
  command: ["sh", "-c", `trap 'exit 0' TERM; echo ${name} >/tmp/index.html; httpd -f -p 80 -h /tmp & wait`],
  ports: [`${port}:80`],
  health: { http: `http://127.0.0.1:${port}/` },
  ...more,
});
const BROKEN = { command: ["sh", "-c", "exit 7"] };
const serving = (name: string, ...containers: object[]) => module(name, { containers });
const answer = (port: number) => site.host.run(`busybox wget -qO- http://127.0.0.1:${port}/`);

test("a renamed container keeps its port, and the old one has it again if the new one fails", async () => {
  const { operator } = site;
  await operator.converge(serving("web", server("old", 8080)));
  const failed = exited(1, await operator.apply(serving("web", server("new", 8080, BROKEN))));
  expect(failed.why("web")).toMatch(/^NotRunning: container new exited 7$/);
  expect(await answer(8080)).toBe("old");
  await operator.converge(serving("web", server("new", 8080)));
  expect(await answer(8080)).toBe("new");
  await expectSettled(operator);
});

test("two modules swap ports, and succeed, fail or wait together", async () => {
  const { host, operator } = site;
  const sites = (first: number, second: number, more = {}) => [
    serving("a", server("one", first)),
    serving("b", server("two", second, more)),
  ];
  const answers = async () => [await answer(8081), await answer(8082)];
  await operator.converge(sites(8081, 8082));
  const failed = exited(1, await operator.apply(sites(8082, 8081, BROKEN)));
  expect(failed.why("a")).toMatch(/^NotRunning: container two exited 7$/);
  expect(await answers()).toEqual(["one", "two"]);
  await operator.converge(sites(8082, 8081));
  expect(await answers()).toEqual(["two", "one"]);

  await host.run("docker update --restart=always two");
  const before = await pids(host);
  expect(exited(3, await operator.apply(sites(8081, 8082))).states).toEqual({ a: "Blocked", b: "Drifted" });
  expect(await pids(host)).toEqual(before);
  succeeded(await operator.run("force", "b"));
});

test("a fixed address moves to a renamed container", async () => {
  const { host, operator } = site;
  await host.run("docker network create --subnet 172.31.0.0/24 inner");
  const at = { ports: [], health: undefined, networks: { inner: { ipv4_address: "172.31.0.9" } } };
  await operator.converge(serving("web", server("old", 0, at)));
  await operator.converge(serving("web", server("new", 0, at)));
  expect(await host.run("busybox wget -qO- http://172.31.0.9/")).toBe("new");
});

test("a release gives port 80 back to nginx, which was stopped for a container", async () => {
  const { operator } = site;
  const services = [{ name: "nginx", state: "stopped" }];
  await operator.converge(module("web", { services, containers: [server("front", 80)] }), "--take");
  expect(await answer(80)).toBe("front");
  succeeded(await operator.run("release", "web"));
  expect(await answer(80)).toContain("nginx");
});

test("a port passes both ways between nginx, by a reload, and another module's container", async () => {
  const { operator } = site;
  const proxy = (port: number) =>
    module("proxy", {
      files: [
        { path: "/etc/nginx/conf.d/shop.conf", content: `server { listen ${port}; return 200 proxy; }\n` },
      ],
    });
  await operator.converge([serving("app", server("shop", 8091)), proxy(8090)]);
  const answers = async () => [await answer(8090), await answer(8091)];
  const failed = exited(1, await operator.apply([serving("app", server("shop", 8090, BROKEN)), proxy(8091)]));
  expect(failed.why("proxy")).toMatch(/^NotRunning: container shop exited 7$/);
  expect(await answers()).toEqual(["proxy", "shop"]);
  await operator.converge([serving("app", server("shop", 8090)), proxy(8091)]);
  expect(await answers()).toEqual(["shop", "proxy"]);
});

test("a taken container's rename is blocked while its original needs the port, and each way on works", async () => {
  const { host, operator } = site;
  await runContainer(host, "first", "-p", "8086:80", "--restart", "always");
  await operator.converge(serving("web", server("first", 8086)), "--take");
  const before = await pids(host);
  const renamed = serving("web", server("second", 8086));
  expect((await operator.plan(renamed)).states).toEqual({ web: "Blocked" });
  expect(exited(3, await operator.apply(renamed)).why("web")).toMatch(
    /^OriginalClashes: .*needs port 8086\/tcp, as container second does/,
  );
  expect(await pids(host)).toEqual(before);
  await operator.converge(serving("web", server("second", 8087)));
  expect(await answer(8087)).toBe("second");

  await operator.converge(serving("web", server("first", 8086)), "--take");
  const blocked = exited(3, await operator.apply(renamed));
  await host.run(blocked.why("web").replace(/.* run (docker .*) and try again$/, "$1"));
  succeeded(await operator.run("apply"));
  expect(await answer(8086)).toBe("second");
  await expectSettled(operator);
});
