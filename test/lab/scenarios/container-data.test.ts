import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { containerField, idleContainer, livedInHost, pids, runContainer } from "../support/lived-in.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";

const site = livedInHost();

const inside = (name: string, script: string) => site.host.run(["docker", "exec", name, "sh", "-c", script]);
const volumeOf = (name: string) => containerField(site.host, name, "(index .Mounts 0).Name");
const declare = (name: string, fields = {}) => module(name, { containers: [idleContainer(name, fields)] });

async function lastEntry(): Promise<string> {
  const { json } = await site.operator.run("history");
  return String(Math.max(...json.entries.map(({ number }) => number)));
}

test("a volume that a change or a release leaves behind is named, and a rollback mounts it again", async () => {
  const { operator } = site;
  await operator.converge(declare("db", { volumes: ["/data"] }));
  await inside("db", "echo rows >/data/table");
  const [volume, entry] = [await volumeOf("db"), await lastEntry()];
  for (const fields of [{ volumes: ["pg:/data"] }, { tmpfs: ["/data"] }]) {
    expect((await operator.plan(declare("db", fields))).json.warnings.join()).toContain(
      `leaves its volume ${volume} behind`,
    );
    await operator.converge(declare("db", fields));
    expect(await inside("db", "ls /data")).toBe("");
    succeeded(await operator.run("rollback", entry));
    expect(await inside("db", "cat /data/table")).toBe("rows");
  }
  expect(succeeded(await operator.run("release", "db")).json.warnings.join()).toContain(volume);
  succeeded(await operator.run("rollback", entry));
  expect(await inside("db", "cat /data/table")).toBe("rows");
  await expectSettled(operator);
});

test("a volume that is no longer named stays where the declaration still asks for one", async () => {
  const { operator } = site;
  await operator.converge(declare("queue", { volumes: ["jobs:/data"] }));
  await inside("queue", "echo rows >/data/table");
  const unnamed = declare("queue", { volumes: ["/data"] });
  expect((await operator.plan(unnamed)).json.warnings.join()).toContain("keeps volume jobs at /data");
  expect((await operator.converge(unnamed)).disruptions).toEqual([]);
  expect((await operator.plan(unnamed)).json.warnings).toEqual([]);
  await operator.releaseAll();
  await operator.converge(declare("queue", { volumes: ["/data"] }));
  expect(await inside("queue", "cat /data/table")).toBe("rows");

  await operator.converge(declare("cache", { volumes: ["jobs:/data"] }));
  await operator.converge(declare("cache", { volumes: ["/data"], user: "1" }));
  expect(await inside("cache", "cat /data/table")).toBe("rows");
});

test("a container that someone removed gets its image's volume back, unless that is gone too", async () => {
  const { host, operator } = site;
  const image = await host.importBusybox("lab.test/store:1", ["VOLUME /data"]);
  await operator.converge(declare("store", { image }));
  await inside("store", "echo rows >/data/table");
  await host.run("docker rm --force store");
  succeeded(await operator.run("force", "store"));
  expect(await inside("store", "cat /data/table")).toBe("rows");

  const volume = await volumeOf("store");
  await host.run(`docker rm --force store; docker volume rm ${volume}`);
  expect(succeeded(await operator.run("force", "store")).json.warnings.join()).toContain(
    "someone has deleted it",
  );
});

test("to take a --rm container is a cutover, and if that fails, the next try mounts its volume", async () => {
  const { host, operator } = site;
  await runContainer(host, "fleeting", "--rm", "-v", "/data");
  await inside("fleeting", "echo rows >/data/table");
  const broken = declare("fleeting", { command: ["/nothing"] });
  const before = await pids(host);
  const waiting = exited(3, await operator.apply(broken, "--take"));
  expect(waiting.why("fleeting")).toMatch(/^Cutover/);
  expect(waiting.disruptions).toEqual(["recreate container:fleeting never"]);
  expect(waiting.json.disruptions[0].because).toContain("the original was run with --rm");
  expect(await pids(host)).toEqual(before);
  exited(1, await operator.apply(broken, "--take", "--allow", "cutover"));
  await operator.converge(declare("fleeting"));
  expect(await inside("fleeting", "cat /data/table")).toBe("rows");
});

test("a release is blocked once the original has been pruned, and each way on works", async () => {
  const { host, operator } = site;
  for (const name of ["kept", "unwanted"]) await runContainer(host, name);
  await operator.converge([declare("kept", { user: "1" }), declare("unwanted", { user: "1" })], "--take");
  await host.run("docker container prune --force");
  const before = await pids(host);
  const blocked = exited(3, await operator.run("release", "kept", "unwanted"));
  expect(blocked.why("kept")).toMatch(
    /^OriginalGone: the original of container kept is gone.*--keep.*docker rm/,
  );
  expect(blocked.disruptions).toEqual([]);
  expect(await pids(host)).toEqual(before);

  succeeded(await operator.run("release", "kept", "--keep"));
  expect(await pids(host)).toEqual(before);
  await host.run("docker rm --force unwanted");
  expect(succeeded(await operator.run("release", "unwanted")).disruptions).toEqual([]);
});

