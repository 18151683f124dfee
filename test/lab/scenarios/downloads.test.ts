// Downloads and checkouts under real units, containers, mounts and accounts. The host's own nginx serves them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { sha256, tarOf } from "../../downloads/support.ts";
import { module } from "../../support/documents.ts";
import { READER_PACKAGES } from "../formats/packages.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { idleContainer, IMAGE, runContainer, unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled, Operator, succeeded } from "../support/operator.ts";

let lab: Lab;
let host: Host;
let operator: Operator;

beforeAll(async () => {
  lab = await startLab();
  // This list has git.
  host = await lab.host({ packages: READER_PACKAGES });
  operator = new Operator(host);
  await host.write("/root/faults.cjs", readFileSync(join(import.meta.dirname, "../../support/faults.cjs")));
  await host.run("useradd --create-home app");
});
afterEach(() => operator.releaseAll());
afterAll(() => lab.stop());

async function release(version: string, path = "/opt/app", more = {}) {
  const script = version === "broken" ? "exit 1" : `echo ${version} >> data/starts; exec sleep 9999`;
  const bytes = await tarOf({
    "app/run": { text: `#!/bin/sh\n${script}\n`, mode: 0o755, uid: 4321 },
    "app/data": { type: "directory" },
    "app/www/version": version,
    ...more,
  });
  await host.write(`/var/www/html/${sha256(bytes)}`, bytes, 0o644);
  const url = `http://127.0.0.1/${sha256(bytes)}`;
  return { path, url, sha256: sha256(bytes), extract: { strip: 1 }, owner: "app", keep: ["data"] };
}

const UNIT = "[Service]\nType=exec\nUser=app\nWorkingDirectory=/opt/app\nExecStart=/opt/app/run\n";
const service = async (version: string) =>
  module("app", {
    downloads: [await release(version)],
    services: [{ name: "app", unit: UNIT, state: "running" }],
  });
const lastStart = () => host.run("tail -n 1 /opt/app/data/starts");

test("a unit with no `reads` ends on the new version wherever the update is killed, and on the old after a failure", async () => {
  await operator.converge(await service("v0"));
  const faulty = (...variables: string[]) =>
    new Operator(host, ["NODE_OPTIONS=--require=/root/faults.cjs", ...variables]);
  const update = await faulty("FAULT_KILL_AT=0", "FAULT_TRACE=/root/trace").converge(await service("v1"));
  expect([update.disruptions, await lastStart()]).toEqual([["restart service:app.service"], "v1"]);
  const steps = (await host.read("/root/trace")).split("\n");
  const [swap, carry] = steps.flatMap((step, index) => (step.startsWith("run perl") ? index : [])).slice(1);
  const restart = steps.findIndex((step) => /^run systemctl.* restart /.test(step));

  for (const [index, at] of [swap, carry, restart, restart + 1].entries()) {
    const [old, next] = [`v${index + 1}`, `v${index + 2}`];
    const document = await service(next);
    expect((await faulty(`FAULT_KILL_AT=${at + 1}`).apply(document)).json, steps[at]).toBeUndefined();
    const whole = at === swap ? old : next;
    expect(await host.run("cat /opt/app/www/version; echo; grep -o 'v[0-9]' /opt/app/run")).toBe(
      `${whole}\n${whole}`,
    );
    await host.run("runuser -u app -- test -w /opt/app/data/starts; rm /var/www/html/*");
    succeeded(await operator.run("apply"));
    expect(await lastStart()).toBe(next);
  }
  expect(await host.run("xargs </opt/app/data/starts")).toBe("v0 v1 v2 v3 v4 v5");
  expect(await host.run("ls -A /opt | grep -vx -e containerd -e lightfoot; find /opt/app ! -user app")).toBe(
    "app",
  );
  expect(await host.run(`readlink /proc/${await unitProperty(host, "app", "MainPID")}/cwd`)).toBe("/opt/app");
  expect(succeeded(await operator.run("status")).json).not.toHaveProperty("stale");

  expect(exited(1, await operator.apply(await service("broken"))).states).toEqual({ app: "Failed" });
  expect(await host.run("systemctl is-active app; cat /opt/app/www/version")).toBe("active\nv5");
});

