import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { asText, module, secret } from "../../support/documents.ts";
import { startLab, waitUntil, type Host, type Lab } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled, Operator } from "../support/operator.ts";
import { alsoOf, changesOf, daemonPackage, installedDebs, publishDebs } from "../support/packages.ts";
import { installUnits, SLEEPER } from "../support/systemd.ts";

let lab: Lab;
let host: Host;
let operator: Operator;

const waitsAtGate = "touch /run/at-gate; while [ -e /run/gate ]; do sleep 0.1; done";

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  operator = new Operator(host);
  await host.run("rm -rf /var/lib/apt/lists/*; : >/etc/apt/sources.list");
  const shop = daemonPackage("shop", { fields: "Depends: shop-data" });
  await publishDebs(host, [
    { name: "shop-data", afterInstall: "useradd --system shopper" },
    shop,
    ...["1.0", "2.0"].map((version) => daemonPackage("cache", { version })),
    { name: "discreet", version: "7.7.7" },
    daemonPackage("old-clock"),
    daemonPackage("quiet"),
    { name: "packed-data", beforeInstall: waitsAtGate },
    daemonPackage("packed", { fields: "Pre-Depends: packed-data" }),
    daemonPackage("api", { files: { "/usr/share/api/health": "good" } }),
    { name: "new-clock", fields: "Conflicts: old-clock\nProvides: clock" },
    ...["slow", "slower"].map((name) =>
      daemonPackage(name, {
        afterInstall: `${waitsAtGate}; systemctl daemon-reload; systemctl restart ${name}`,
      }),
    ),
    {
      name: "broken",
      afterInstall: "test -e /run/mended || { echo no licence; exit 1; }",
      files: { "/etc/broken.conf": "a\n" },
    },
    ...["1.0", "2.0", "3.0"].map((version) => ({ name: "pinned", version, beforeInstall: waitsAtGate })),
    { name: "store", files: { "/etc/store.conf": "shipped\n", "/var/lib/store/README": "" } },
    ...["one", "two", "three", "four"].map((name) => ({ name })),
  ]);
});
afterEach(() => operator.releaseAll());
afterAll(() => lab.stop());

const packages = (name: string, entries: (string | object)[], more = {}) =>
  module(name, {
    packages: entries.map((each) => (typeof each === "string" ? { name: each } : each)),
    ...more,
  });
const configured = (name: string, greeting = "ours") => ({
  edits: [{ path: `/etc/${name}.conf`, format: "env", set: { greeting } }],
  services: [{ name, enabled: true, state: "running", reads: [{ path: `/etc/${name}.conf` }] }],
});
/** The lists of a repository on disk are links to it, and so are never out of date. */
const forgetLists = () => host.run("rm -rf /var/lib/apt/lists/*");
const runsOfApt = async () => Number(await host.run("grep -c ^Start-Date /var/log/apt/history.log"));

test("with no lists yet, one apply installs two modules' packages in a batch, and builds on what they bring", async () => {
  const documents = [
    packages("shop", ["shop"], {
      ...configured("shop"),
      directories: [{ path: "/srv/shop", owner: "shopper" }],
    }),
    packages("tools", ["one"]),
  ];
  const plan = exited(0, await operator.plan(documents));
  expect(plan.states).toEqual({ shop: "Pending", tools: "Pending" });
  expect(plan.json.changes[0].unresolved).toContain("Unable to locate package shop");

  const before = await runsOfApt();
  await operator.converge(documents);
  expect(await runsOfApt()).toBe(before + 1);
  expect(await host.read("/run/shop.loaded")).toBe("greeting=ours\n");
  expect(await host.run("stat -c %U /srv/shop")).toBe("shopper");
  await expectSettled(operator);

  await operator.releaseAll();
  expect(Object.keys(await installedDebs(host, "shop", "shop-data", "one"))).toHaveLength(3);
  expect(await host.read("/etc/shop.conf")).toBe("greeting=default\n");
  // Now it was there before the module.
  expect(exited(3, await operator.apply(documents)).why("shop")).toMatch(/^Found: .*shop.conf/);
});

test("a version that is rendered from a secret is in no report, whether or not apt has it", async () => {
  const pinned = (version: string) => [
    secret("s", { version }),
    packages("m", [{ name: "discreet", template: true, version: "{{ secrets.s.version }}" }]),
  ];
  const reports = [
    exited(3, await operator.apply(pinned("7.7.8"))),
    exited(0, await operator.plan(pinned("7.7.9"))),
    exited(0, await operator.apply(pinned("7.7.7"))),
  ];
  expect(await installedDebs(host, "discreet")).toEqual({ discreet: "7.7.7" });
  expect(JSON.stringify(reports.map(({ json }) => json))).not.toContain("7.7.");
});

