// What packages and new accounts bring, start and leave behind, with the real apt and useradd.
import { beforeAll, expect, test } from "vitest";
import { asText, module } from "../../support/documents.ts";
import { waitUntil } from "../support/lab.ts";
import { livedInHost, unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled, Operator } from "../support/operator.ts";
import { daemonPackage, installedDebs, publishDebs } from "../support/packages.ts";

const site = livedInHost();
const GATE = "touch /run/at-gate; while [ -e /run/gate ]; do sleep 0.1; done";

beforeAll(async () => {
  await site.host.run("rm -rf /var/lib/apt/lists/*; : >/etc/apt/sources.list");
  await publishDebs(site.host, [
    {
      name: "cut-short",
      files: { "/etc/cut-short.conf": "shipped\n", "/etc/cut-short.edited": "shipped\n" },
      afterInstall: `${GATE}; id clerk || useradd --system clerk; test -e /etc/clerk.conf || echo made >/etc/clerk.conf`,
    },
    { name: "lengthy", afterInstall: GATE },
    {
      name: "scripted",
      files: {
        "/etc/scripted/README": "",
        "/usr/share/scripted/setup": "mkdir /etc/scripted/main; echo port=1 >/etc/scripted/main/db.env",
        "/usr/lib/sysusers.d/scripted.conf": "u scribe - Scribe\n",
      },
      afterInstall:
        "sh /usr/share/scripted/setup; echo made >/etc/scripted.conf; systemd-sysusers scripted.conf",
    },
    daemonPackage("eager"),
    daemonPackage("running"),
    { name: "library" },
    { name: "application", fields: "Depends: library" },
    { name: "helper" },
    { name: "faulty", fields: "Depends: helper", afterInstall: "false" },
  ]);
});

const file = (path: string) => ({ path, content: "ours\n" });
const lastLine = async (document: object) =>
  (await site.host.attempt("lightfoot apply -f -", asText(document))).stdout.match(/.*\d modules?: .*/)?.[0];

/** Starts an apply as a unit, and returns once a package's script is running. */
async function applyUntilGate(name: string, spec: object): Promise<void> {
  await site.host.write("/run/site.json", asText(module(name, { packages: [{ name }], ...spec })));
  await site.host.run(
    `touch /run/gate; rm -f /run/at-gate; systemd-run -u ${name} -p KillMode=process lightfoot apply -f /run/site.json`,
  );
  await waitUntil("the script runs", () => site.host.exists("/run/at-gate"));
}

const foundIn = ({ json }: { json: any }) =>
  json.changes.flatMap(({ found, resource }: any) => (found ? resource : [])).toSorted();

test("what someone makes or edits after a kill during apt is held, and what the package shipped is not", async () => {
  const { host, operator } = site;
  await applyUntilGate("cut-short", {
    files: ["/etc/by-hand.conf", "/etc/clerk.conf", "/etc/cut-short.conf", "/etc/cut-short.edited"].map(file),
    users: ["clerk", "hand"].map((name) => ({ name, shell: "/bin/bash" })),
  });
  await host.run(`systemctl kill --signal KILL cut-short; rm /run/gate
    echo theirs | tee /etc/by-hand.conf /etc/clerk.conf /etc/cut-short.edited
    useradd -s /bin/dash hand; useradd -s /bin/dash clerk`);
  const report = exited(3, await operator.run("apply"));
  expect(foundIn(report)).toEqual([
    "file:/etc/by-hand.conf",
    "file:/etc/clerk.conf",
    "file:/etc/cut-short.edited",
    "user:clerk",
    "user:hand",
  ]);
  expect(
    await host.run("cat /etc/by-hand.conf /etc/clerk.conf; getent passwd hand clerk | cut -d: -f7"),
  ).toBe("theirs\ntheirs\n/bin/dash\n/bin/dash");
});

test("what someone makes while apt runs is held too", async () => {
  const { host, operator } = site;
  await applyUntilGate("lengthy", {
    files: [file("/etc/meanwhile.conf")],
    users: [{ name: "meanwhile", shell: "/bin/bash" }],
  });
  await host.run("echo theirs >/etc/meanwhile.conf; useradd -s /bin/dash meanwhile; rm /run/gate");
  await waitUntil(
    "the apply ends",
    async () => (await unitProperty(host, "lengthy", "ActiveState")) !== "active",
  );
  expect(foundIn(await operator.run("status"))).toEqual(["file:/etc/meanwhile.conf", "user:meanwhile"]);
  expect(await host.read("/etc/meanwhile.conf")).toBe("theirs\n");
});

