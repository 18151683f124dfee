import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { IDLE } from "../../containers/lab-docker.ts";
import { module } from "../../support/documents.ts";
import { copyFolder } from "../support/copy.ts";
import {
  containerField,
  IMAGE,
  idleContainer,
  livedInHost,
  pids,
  unitProperty,
} from "../support/lived-in.ts";
import { CACHE, script } from "../support/machine.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";
import { execute, outputOf } from "../support/processes.ts";

const site = livedInHost();

beforeAll(async () => {
  const fetch = ["bash", script("fetch-compose.sh"), CACHE];
  const program = outputOf(fetch, await execute(fetch)).trim();
  await site.host.write("/usr/local/bin/docker-compose", readFileSync(program), 0o755);
});

test("the example takes over a stack one service at a time, and gives it back", async () => {
  const { host, operator } = site;
  const there = (command: string) => host.run(`cd /srv/example; ${command}`);
  const since = () => host.run("docker exec shop-web-1 wget -qO- http://store/since");
  await host.importBusybox("busybox:1.36");
  await copyFolder("examples/compose-takeover", host, "/srv/example");
  await there("docker-compose up -d --wait");
  const [before, data, original] = [
    await pids(host),
    await since(),
    await containerField(host, "shop-web-1", ".Id"),
  ];

  await there("./take-over.sh web; docker-compose up -d --no-deps store");
  expect((await operator.run("status")).states).toEqual({ "shop-web": "Ready" });
  await there("./take-over.sh store");
  expect((await operator.run("status")).states).toEqual({ "shop-web": "Ready", "shop-store": "Ready" });
  expect(await pids(host)).toEqual(before);

  await there("sed -i s/EUR/CHF/ site/web.yaml");
  const changed = succeeded(await operator.run("apply", "-f", "/srv/example/site"));
  expect(changed.disruptions).toEqual(["recreate container:shop-web-1"]);
  expect(await pids(host)).toEqual({
    ...before,
    "shop-web-1": expect.not.stringMatching(`^${before["shop-web-1"]}$`),
  });
  expect(await since()).toBe(data);
  expect(await host.run("curl -s --retry 5 --retry-all-errors http://127.0.0.1:8080/")).toContain(
    "The shop is open",
  );

  succeeded(await operator.run("release", "shop-web"));
  expect(await containerField(host, "shop-web-1", ".Id}} {{.State.Running")).toBe(`${original} true`);
  await there("docker-compose down --volumes");
});

const idle = JSON.stringify(IDLE);
const STACK = {
  ".env": "TAG=1\nWHO='a $ sign'\n",
  "plain.env": "PLAIN=as it is\n",
  "quoted.env": 'export QUOTED="two\\nlines for ${WHO}" # a comment\n',
  "token.txt": "a token\n",
  "base/common.yaml": `services: {idle: {image: "lab.test/busybox:\${TAG}", command: ${idle}, volumes: ["./:/base:ro"]}}`,
  "compose.override.yaml":
    "services: {app: {environment: [OVERRIDDEN=late], cap_add: [SYS_NICE], volumes: ['./late:/over']}}",
  "compose.yaml": String.raw`
services:
  app:
    extends: {file: base/common.yaml, service: idle}
    hostname: app-host
    domainname: lab.test
    user: 1000:1000
    group_add: ["20"]
    working_dir: /tmp
    restart: on-failure:3
    env_file: plain.env
    environment: {OVERRIDDEN: early, FLAG: True, RATIO: 1.10, WHO: , COST: $$5, NESTED: "${"$"}{NO:-$TAG}"}
    labels: [team=web, bare]
    ports: ["127.0.0.1:9000-9001:9000-9001/udp", 81, {target: 80, published: "9080"}]
    volumes: ["./early:/over", "named:/named", /anonymous, {type: volume, source: fixed, target: /fixed, read_only: true}]
    secrets: [token]
    tmpfs: ["/run:size=1m", /cache]
    networks: {default: , inner: {aliases: [www]}}
    dns: 10.77.0.53
    dns_search: [lab.test]
    dns_opt: [ndots:2]
    extra_hosts: {nas: 10.77.0.200}
    cap_add: [NET_ADMIN]
    cap_drop: [MKNOD]
    devices: ["/dev/null:/dev/nothing"]
    security_opt: ["no-new-privileges:true"]
    sysctls: [net.core.somaxconn=512]
    ulimits: {nofile: {soft: 256, hard: 512}, core: 0}
    logging: {driver: local, options: {max-file: "2"}}
    healthcheck: {test: "true", interval: 300ms, timeout: 2s, retries: 5}
    shm_size: 16m
    stop_signal: SIGTERM
    stop_grace_period: 3s
    read_only: true
    init: true
    tty: true
    stdin_open: true
    depends_on: [worker]
  worker:
    image: ${IMAGE}
    entrypoint: sh -c "trap 'exit 0' TERM; true a\b \"c\td\"; sleep 1000 & wait" e\nf
    env_file: [quoted.env]
    deploy: {replicas: 2, restart_policy: {condition: any}}
  probe:
    extends: {file: base/common.yaml, service: idle}
    container_name: the-probe
    network_mode: host
    pid: host
    ipc: host
    privileged: false
networks: {inner: {name: the-inner}}
volumes: {named: , fixed: {name: the-fixed}}
secrets: {token: {file: token.txt}}
`,
};