test("a release whose original does not stay up is undone", async () => {
  const { host, operator } = site;
  await host.run("mkdir /srv/gate; touch /srv/gate/open");
  const command = "trap 'exit 0' TERM; test -e /gate/open || exit 7; sleep 1000 & wait";
  await host.run([
    "docker",
    "run",
    "--detach",
    "--name",
    "gated",
    "-v",
    "/srv/gate:/gate",
    "lab.test/busybox:1",
    "sh",
    "-c",
    command,
  ]);
  await operator.converge(declare("gated"), "--take");
  const id = await containerField(host, "gated", ".Id");
  await host.run("rm /srv/gate/open");
  expect(exited(1, await operator.run("release", "gated")).why("gated")).toMatch(/exited 7/);
  expect(await containerField(host, "gated", ".Id}} {{.State.Running")).toBe(`${id} true`);
  await host.run("touch /srv/gate/open");
});

test.each(["adopted", "taken"])(
  "an earlier container's volumes are not mounted in someone else's of that name, once it is %s",
  async (how) => {
    const { host, operator } = site;
    await runContainer(host, how, "-v", `${how}:/data/db`, "-v", "/spool");
    await operator.converge(declare(how, { user: "0" }), "--take");
    await operator.releaseAll();
    await host.run(`docker rm --force ${how}; mkdir -p /srv/prod/db; echo live >/srv/prod/db/table`);
    await runContainer(host, how, "-v", "/srv/prod:/data");
    const volumes = ["/srv/prod:/data"];
    if (how === "adopted") await operator.converge(declare(how, { volumes }));
    for (const A of ["1", "2"]) {
      const flags = how === "taken" ? ["--take"] : [];
      await operator.converge(declare(how, { volumes, environment: { A } }), ...flags);
      expect(await inside(how, "cat /data/db/table")).toBe("live");
      expect(await containerField(host, how, "len .Mounts")).toBe("1");
    }
  },
);

test("a remembered volume is not mounted inside a declared mount", async () => {
  const { host, operator } = site;
  await operator.converge(declare("nested", { volumes: ["/data/db"] }));
  await operator.releaseAll();
  await host.run("mkdir -p /srv/prod/db; echo live >/srv/prod/db/table");
  const { json } = await operator.converge(declare("nested", { volumes: ["/srv/prod:/data"] }));
  expect(json.warnings.join()).toContain("/data/db is inside or above a declared mount");
  expect(await inside("nested", "cat /data/db/table")).toBe("live");
});

test("an adopted container loses a mount only when it is taken", async () => {
  const { host, operator } = site;
  await host.run("mkdir -p /srv/pages; echo home >/srv/pages/index");
  for (const name of ["pages", "bare"]) await runContainer(host, name, "-v", "/srv/pages:/www");
  await operator.converge([declare("pages"), declare("bare")]);
  const before = await pids(host);
  const environment = { A: "1" };
  const held = exited(
    3,
    await operator.apply([declare("pages", { environment }), declare("bare", { environment })]),
  );
  expect(held.states).toEqual({ pages: "Held", bare: "Held" });
  expect(held.json.warnings.join()).toContain("lacks what it mounts at /www");
  expect(await pids(host)).toEqual(before);

  await operator.apply(declare("pages", { environment, volumes: ["/srv/pages:/www"] }));
  expect(await inside("pages", "echo $A; cat /www/index")).toBe("1\nhome");
  succeeded(await operator.run("take", "bare"));
  expect(await containerField(host, "bare", "len .Mounts")).toBe("0");
  succeeded(await operator.run("release", "bare"));
  expect(await inside("bare", "cat /www/index")).toBe("home");
});

test("a rollback says that the volume which it was to mount again has been deleted", async () => {
  const { host, operator } = site;
  await operator.converge(declare("ledger", { volumes: ["/data"] }));
  const [volume, entry] = [await volumeOf("ledger"), await lastEntry()];
  await operator.converge(declare("ledger", { volumes: ["books:/data"] }));
  await host.run(`docker volume rm ${volume}`);
  expect(succeeded(await operator.run("rollback", entry)).json.warnings.join()).toContain(
    `does not get back its volume ${volume}: someone has deleted it, so it keeps volume books at /data`,
  );
  expect(await volumeOf("ledger")).toBe("books");
  expect(succeeded(await operator.run("apply")).json.warnings).toEqual([]);
});
