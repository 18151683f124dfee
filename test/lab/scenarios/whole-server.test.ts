// Debian's own packages, installed by Lightfoot: first the example, and then dnf, which is tested in its turn.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { loginKey } from "../support/login.ts";
import { exited, expectSettled, Operator } from "../support/operator.ts";
import { alsoOf, daemonPackage, publishRpms, serveDebianPackages } from "../support/packages.ts";

let lab: Lab;
let host: Host;
let operator: Operator;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  operator = new Operator(host);
  await serveDebianPackages(host);
});
afterAll(() => lab.stop());

test("the example hardens a fresh Debian server in one apply", async () => {
  // The lab's own settings keep chronyd from the clock, so chrony is not purged.
  await host.run("apt-get purge -y nginx-common; dpkg --remove chrony");
  const key = loginKey(lab, host);
  await host.write("/root/.ssh/authorized_keys", key.line);
  expect((await key.logIn("root", "true")).code).toBe(0);
  const server = readFileSync("examples/debian-server/server.yaml", "utf8");
  expect((await operator.plan(server)).states).toMatchObject({ deploy: "Blocked", ssh: "Blocked" });

  const given = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "deploy" },
    data: { key: key.line },
  };
  const docker = await unitProperty(host, "docker");
  await operator.converge([server, given], "--strict");
  await expectSettled(operator);

  expect((await key.logIn("root", "true")).stderr).toContain("Permission denied (publickey)");
  const session = await key.logIn(
    "deploy",
    "echo hello >/srv/site/index.html; sudo whoami; curl -fsS https://localhost/",
  );
  expect(session.stdout, session.stderr).toBe("root\nhello\n");
  expect(await host.run("curl -so /dev/null -w '%{redirect_url}' http://localhost/")).toBe(
    "https://localhost/",
  );
  expect(await host.run("nft list table inet lightfoot")).toContain("tcp dport 443 accept");
  expect(
    await host.run(
      "systemctl is-active chrony; ss -Hlun sport = :323; sysctl -n net.ipv4.conf.all.log_martians",
    ),
  ).toBe("active\n1");
  expect(await unitProperty(host, "docker")).toBe(docker);
  exited(0, await operator.run("release", "deploy", "ssh", "time", "network", "web", "--keep"));
});

test("dnf installs, upgrades, replaces and removes, and its plans name what else goes", async () => {
  await operator.converge(
    module("dnf", { packages: ["dnf", "dnf-plugins-core", "rpm", "createrepo-c"].map((name) => ({ name })) }),
  );
  await operator.releaseAll();
  await host.run(
    "rm /etc/os-release; echo ID=fedora >/etc/os-release; mkdir -p /etc/dnf/vars; echo 1 >/etc/dnf/vars/releasever",
  );
  // Debian turns all of dnf's plugins on, also one that adds a repository which is not there.
  await host.write("/etc/dnf/plugins/local.conf", "[main]\nenabled = false\n");
  const data = `shop-data-${"with-a-long-name-".repeat(3)}indeed`;
  await publishRpms(host, [
    { name: data },
    ...["1.0", "2.0"].map((version) => daemonPackage("shop", { version, fields: `Requires: ${data}` })),
    { name: "bazaar", fields: "Obsoletes: stall" },
    { name: "stall" },
    { name: "awning" },
    {
      name: "kiosk",
      fields: "Requires: awning",
      files: { "/etc/kiosk.conf": "shipped\n", "/etc/kiosk.theirs": "shipped\n" },
      afterInstall: "echo made >/etc/kiosk.made",
    },
  ]);
  const shop = (entry: object, more = {}) =>
    module("shop", { packages: [{ name: "shop", ...entry }], ...more });
  // Only the upgrade is to load the edit, which shows that dnf kept it.
  const edited = {
    edits: [{ path: "/etc/shop.conf", format: "env", set: { greeting: "ours" } }],
    services: [{ name: "shop", reads: [{ path: "/etc/shop.conf", onChange: "none" }] }],
  };
  const installed = () => host.run("rpm -qa --qf '%{NAME}-%{VERSION}\n' | sort");

  await operator.converge(shop({ version: "1.0" }, edited));
  expect(await installed()).toBe(`shop-1.0\n${data}-1.0`);
  const upgraded = await operator.converge(shop({ version: "2.0-1" }, edited));
  expect(upgraded.disruptions).toEqual(["restart service:shop.service"]);
  expect(await host.read("/run/shop.loaded")).toBe("greeting=ours\n");
  await expectSettled(operator);

  await host.run(`rpm -i /srv/rpms/noarch/stall-*`);
  const other = module("shop", { packages: [{ name: data, state: "absent" }, { name: "bazaar" }] });
  const plan = await operator.plan(other);
  expect([alsoOf(plan), plan.disruptions]).toEqual([
    ["remove shop", "remove stall"],
    ["stop service:shop.service never"],
  ]);
  await operator.converge(other, "--take", "--approve", plan.json.approval);
  expect(await installed()).toBe("bazaar-1.0");

  const typo = exited(3, await operator.apply(module("typo", { packages: [{ name: "shoq" }] })));
  expect(typo.why("typo")).toMatch(/^PackagesUnavailable: dnf says: No match for argument: shoq/);
});