test("a no-op asks the package database once, and apt never", async () => {
  await operator.converge([
    packages("a", ["one", "bash"]),
    packages("b", ["one", { name: "two", state: "absent" }]),
  ]);
  for (const tool of ["dpkg-query", "apt-get"])
    await host.write(
      `/run/counting/${tool}`,
      `#!/bin/sh\necho ${tool} >>/run/asked\nexec /usr/bin/${tool} "$@"\n`,
      0o755,
    );
  await host.run("PATH=/run/counting:$PATH lightfoot apply");
  expect(await host.read("/run/asked")).toBe("dpkg-query\n");
});

test("another version is found, its upgrade names all that may stop, and a later one is drift", async () => {
  await host.run("apt-get install -y cache=1.0");
  await installUnits(host, {
    "front.service": `[Unit]\nRequires=cache.service\nAfter=cache.service\n${SLEEPER}`,
  });
  await host.run("systemctl start front");
  const pinned = packages("cache", [{ name: "cache", version: "2.0" }], configured("cache"));

  const held = exited(3, await operator.apply(pinned));
  expect(held.why("cache")).toContain("the version of package cache");
  expect(held.disruptions).toEqual(["restart service:cache.service", "restart service:front.service itself"]);
  expect(exited(3, await operator.run("take", "cache")).states.cache).toBe("AwaitingApproval");
  expect(await installedDebs(host, "cache")).toEqual({ cache: "1.0" });

  // The take and the approval must outlast the install, for the edit and its restart.
  exited(0, await operator.run("take", "cache", "--approve", held.json.approval));
  expect(await installedDebs(host, "cache")).toEqual({ cache: "2.0" });
  expect(await host.read("/run/cache.loaded")).toBe("greeting=ours\n");
  expect(await unitProperty(host, "front", "ActiveState")).toBe("active");

  await host.run("systemctl stop front; apt-get install -y --allow-downgrades cache=1.0");
  expect(exited(3, await operator.run("status")).states.cache).toBe("Drifted");
  exited(0, await operator.run("force", "cache"));
  expect(await installedDebs(host, "cache")).toEqual({ cache: "2.0" });
});

test("a version that the lists lack still names its restart, fails for its health, and can be rolled back", async () => {
  const health = { command: ["grep", "-q", "good", "/usr/share/api/health"], timeout: "1s" };
  const api = (version: string) =>
    packages("api", [{ name: "api", version }], { services: [{ name: "api", health }] });
  await operator.converge(api("1.0"));
  await publishDebs(host, [
    daemonPackage("api", { version: "2.0", files: { "/usr/share/api/health": "bad" } }),
  ]);
  await forgetLists();
  expect((await operator.plan(api("2.0"))).disruptions).toEqual(["restart service:api.service"]);
  expect(exited(1, await operator.apply(api("2.0"))).why("api")).toMatch(/^HealthFailed/);
  expect(exited(1, await operator.run("status")).why("api")).toMatch(/^HealthFailed/);
  exited(0, await operator.run("rollback"));
  expect(await installedDebs(host, "api")).toEqual({ api: "1.0" });
});

test("a package that pushes out another's running service is a cutover, and one that is declared is not pushed out", async () => {
  await host.run("apt-get install -y old-clock");
  const clock = packages("clock", ["new-clock"]);
  const both = await operator.plan([clock, packages("old", ["old-clock"])]);
  expect(both.why("clock")).toBe(
    "PackageConflict: package old-clock would be removed, against what module old declares",
  );

  const waiting = exited(3, await operator.apply(clock));
  expect([alsoOf(waiting), waiting.disruptions]).toEqual([
    ["remove old-clock"],
    ["stop service:old-clock.service never"],
  ]);
  expect(await unitProperty(host, "old-clock", "ActiveState")).toBe("active");
  const done = exited(0, await operator.run("apply", "--approve", waiting.json.approval));
  expect(done.disruptions).toEqual(waiting.disruptions);
  expect(await installedDebs(host, "new-clock", "old-clock")).toEqual({ "new-clock": "1.0" });

  expect(
    changesOf(await operator.converge(packages("clock", [{ name: "new-clock", state: "absent" }]))),
  ).toEqual(["delete package:new-clock"]);
  expect(await installedDebs(host, "new-clock")).toEqual({});
});