test("a container that mounts the tree is restarted, and nothing that is undeclared is disturbed unasked", async () => {
  await host.importBusybox(IMAGE);
  const site = async (version: string) =>
    module("site", {
      downloads: [await release(version, "/srv/site")],
      containers: [idleContainer("web", { volumes: ["/srv/site/www:/www"] })],
    });
  await operator.converge(await site("1"));
  await runContainer(host, "theirs", "--volume=/srv/site/www:/www");
  expect(exited(3, await operator.apply(await site("2"))).why("site")).toMatch(/^Mounted.*container theirs/);
  await host.run("docker rm --force theirs");

  await host.write(
    "/etc/systemd/system/theirs.service",
    "[Service]\nWorkingDirectory=/srv/site\nExecStart=/srv/site/run\n",
  );
  await host.run("systemctl daemon-reload; systemctl start theirs");
  const waiting = exited(3, await operator.run("apply"));
  expect(waiting.why("site")).toMatch(/^UndeclaredReader/);
  const applied = succeeded(await operator.run("apply", "--approve", waiting.json.approval));
  expect(applied.disruptions).toEqual(["restart container:web", "restart service:theirs.service"]);
  expect(await host.run("docker exec web cat /www/version; echo; cat /srv/site/data/starts")).toBe("2\n1\n2");
  await host.run("systemctl stop theirs");
  await expectSettled(operator);
});

test("on a small disk of its own, a found folder is taken and given back, and what does not fit changes nothing", async () => {
  await host.run(
    "mkdir /mnt/small; mount -t tmpfs -o size=4m tmpfs /mnt/small; install -d -o app -m 750 /mnt/small/app",
  );
  await host.run("runuser -u app -- sh -c 'echo mine > /mnt/small/app/notes'");
  const look = () =>
    host.run(
      "cd /mnt/small; find . -mindepth 1 -printf '%p %u %m\\n' | sort; cat app/notes app/www/version || true",
    );
  const found = await look();
  const app = async (...args: Parameters<typeof release>) =>
    module("app", { downloads: [await release(...args)] });
  expect(exited(3, await operator.apply(await app("1", "/mnt/small"))).why("app")).toMatch(
    /^Mounted.*mount point/,
  );
  await operator.converge(await app("1", "/mnt/small/app"), "--take");
  const taken = await look();
  expect(taken).not.toContain("notes");
  const full = exited(
    1,
    await operator.apply(await app("2", "/mnt/small/app", { "app/big": "x".repeat(5e6) })),
  );
  expect([full.why("app"), await look()]).toEqual([
    expect.stringMatching(/^WriteFailed.*the disk is full/),
    taken,
  ]);
  await operator.releaseAll();
  expect(await look()).toBe(found);
});

test("a checkout is its owner's, also in that user's home, and root never runs what its owner puts in it", async () => {
  const commit = (text: string) =>
    host.run(
      `cd /root/origin; echo ${text} > a; git add a; git -c user.name=t -c user.email=t@example.org commit -qm ${text}`,
    );
  await host.run("git init -q /root/origin");
  await commit("1");
  const asOwner = (script: string) =>
    host.run(["runuser", "-u", "app", "--", "sh", "-ec", `cd /home/app/src/app; ${script}`]);
  await operator.converge(
    module("app", {
      checkouts: [{ path: "/home/app/src/app", repository: "/root/origin", owner: "app", group: "app" }],
    }),
  );
  expect(await asOwner("git status --short; git config core.fsmonitor 'touch /root/ran'; cat a")).toBe("1");
  await commit("2");
  succeeded(await operator.run("apply"));
  expect(await asOwner("git log --format=%s; git fsck 2>&1; find /home/app ! -user app")).toBe("2\n1");
  expect(await host.exists("/root/ran")).toBe(false);
});