test("with dnf too, only what a package brought is overwritten, and a declared dependency outlasts autoremove", async () => {
  await operator.releaseAll();
  // Someone makes two of the declared files just before dnf installs.
  await host.write(
    "/run/meddler/dnf",
    `#!/bin/sh
    case "$*" in "--assumeyes install"*) echo theirs | tee /etc/kiosk.theirs /etc/by-hand;; esac
    exec /usr/bin/dnf "$@"\n`,
    0o755,
  );
  const meddled = new Operator(host, ["PATH=/run/meddler:/usr/local/bin:/usr/sbin:/usr/bin"]);
  const paths = ["/etc/by-hand", "/etc/kiosk.conf", "/etc/kiosk.made", "/etc/kiosk.theirs"];
  const files = paths.map((path) => ({ path, content: "ours\n" }));
  const { json } = exited(3, await meddled.apply(module("kiosk", { packages: [{ name: "kiosk" }], files })));
  expect(json.changes.flatMap(({ found, resource }: any) => (found ? resource : []))).toEqual([
    "file:/etc/by-hand",
    "file:/etc/kiosk.theirs",
  ]);

  await operator.converge(module("kiosk", { packages: [{ name: "awning" }] }));
  await host.run("dnf -y remove kiosk; dnf -y autoremove; rpm -q awning");
});

test("dnf installs from the module's own repository, and holds what it is told to", async () => {
  await operator.releaseAll();
  await host.run("rm /etc/yum.repos.d/lab.repo");
  const shop = (version: string, folder = "/srv/rpms") =>
    module("shop", {
      files: [
        {
          path: "/etc/yum.repos.d/own.repo",
          content: `[own]\nbaseurl=file://${folder}\ngpgcheck=0\nskip_if_unavailable=1\n`,
        },
      ],
      packages: [{ name: "shop", version, hold: true }],
    });
  const locks = () => host.run("cat /etc/dnf/plugins/versionlock.list | grep ^shop || true");
  const wrong = exited(3, await operator.apply(shop("1.0", "/srv/nothing")));
  expect(wrong.why("shop")).toMatch(/^PackagesUnavailable: dnf says: .*'own'/);
  await host.run("test ! -e /etc/yum.repos.d/own.repo");

  await operator.converge(shop("1.0"));
  expect(await locks()).toBe("shop-0:1.0-1.*");
  await operator.converge(shop("2.0"));
  expect([await host.run("rpm -q shop"), await locks()]).toEqual(["shop-2.0-1.noarch", "shop-0:2.0-1.*"]);
  await operator.releaseAll();
  expect(await locks()).toBe("");
});