test("a take and an approval that an upgrade has spent cover no second one", async () => {
  await host.run("apt-get install -y --allow-downgrades cache=1.0; systemctl start front");
  await host.write("/etc/apt/apt.conf.d/meddle", 'DPkg::Post-Invoke { "echo theirs >/etc/meddled"; };');
  await operator.converge(module("cache", { files: [{ path: "/etc/meddled", content: "ours" }] }));
  const pinned = packages("cache", [{ name: "cache", version: "2.0" }], {
    files: [{ path: "/etc/meddled", content: "ours" }],
  });
  // The drift that the upgrade brings keeps the module between its rounds.
  expect((await operator.apply(pinned, "--take", "--allow", "cutover")).states.cache).toBe("Drifted");
  await host.run("rm /etc/apt/apt.conf.d/meddle; printf ours >/etc/meddled");
  await host.run("apt-get install -y --allow-downgrades cache=1.0");
  expect((await operator.run("plan")).states.cache).toBe("Drifted");
  expect((await operator.run("force", "cache", "--dry-run")).states.cache).toBe("AwaitingApproval");
  await host.run("systemctl stop front");
});

test("lists that are out of date hide neither a pinned package's upgrade nor the service of a half-configured one", async () => {
  await publishDebs(host, [
    { name: "lib" },
    daemonPackage("stuck", { afterInstall: "test ! -e /run/stuck" }),
  ]);
  await operator.converge(packages("pin", [{ name: "lib", version: "1.0" }, "stuck"]));
  await publishDebs(host, [
    { name: "lib", version: "2.0" },
    { name: "greedy", fields: "Depends: lib (>= 2.0)" },
  ]);
  await host.run("systemctl start stuck; touch /run/stuck; ! dpkg -i /srv/debs/stuck_1.0.deb");
  await forgetLists();
  const greedy = packages("greedy", ["greedy"]);
  const withoutStuck = [greedy, packages("pin", [{ name: "lib", version: "1.0" }])];
  expect((await operator.plan(withoutStuck)).disruptions).toEqual(["restart service:stuck.service itself"]);
  await host.run("rm /run/stuck; dpkg --configure stuck");

  expect(exited(3, await operator.apply(greedy)).why("greedy")).toMatch(/^PackageConflict: package lib/);
  expect(await installedDebs(host, "lib", "greedy")).toEqual({ lib: "1.0" });
});

test("a service that its package starts and enables can be declared off", async () => {
  await operator.converge(
    packages("quiet", ["quiet"], { services: [{ name: "quiet", enabled: false, state: "stopped" }] }),
  );
  expect((await host.attempt("systemctl is-enabled quiet || systemctl is-active quiet")).stdout).toBe(
    "disabled\ninactive\n",
  );
});

test("a package that is unknown, virtual or broken stops only its own module", async () => {
  const broken = packages("broken", ["broken"], { files: [{ path: "/etc/broken.conf", content: "b\n" }] });
  const others = [packages("typo", ["thre."]), packages("virtual", ["clock"]), packages("fine", ["two"])];
  const report = exited(1, await operator.apply([broken, ...others]));
  expect(report.states).toEqual({ broken: "Failed", fine: "Ready", typo: "Blocked", virtual: "Blocked" });
  expect(report.why("broken")).toContain("no licence");
  expect(report.why("typo")).toContain("Unable to locate package thre.");
  expect(report.why("virtual")).toContain("no package is named clock");
  expect(await installedDebs(host, "two", "three", "new-clock")).toEqual({ two: "1.0" });

  await host.write("/run/mended", "");
  await operator.converge(broken, "--prune");
  expect(await host.read("/etc/broken.conf")).toBe("b\n");
});

/** Starts an apply as a unit, and returns once the package's script is running. */
async function applyUntilGate(name: string): Promise<void> {
  await host.write("/run/site.json", asText(packages(name, [name], configured(name))));
  await host.run(
    `touch /run/gate; rm -f /run/at-gate; systemd-run -u ${name}-apply -p KillMode=process lightfoot apply -f /run/site.json`,
  );
  await waitUntil("the script runs", () => host.exists("/run/at-gate"));
}

test.each([
  ["packed-data", "half-installed", "packed"],
  ["slow", "half-configured", "slow"],
])("killed with dpkg while %s is %s, the next run mends it and converges", async (victim, status, name) => {
  await applyUntilGate(name);
  await host.run(`systemctl kill --signal KILL ${name}-apply; rm /run/gate`);
  expect(await host.run(["dpkg-query", "-Wf", "${db:Status-Status}", victim])).toBe(status);
  expect(exited(0, await operator.run("status")).why(name)).toMatch(/^Interrupted/);
  exited(0, await operator.run("apply"));
  expect(await host.read(`/run/${name}.loaded`)).toBe("greeting=ours\n");
  expect(await host.run("dpkg --audit")).toBe("");
});