test("what a package's scripts and useradd's skeleton make holds nothing, and is the original", async () => {
  const { host, operator } = site;
  await operator.converge(
    module("scripted", {
      packages: [{ name: "scripted" }],
      users: [{ name: "scribe", comment: "Ours" }, { name: "fresh" }],
      files: [file("/etc/scripted.conf"), file("/home/fresh/.bashrc")],
      edits: [{ path: "/etc/scripted/main/db.env", set: { port: "2" } }],
    }),
  );
  const state = "cat /etc/scripted.conf /etc/scripted/main/db.env; getent passwd scribe | cut -d: -f5";
  expect(await host.run(`${state}; cat ~fresh/.bashrc`)).toBe("ours\nport=2\nOurs\nours");
  await operator.releaseAll();
  expect(await host.run(`${state}; cmp ~fresh/.bashrc /etc/skel/.bashrc`)).toBe("made\nport=1\nOurs");
});

test("a user that someone makes after a kill before useradd is held", async () => {
  const { host, operator } = site;
  await host.write("/run/killer/useradd", "#!/bin/sh\nkill -KILL $PPID\n", 0o755);
  const killed = new Operator(host, ["PATH=/run/killer:/usr/local/bin:/usr/sbin:/usr/bin"]);
  const late = module("late", {
    users: [{ name: "late", shell: "/bin/bash" }],
    files: [file("/home/late/.profile")],
  });
  expect((await killed.apply(late)).json).toBeUndefined();
  await host.run("useradd -m -s /bin/dash late; echo theirs >~late/.profile");
  expect(foundIn(exited(3, await operator.run("apply")))).toEqual(["file:/home/late/.profile", "user:late"]);
  expect(await host.run("getent passwd late | cut -d: -f7; cat ~late/.profile")).toBe("/bin/dash\ntheirs");
});

test("a declared package that came as a dependency outlasts autoremove", async () => {
  const { host, operator } = site;
  await host.run("apt-get update; apt-get install -y application");
  const library = module("library", { packages: [{ name: "library" }] });
  expect((await operator.plan(library)).json.changes).toMatchObject([
    { notes: ["mark as manually installed"] },
  ]);
  await operator.converge(library);
  await host.run("apt-get remove -y --autoremove application");
  expect(await installedDebs(host, "library", "application")).toEqual({ library: "1.0" });
  await expectSettled(operator);

  const { json } = await operator.converge(module("library", {}));
  expect(json.staying).toMatchObject([{ resource: "package:library", because: "it was there first" }]);
});

test("a unit that is declared masked is never started by its package, and one that runs is not Ready", async () => {
  const { host, operator } = site;
  const masked = (name: string) => module(name, { packages: [{ name }], services: [{ name, masked: true }] });
  await operator.converge(masked("eager"));
  expect([await unitProperty(host, "eager", "ActiveState"), await host.exists("/run/eager.loaded")]).toEqual([
    "inactive",
    false,
  ]);
  await expectSettled(operator);
  await operator.releaseAll();
  await host.run("systemctl start eager; systemctl is-active eager");

  await host.run("apt-get install -y running");
  expect(exited(3, await operator.apply(masked("running"))).states.running).toBe("Held");
  exited(0, await operator.run("take", "running"));
  expect(await unitProperty(host, "running", "ActiveState")).toBe("inactive");
});

test("the last line tells of an account that stays when its module fails", async () => {
  await site.host.run("useradd doomed");
  const failing = (users: object[]) => module("m", { onFound: "take", users });
  // The second user's id is taken, so useradd refuses it.
  expect(await lastLine(failing([{ name: "first" }, { name: "second", uid: 0 }]))).toMatch(
    /^Done: 1 created;/,
  );
  await site.host.run("id first");

  const deleting = module("m", {
    onFound: "take",
    users: [{ name: "doomed", state: "absent" }],
    commands: [{ name: "fail", run: ["false"] }],
  });
  expect(await lastLine(deleting)).toMatch(/^Done: 1 deleted;.* Not undone: command fail ran\./);
  expect((await site.host.attempt("id doomed")).code).toBe(1);
});

test("the last line tells of a package that its script left half configured, and of what came with it", async () => {
  expect(await lastLine(module("faulty", { packages: [{ name: "faulty" }] }))).toBe(
    "Not undone: package helper was installed and package faulty is half configured. 1 module: 1 Failed.",
  );
  expect(await site.host.run("dpkg-query -Wf '${db:Status-Status} ' faulty helper")).toBe(
    "half-configured installed",
  );
});
