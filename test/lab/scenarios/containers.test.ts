import { expect, test } from "vitest";
import { IDLE } from "../../containers/lab-docker.ts";
import { module } from "../../support/documents.ts";
import {
  containerField,
  IMAGE,
  idleContainer,
  livedInHost,
  pids,
  runContainer,
} from "../support/lived-in.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";
import { waitUntil } from "../support/processes.ts";

const site = livedInHost();

const idOf = (name: string) => containerField(site.host, name, ".Id");
const inside = (name: string, script: string) => site.host.run(["docker", "exec", name, "sh", "-c", script]);
const namesLike = (name: string) =>
  site.host.run(`docker ps --all --format '{{.Names}} {{.State}}' --filter name=${name} | sort`);
const web = (fields = {}, rest = {}) =>
  module("web", { containers: [idleContainer("web", fields)], ...rest });

test("taking a database keeps its data, and a release brings the original back", async () => {
  const { host, operator } = site;
  const original = await runContainer(
    host,
    "db",
    "--restart=always",
    "-v",
    "/data",
    "-v",
    "wal:/wal",
    "-e",
    "TOKEN=their-token",
  );
  await inside("db", "echo rows >/data/table; echo entries >/wal/log");
  const before = await pids(host);
  const image = await host.importBusybox("lab.test/db:2");
  const held = exited(
    3,
    await operator.apply(module("db", { containers: [idleContainer("db", { image })] })),
  );
  expect(held.states).toEqual({ db: "Held" });
  expect(held.json.changes).toMatchObject([
    { resource: "container:db", found: true, lost: ["environment.TOKEN", "restart"] },
  ]);
  expect(held.stdout).not.toContain("their-token");
  expect(await pids(host)).toEqual(before);

  expect(succeeded(await operator.run("take", "db")).disruptions).toEqual(["recreate container:db"]);
  expect(await containerField(host, "db", ".Config.Image")).toBe(image);
  expect(await inside("db", "echo more >>/data/table; cat /wal/log")).toBe("entries");
  expect(await namesLike("db")).toBe(`db running\ndb.lightfoot-original-${original.slice(0, 12)} exited`);
  await operator.converge(module("db", { containers: [idleContainer("db", { image, user: "0" })] }));
  await expectSettled(operator);

  succeeded(await operator.run("release", "db"));
  expect(await namesLike("db")).toBe("db running");
  expect(await containerField(host, "db", ".Id}} {{.HostConfig.RestartPolicy.Name")).toBe(
    `${original} always`,
  );
  expect(await inside("db", "cat /data/table")).toBe("rows\nmore");
  expect(await pids(host)).toEqual({ ...before, db: expect.any(String) });
  await host.run("docker rm --force db");
});

test("one that is as declared is adopted as it runs, and stays on release", async () => {
  const { host, operator } = site;
  const before = await pids(host);
  const report = await operator.converge(
    module("theirs", { containers: [idleContainer("their-always", { restart: "always" })] }),
  );
  expect([...report.json.changes, ...report.disruptions]).toEqual([]);
  await operator.releaseAll();
  expect(await pids(host)).toEqual(before);
});

test("a container with every field is made once, and once more when its env_file changes", async () => {
  const { operator } = site;
  const fields = {
    entrypoint: IDLE.slice(0, 2),
    command: IDLE.slice(2),
    environment: { PORT: 80 },
    env_file: "/etc/web/env",
    ports: ["127.0.0.1:8090:80"],
    volumes: ["/srv:/srv:ro", "/cache"],
    restart: "on-failure:3",
    user: "1000:1000",
    working_dir: "/tmp",
    labels: { team: "web" },
    cap_add: ["net_admin"],
    cap_drop: ["CAP_CHOWN"],
    devices: ["/dev/zero:/dev/other"],
    extra_hosts: ["db.mesh=10.77.0.2"],
    logging: { driver: "json-file", options: { "max-file": 1, "max-size": "1m" } },
    stop_grace_period: "3s",
  };
  const withEnv = (content: string) => web(fields, { files: [{ path: "/etc/web/env", content }] });
  await operator.converge(withEnv('GREETING=a b"c\\d$e#f\n'));
  expect(await inside("web", "env | grep -E '^(GREETING|PORT)=' | sort | cut -d= -f2")).toBe(
    'a b"c\\d$e#f\n80',
  );
  const first = await idOf("web");
  expect((await operator.converge(withEnv('# a comment\nGREETING=a b"c\\d$e#f\n'))).disruptions).toEqual([]);
  await expectSettled(operator);
  expect(await idOf("web")).toBe(first);

  const edited = await operator.converge(withEnv("GREETING=hello\n"));
  expect(edited.disruptions).toEqual(["recreate container:web"]);
  expect(edited.json.disruptions[0].because).toBe("environment.GREETING changed");
  expect(await inside("web", "echo $GREETING")).toBe("hello");
  await expectSettled(operator);
  expect(await namesLike("web")).toBe("web running");
});