test("killed alone, its apt goes on, and the next run waits for dpkg's lock", async () => {
  await applyUntilGate("slower");
  await host.run("kill -KILL $(systemctl show --value -p MainPID slower-apply)");
  const next = host.attempt("lightfoot apply 2>/run/said");
  await waitUntil(
    "it says that it waits",
    async () => (await host.attempt("grep -q 'holds the lock on packages' /run/said")).code === 0,
  );
  await host.run("rm /run/gate");
  expect((await next).code).toBe(0);
  expect(await host.read("/run/slower.loaded")).toBe("greeting=ours\n");
});

test("a hold is owned, lets a declared version through, and is given back; someone else's is respected", async () => {
  const pinned = (version: string, hold = true) => packages("pinned", [{ name: "pinned", version, hold }]);
  const state = async () => [
    (await installedDebs(host, "pinned")).pinned,
    await host.run("apt-mark showhold"),
  ];
  await operator.converge(pinned("1.0"));
  // It is killed while the hold is lifted.
  await host.write("/root/pinned.json", asText(pinned("2.0")));
  await host.run(
    "rm /run/at-gate; touch /run/gate; systemd-run -u pinning lightfoot apply -f /root/pinned.json",
  );
  await waitUntil("the script runs", () => host.exists("/run/at-gate"));
  await host.run("systemctl kill --signal KILL pinning; rm /run/gate");
  expect((await operator.run("status")).why("pinned")).toMatch(/^Interrupted/);
  exited(0, await operator.run("apply"));
  expect(await state()).toEqual(["2.0", "pinned"]);
  await host.run("apt-mark unhold pinned");
  expect((await operator.run("status")).why("pinned")).toBe(
    "Drift: someone else changed the hold of package pinned",
  );
  exited(0, await operator.run("force", "pinned"));
  await operator.converge(pinned("2.0", false));
  expect(await state()).toEqual(["2.0", ""]);

  await host.run("apt-mark hold pinned");
  expect(exited(3, await operator.apply(pinned("3.0", false))).why("pinned")).toMatch(
    /someone else holds package pinned/,
  );
  await operator.converge(pinned("2.0"));
  await operator.releaseAll();
  expect(await state()).toEqual(["2.0", "pinned"]);
});

test("a purge says what goes, spares what is declared, and waits for a take if there is data", async () => {
  await operator.converge(packages("store", ["store"]));
  await host.run("echo edited >/etc/store.conf; echo rows >/var/lib/store/table");
  const purged = packages("store", [{ name: "store", state: "absent", purge: true }]);
  const editor = module("editor", {
    edits: [{ path: "/etc/store.conf", format: "text", lines: ["edited"] }],
  });
  expect((await operator.plan([purged, editor])).why("store")).toMatch(
    /^PackageConflict: purging .* module editor/,
  );
  const { stdout } = await host.attempt(["lightfoot", "plan", "-f", "-"], asText(purged));
  expect(stdout).toMatch(/store +Held[^]*- \/var\/lib\/store\/ has data[^]*- \/etc\/store.conf/);
  await operator.converge(purged, "--take");
  expect(await host.run("test ! -e /etc/store.conf; cat /var/lib/lightfoot/saved/*/etc/store.conf")).toBe(
    "edited",
  );
});