const NAMES = ["my_stack-app-1", "my_stack-worker-1", "my_stack-worker-2", "the-probe"];

const newer = (documents: string) => documents.replaceAll(IMAGE, "lab.test/busybox:2");

/** Nothing changes, and with a newer image each container would lose only Compose's labels. */
async function expectAdoptedWhole(documents: string) {
  const { host, operator } = site;
  const running = async () => [await pids(host), await unitProperty(host, "nginx")];
  const before = await running();
  const adopted = await operator.converge(documents, "--allow", "none");
  expect([...adopted.json.changes, ...adopted.disruptions]).toEqual([]);
  expect(await running()).toEqual(before);
  const { json, disruptions } = await operator.plan(newer(documents));
  expect(disruptions).toEqual(NAMES.map((name) => `recreate container:${name}`));
  const lost = json.changes.flatMap((change) => change.lost);
  expect(lost.filter((setting) => !setting.startsWith("labels.com.docker.compose."))).toEqual([]);
}

test("init and import each adopt a stack with many settings, which it keeps when it is made again", async () => {
  const { host, operator } = site;
  for (const [name, text] of Object.entries(STACK)) await host.write(`/srv/My_Stack/${name}`, text);
  await host.importBusybox("lab.test/busybox:2");
  await host.run("cd /srv/My_Stack; docker-compose up -d --wait");

  const things = [...NAMES.map((name) => `--container ${name}`), "--unit nginx --unit ssh --path /etc/nginx"];
  const written = await host.run(`lightfoot init first -o - ${things.join(" ")}`);
  expect(written).toContain("- name: nginx.service\n      enabled: true\n      state: running\n");
  await expectAdoptedWhole(written);
  await operator.releaseAll();

  const imported = await host.run("cd /srv/My_Stack; lightfoot import compose.yaml compose.override.yaml");
  await expectAdoptedWhole(imported);
  await operator.converge(newer(imported));
  expect(await containerField(host, "my_stack-app-1", ".State.Health.Status")).toBe("healthy");
  const inside = (command) => host.run(`docker exec my_stack-app-1 sh -c '${command}'`);
  expect(await inside("hostname; cat /run/secrets/token")).toBe("app-host\na token");
  // The container's own process is asked: runc before 1.1.13 sometimes gives an exec the wrong limit on open files.
  expect(await inside("cat /proc/1/limits")).toMatch(/^Max open files +256 +512 /m);
  await expectSettled(operator);
});

test("a stack with the names of docker-compose 1 gets no twin, and is adopted with --compatibility", async () => {
  const { host, operator } = site;
  await host.write("/srv/old-shop/compose.yaml", `services: {db: {image: "${IMAGE}", command: ${idle}}}`);
  await host.run("cd /srv/old-shop; docker-compose --compatibility up -d");
  const before = await pids(host);
  const imported = (flags = "") => host.run(`lightfoot import /srv/old-shop/compose.yaml ${flags}`);
  expect(exited(3, await operator.apply(await imported())).why("old-shop-db")).toMatch(
    /^ComposeTwin: .*old-shop_db_1/,
  );
  await operator.converge(await imported("--compatibility"));
  expect(await pids(host)).toEqual(before);
});

test("a new container that fails its healthcheck gives way to the old one", async () => {
  const { host, operator } = site;
  const checkedBy = (test: string) =>
    module("web", {
      containers: [idleContainer("web", { healthcheck: { test, interval: "1s", retries: 2 } })],
    });
  await operator.converge(checkedBy("true"));
  const id = await containerField(host, "web", ".Id");
  expect(exited(1, await operator.apply(checkedBy("false"))).why("web")).toContain("unhealthy");
  expect(await containerField(host, "web", ".Id}} {{.State.Running")).toBe(`${id} true`);
});