test("named volumes and networks are made, shared, and outlive the module", async () => {
  const { host, operator } = site;
  const server = {
    name: "store",
    image: IMAGE,
    command: ["sh", "-c", "trap 'exit 0' TERM; httpd -f -p 80 -h /files & wait"],
    volumes: ["files:/files"],
    networks: { back: { aliases: ["files.internal"] } },
    ports: ["8091:80"],
    health: { tcp: 8091 },
  };
  await operator.converge(
    module("pair", {
      containers: [server, idleContainer("client", { volumes: ["files:/out"], networks: ["front", "back"] })],
    }),
  );
  expect(await inside("client", "echo kept >/out/page; wget -qO- http://files.internal/page")).toBe("kept");
  await expectSettled(operator);
  await operator.releaseAll();
  expect(await namesLike("store")).toBe("");
  expect(await host.run(`docker run --rm --network back -v files:/files ${IMAGE} cat /files/page`)).toBe(
    "kept",
  );
});

test.for([
  ["changed", "docker update --restart=always web"],
  ["removed", "docker rm --force web"],
  ["replaced", `docker rm --force web; docker run --detach --name web --stop-timeout 0 ${IMAGE} sleep 1000`],
])("a container that someone %s is drift until it is forced", async ([, meddle]) => {
  const { host, operator } = site;
  await operator.converge(web({ restart: "no" }));
  await host.run(meddle!);
  const before = await pids(host);
  expect(exited(3, await operator.run("apply")).why("web")).toBe("Drift: someone else changed container web");
  expect(await pids(host)).toEqual(before);
  succeeded(await operator.run("force", "web"));
  expect(await namesLike("web")).toBe("web running");
  await expectSettled(operator);
});

test("one that has ended by itself is started, not made again", async () => {
  const { host, operator } = site;
  await operator.converge(web());
  const id = await idOf("web");
  await host.run(["kill", await containerField(host, "web", ".State.Pid")]);
  await host.run("docker wait web");
  expect((await operator.run("status")).why("web")).toMatch(/^NotRunning/);
  succeeded(await operator.run("apply"));
  expect(await containerField(host, "web", ".Id}} {{.State.Running")).toBe(`${id} true`);
});

const reading = (mount: string, content: string) =>
  web(
    {
      command: [
        "sh",
        "-c",
        "trap 'exit 0' TERM; trap 'cp /etc/app/app.conf /tmp/loaded' HUP; while :; do sleep 1000 & wait; done",
      ],
      volumes: [`${mount}:${mount}:ro`],
      reads: [{ path: mount, onChange: "reload" }],
    },
    { files: [{ path: "/etc/app/app.conf", content }] },
  );

test("a file that is mounted on its own needs a restart, though a reload was asked for", async () => {
  const { operator } = site;
  await operator.converge(reading("/etc/app/app.conf", "one"));
  expect((await operator.converge(reading("/etc/app/app.conf", "two"))).disruptions).toEqual([
    "restart container:web",
  ]);
  expect(await inside("web", "cat /etc/app/app.conf")).toBe("two");
});

test("in a mounted folder, a signal is enough", async () => {
  const { host, operator } = site;
  await operator.converge(reading("/etc/app", "one"));
  const before = await pids(host);
  expect((await operator.converge(reading("/etc/app", "two"))).disruptions).toEqual(["reload container:web"]);
  await waitUntil(
    "it has loaded the file",
    async () => (await inside("web", "cat /tmp/loaded || true")) === "two",
  );
  expect(await pids(host)).toEqual(before);
});

test("someone else's container that mounts the file is warned of, and left running", async () => {
  const { host, operator } = site;
  const file = (content: string) => module("file", { files: [{ path: "/etc/app.conf", content }] });
  await operator.converge(file("one"));
  await runContainer(host, "onlooker", "-v", "/etc/app.conf:/app.conf");
  const before = await pids(host);
  expect((await operator.converge(file("two"))).json.warnings.join()).toContain(
    "container onlooker mounts /etc/app.conf as a single file",
  );
  expect(await pids(host)).toEqual(before);
  await host.run("docker rm --force onlooker");
});

test("a container of ours comes through Docker's restart in the same apply that changes it", async () => {
  const { host, operator } = site;
  await operator.converge(web());
  const edits = [{ path: "/etc/docker/daemon.json", set: { "log-driver": "local" } }];
  await operator.converge([module("logging", { edits }), web({ user: "1" })], "--allow", "cutover");
  expect(await containerField(host, "web", ".Config.User}} {{.HostConfig.LogConfig.Type")).toBe("1 local");
  expect(await namesLike("web")).toBe("web running");
  await expectSettled(operator);
});