test("a module installs from its own repository with one fetch, and a source that cannot be used is undone", async () => {
  await host.run(
    `mkdir /srv/own; cp -a /srv/debs/. /srv/own; rm /etc/apt/sources.list.d/lab.list; apt-get update
    echo 'APT::Update::Pre-Invoke { "echo >>/run/fetches"; };' >/etc/apt/apt.conf.d/99count`,
  );
  await publishDebs(host, [{ name: "newcomer", beforeInstall: "test -e /etc/apt/keyrings/own.txt" }]);
  await host.write("/var/www/html/key", "key");
  await host.run("rm /etc/apt/sources.list.d/lab.list");
  const fetches = async () =>
    Number(await host.run("touch /run/fetches; wc -l </run/fetches; rm /run/fetches"));
  const path = "/etc/apt/sources.list.d/own.list";
  const vendor = (folder: string, more = {}) =>
    packages("vendor", ["newcomer"], {
      files: [{ path, content: `deb [trusted=yes] file:${folder} ./\n` }],
      commands: [{ name: "note", run: ["sh", "-c", "echo >>/run/noted"], reads: [{ path }] }],
      ...more,
    });
  expect(exited(3, await operator.apply(vendor("/srv/nothing"))).why("vendor")).toMatch(
    /^PackagesUnavailable: .*srv.nothing/,
  );
  await host.run(`test ! -e ${path}`);
  await operator.converge(vendor("/srv/own", { packages: [] }));
  await fetches();

  const sha256 = await host.run("sha256sum </var/www/html/key | cut -c-64");
  const downloads = [{ path: "/etc/apt/keyrings/own.txt", url: "http://127.0.0.1/key", sha256 }];
  await operator.converge(vendor("/srv/debs", { downloads }));
  expect([await installedDebs(host, "newcomer"), await fetches()]).toEqual([{ newcomer: "1.0" }, 1]);
  expect(await host.run("wc -l </run/noted")).toBe("2");
  await operator.converge(vendor("/srv/debs", { downloads, directories: [{ path: "/srv/vendor" }] }));
  expect(await fetches()).toBe(0);

  // Someone else's broken source is only a warning.
  await host.write("/etc/apt/sources.list.d/theirs.list", "deb [trusted=yes] file:/srv/gone ./\n");
  const { json } = await operator.converge(vendor("/srv/own"));
  expect(JSON.stringify(json.warnings)).toContain("/srv/gone");
});

test("a command runs as a user whom the module makes, with the groups, once the package has brought its check", async () => {
  await host.run("rm /etc/apt/sources.list.d/theirs.list");
  await publishDebs(host, [{ name: "asker", afterInstall: "ln -s /usr/bin/test /usr/bin/ask" }]);
  const documents = packages("asker", ["asker"], {
    groups: [{ name: "crew" }],
    users: [{ name: "worker", groups: ["crew"] }],
    commands: [
      {
        name: "who",
        user: "worker",
        cwd: "/home/worker",
        run: ["sh", "-c", "echo $(id -Gn) $HOME >seen"],
        check: ["ask", "-s", "seen"],
      },
    ],
  });
  const { stdout } = await host.attempt(["lightfoot", "plan", "-f", "-"], asText(documents));
  expect(stdout).toContain("+ command who  run if its check fails by then");
  await operator.converge(documents);
  expect(await host.run("cat /home/worker/seen; stat -c %U /home/worker/seen")).toBe(
    "worker crew /home/worker\nworker",
  );
  await expectSettled(operator);
});

test("what a package brings is no find for a mode or an exclusive folder, which stays out of a mount", async () => {
  const files = { "/etc/sited/key": "k", "/etc/sited/enabled/default": "d" };
  await publishDebs(host, [{ name: "sited", files }]);
  await host.run(
    "mkdir -p /srv/tidy/disk /srv/real; echo data >/srv/real/data; mount --bind /srv/real /srv/tidy/disk",
  );
  await operator.converge(
    packages("sited", ["sited"], {
      users: [{ name: "keeper" }],
      files: [{ path: "/etc/sited/key", mode: "0600", owner: "keeper" }],
      directories: ["/etc/sited/enabled", "/srv/tidy"].map((path) => ({ path, exclusive: true })),
    }),
  );
  const seen = () => host.run("stat -c '%a %U' /etc/sited/key; ls /etc/sited/enabled; cat /srv/real/data");
  expect(await seen()).toBe("600 keeper\ndata");
  await operator.releaseAll();
  expect(await seen()).toBe("644 root\ndefault\ndata");
});

test("a module can add the repository that another installs from", async () => {
  await host.run("mv /etc/apt/sources.list.d/lab.list /root; apt-get update");
  const source = { path: "/etc/apt/sources.list.d/lab.list", content: await host.read("/root/lab.list") };
  await operator.converge([
    module("repository", { files: [source] }),
    packages("tools", ["four"], { needs: ["repository"] }),
  ]);
  expect(await installedDebs(host, "four")).toEqual({ four: "1.0" });
});

test("any other manager is Blocked, by name", async () => {
  await host.run("rm /etc/os-release; echo ID=opensuse-leap >/etc/os-release; touch /usr/bin/zypper");
  const report = exited(
    3,
    await operator.apply([
      packages("tools", ["one"]),
      module("motd", { files: [{ path: "/etc/note", content: "" }] }),
    ]),
  );
  expect(report.why("tools")).toBe(
    "UnknownPackageManager: packages need apt or dnf, and this machine's packages are managed by zypper",
  );
  expect(report.states.motd).toBe("Ready");
});
