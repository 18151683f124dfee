import { afterEach, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { containerField, idleContainer, livedInHost, pids, runContainer } from "../support/lived-in.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";

const site = livedInHost();
afterEach(() => site.host.attempt("docker rm --force onlooker"));

const inside = (name: string, script: string) => site.host.run(["docker", "exec", name, "sh", "-c", script]);

/** What the container saves must reach the machine, which it does only through the file that has the name. */
async function expectSameFile(name: string, path: string) {
  expect(await inside(name, `stat -c '%i %h' ${path}`)).toBe(await site.host.run(`stat -c '%i %h' ${path}`));
  expect(await inside(name, `cat ${path}`)).toBe((await site.host.read(path)).trim());
}

const mounting = (path: string, more = {}) => [
  idleContainer("app", { volumes: [`${path}:${path}`], ...more }),
];

test("an edit that only adds a comment restarts nothing, and what the container saves is kept", async () => {
  const { host, operator } = site;
  await host.write("/etc/a.yaml", "port: 80\n");
  const app = (edits: object[]) => module("app", { edits, containers: mounting("/etc/a.yaml") });
  await operator.converge(app([]));
  const report = await operator.converge(app([{ path: "/etc/a.yaml", lines: ["# a comment"] }]));
  expect(report.disruptions).toEqual([]);
  await inside("app", "echo 'saved: true' >>/etc/a.yaml");
  expect(await host.read("/etc/a.yaml")).toBe("port: 80\n# a comment\nsaved: true\n");
});

test("a write that is undone before the container restarts leaves it the real file", async () => {
  const { host, operator } = site;
  const app = (content: string, check: string) =>
    module("app", {
      files: [{ path: "/etc/b.conf", content }],
      services: [
        {
          name: "checker",
          commands: { restart: ["true"] },
          reads: [{ path: "/etc/b.conf" }],
          validate: [check],
        },
      ],
      containers: mounting("/etc/b.conf"),
    });
  await operator.converge(app("one", "true"));
  const before = await pids(host);
  expect(exited(1, await operator.apply(app("two", "false"))).why("app")).toMatch(/^ValidateFailed/);
  expect(await pids(host)).toEqual(before);
  await expectSameFile("app", "/etc/b.conf");
});

test("someone else's container keeps the real file through a take, a write, a mode, a force and a release", async () => {
  const { host, operator } = site;
  const path = "/etc/their app.conf";
  await host.write(path, "theirs");
  await runContainer(host, "onlooker", "-v", `${path}:/app.conf`);
  const before = await pids(host);
  const seen = () => inside("onlooker", "cat /app.conf; stat -c ' %a' /app.conf");
  const file = (content: string, mode = "0644") => module("file", { files: [{ path, content, mode }] });
  await operator.converge(file("one"), "--take");
  expect(await seen()).toBe("one 644");
  await operator.converge(file("a longer one", "0600"));
  expect(await seen()).toBe("a longer one 600");
  await inside("onlooker", "echo saved >/app.conf");
  succeeded(await operator.run("force", "file"));
  expect(await seen()).toBe("a longer one 600");
  succeeded(await operator.run("release", "file"));
  expect(await seen()).toBe("theirs 644");
  expect(await pids(host)).toEqual(before);
});

test("a force restarts our container, which an editor has left with the old file", async () => {
  const { host, operator } = site;
  await operator.converge(
    module("app", { files: [{ path: "/etc/c.conf", content: "one" }], containers: mounting("/etc/c.conf") }),
  );
  await host.run("sed -i s/one/two/ /etc/c.conf");
  expect(succeeded(await operator.run("force", "app")).disruptions).toEqual(["restart container:app"]);
  await expectSameFile("app", "/etc/c.conf");
});

test("a script that a container may be running is replaced, and never overwritten under it", async () => {
  const { host, operator } = site;
  const script = (word: string) =>
    module("file", { files: [{ path: "/srv/run.sh", content: `#!/bin/sh\n${word}` }] });
  await operator.converge(script("one"));
  await runContainer(host, "onlooker", "-v", "/srv/run.sh:/run.sh");
  expect((await operator.converge(script("two"))).json.warnings.join()).toContain(
    "container onlooker mounts",
  );
  expect(await inside("onlooker", "tail -1 /run.sh")).toBe("one");
  await host.run("docker rm --force onlooker");
});

test("a release leaves each folder and file that someone's container mounts, and takes the rest", async () => {
  const { host, operator } = site;
  await operator.converge(
    module("shop", {
      directories: [{ path: "/srv/shop" }, { path: "/srv/shop/uploads" }, { path: "/srv/unused" }],
      files: [
        { path: "/srv/implied/inner/a.conf", content: "a" },
        { path: "/srv/whole.conf", content: "whole" },
      ],
      edits: [{ path: "/srv/edited.json", set: { a: 1 } }],
    }),
  );
  const paths = ["/srv/shop/uploads", "/srv/implied/inner", "/srv/whole.conf", "/srv/edited.json"];
  await runContainer(host, "onlooker", ...paths.flatMap((path) => ["-v", `${path}:${path}`]));
  const { json } = succeeded(await operator.run("release", "shop"));
  expect(json.changes.map(({ resource }) => resource).toSorted()).toEqual([
    "directory:/srv/unused",
    "file:/srv/implied/inner/a.conf",
  ]);
  expect(json.warnings.join()).toContain(
    "/srv/shop/uploads is no longer declared, and stays because it is mounted in container onlooker",
  );

  // A later run, too, looks for empty folders of ours.
  await operator.converge(module("other", { files: [{ path: "/etc/other.conf", content: "" }] }));
  const written = [
    "/srv/shop/uploads/photo",
    "/srv/implied/inner/new",
    "/srv/whole.conf",
    "/srv/edited.json",
  ];
  await inside("onlooker", `echo saved | tee ${written.join(" ")}`);
  expect(await host.run(["cat", ...written])).toBe("saved\nsaved\nsaved\nsaved");
  expect(await host.exists("/srv/unused")).toBe(false);
});

test("a mounted file is not turned into a link", async () => {
  const { host, operator } = site;
  await operator.converge(module("file", { files: [{ path: "/etc/d.conf", content: "one" }] }));
  await runContainer(host, "onlooker", "-v", "/etc/d.conf:/etc/d.conf");
  const linked = module("file", { links: [{ path: "/etc/d.conf", target: "/etc/hosts" }] });
  expect(exited(3, await operator.apply(linked)).why("file")).toMatch(/^Mounted: .*container onlooker/);
  await expectSameFile("onlooker", "/etc/d.conf");
});

test("a file goes with our own container's mount, and an undo gives the container the real one", async () => {
  const { host, operator } = site;
  const app = module("app", {
    files: [{ path: "/etc/own/e.conf", content: "one" }],
    containers: mounting("/etc/own/e.conf"),
  });
  await operator.converge(app);
  const id = await containerField(host, "app", ".Id");
  const refused = module("app", {
    containers: [idleContainer("app", { runtime: "unheard-of" })],
  });
  expect(exited(1, await operator.apply(refused)).why("app")).toMatch(/^DockerRefused/);
  expect(await containerField(host, "app", ".Id")).toBe(id);
  await expectSameFile("app", "/etc/own/e.conf");
  await operator.converge(app);
  await expectSettled(operator);
  await operator.releaseAll();
  expect(await host.exists("/etc/own")).toBe(false);
});

test("a mounted link that moves restarts its container, since no reload would show it the new folder", async () => {
  const { host, operator } = site;
  for (const name of ["r1", "r2"]) await host.write(`/srv/${name}/version`, name);
  const reads = [{ path: "/srv/current", onChange: "reload" }];
  const app = (target: string) =>
    module("app", {
      links: [{ path: "/srv/current", target }],
      containers: mounting("/srv/current", { reads }),
    });
  await operator.converge(app("/srv/r1"));
  await operator.converge(app("/srv/r2"));
  expect(await inside("app", "cat /srv/current/version")).toBe("r2");
});
