// The std/ recipes for a machine's own settings, on a host that someone else has set up. The real programs are the judges.
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { module, secret } from "../../support/documents.ts";
import { type Host, type Lab, startLab, waitUntil } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { loginKey } from "../support/login.ts";
import { exited, expectSettled, Operator, succeeded } from "../support/operator.ts";
import { serveDebianPackages } from "../support/packages.ts";
import { hostWithPrograms } from "../support/programs.ts";
import { snapshot } from "../support/snapshot.ts";

/** Accounts stay on release. */
const ACCOUNTS = /^\/etc\/(passwd|g?shadow|group|sub[ug]id)-? /;

let lab: Lab;
let host: Host;
let operator: Operator;
let found: string[];

beforeAll(async () => {
  lab = await startLab();
  host = await hostWithPrograms(lab);
  operator = new Operator(host);
  await serveDebianPackages(host);
  await host.run(String.raw`
    dpkg --install /srv/debian/kmod.deb
    ln -sf /usr/share/zoneinfo/Asia/Tokyo /etc/localtime; echo Asia/Tokyo >/etc/timezone
    echo 'LANG="C.UTF-8"  # as the image came' >/etc/default/locale; echo LC_PAPER=C >>/etc/default/locale
    echo '*/5 * * * * root true' >/etc/cron.d/theirs; systemctl enable --now cron
    echo 'options theirs speed=9' >/etc/modprobe.d/theirs.conf
    useradd --create-home --shell /bin/bash old; echo 'old ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/old
    printf 'tmpfs\t/srv/theirs\ttmpfs\tsize=3m\t0 0\n' >>/etc/fstab
    systemctl daemon-reload; systemctl start srv-theirs.mount; echo theirs >/srv/theirs/data`);
  found = await snapshot(host, ACCOUNTS);
});
afterEach(async () => {
  await operator.releaseAll();
  expect(await snapshot(host, ACCOUNTS)).toEqual(found);
});
afterAll(() => lab.stop());

const using = (recipe: string, values: object, name = recipe) =>
  module(name, { use: [{ recipe: `std/${recipe}`, with: values }] });

test("a time zone is held until it is taken, restarts cron, and must exist", async () => {
  const oslo = using("timezone", { name: "Europe/Oslo" });
  expect((await operator.apply(oslo)).states).toEqual({ timezone: "Held" });
  expect((await operator.converge(oslo, "--take")).disruptions).toEqual(["restart service:cron.service"]);
  const zone = () => host.run("timedatectl show --property Timezone --value; date -d 2030-01-01 +%z");
  expect(await zone()).toBe("Europe/Oslo\n+0100");
  await expectSettled(operator);

  const typo = exited(1, await operator.apply(using("timezone", { name: "America/Argentina" })));
  expect(typo.why("timezone")).toContain("Is a directory");
  expect(await zone()).toBe("Europe/Oslo\n+0100");
});

test("a host name is set at once and resolves, and one that is set by hand is drift", async () => {
  await operator.converge(using("hostname", { name: "web-1.example.org" }), "--take");
  expect(await host.run("hostname; hostname --ip-address; cat /etc/hostname")).toBe(
    "web-1.example.org\n127.0.1.1\nweb-1.example.org",
  );
  await expectSettled(operator);
  await host.run("hostname by-hand");
  expect((await operator.run("status")).states).toEqual({ hostname: "Drifted" });
  succeeded(await operator.run("force", "hostname"));
  expect(await host.run("hostname")).toBe("web-1.example.org");
});

test("a locale is compiled and reaches a login, and one that is deleted is drift", async () => {
  await operator.converge(using("locale", { name: "nb_NO.UTF-8", others: ["C.UTF-8"] }), "--take");
  expect(await host.run("su --login old -c 'date -d 2030-01-01 +%A; echo $LC_PAPER'")).toBe("tirsdag\nC");
  await expectSettled(operator);
  await host.run("cp /usr/lib/locale/locale-archive /run; localedef --delete-from-archive nb_NO.utf8");
  expect((await operator.run("status")).states).toEqual({ locale: "Drifted" });
  await host.run("mv /run/locale-archive /usr/lib/locale");
});

test("admins log in and use sudo, and one who leaves the list loses only their own access", async () => {
  const [ann, bob, old, own] = [0, 1, 2, 3].map(() => loginKey(lab, host));
  await host.run("su old -c 'mkdir -m 700 ~/.ssh; cat >~/.ssh/authorized_keys'", own.line);
  const admins = [
    { name: "ann.lee", keys: [ann.line], groups: ["adm"] },
    { name: "bob", keys: [bob.line] },
    { name: "old", keys: [old.line], sudo: "none" },
  ];
  const sudo = async (key, user) => (await key.logIn(user, "sudo -n whoami")).stdout.trim();
  const everyone = () =>
    Promise.all([sudo(ann, "ann.lee"), sudo(bob, "bob"), sudo(old, "old"), sudo(own, "old")]);

  await operator.converge(using("admins", { admins }));
  expect(await everyone()).toEqual(["root", "root", "root", "root"]);
  expect((await operator.plan(using("admins", { admins: admins.toReversed() }))).json.changes).toEqual([]);

  await operator.converge(using("admins", { admins: admins.slice(1) }));
  expect(await everyone()).toEqual(["", "root", "root", "root"]);
  expect(await host.run("id --groups --name ann.lee; sudo --list --other-user ann.lee")).toMatch(
    /^ann.lee\nUser ann.lee is not allowed/,
  );

  await operator.converge(using("admins", { admins: admins.slice(1), exclusiveKeys: true }), "--take");
  expect(await everyone()).toEqual(["", "root", "root", ""]);
  await host.write("/etc/sudoers.d/zz", "bob ALL=(ALL) ALL\n");
  const { states } = await operator.run("status");
  await host.run("rm /etc/sudoers.d/zz");
  expect(states).toEqual({ admins: "Drifted" });
  await operator.releaseAll();
  expect(await everyone()).toEqual(["", "", "", "root"]);
  await operator.converge(using("admins", { admins: [admins[1]] }));
  expect((await operator.run("release", "admins")).json.staying).toContainEqual(
    expect.objectContaining({
      resource: "user:bob",
      because: "it already existed when this entry was added",
    }),
  );

  await host.write("/etc/sudoers.d/zz", "bob ALL=(ALL) ALL\n");
  const overruled = await operator.apply(using("admins", { admins: [admins[1]] }));
  await host.run("rm /etc/sudoers.d/zz");
  expect(overruled.why("admins")).toContain("a password is required");
});

test("a job gets its words as they are written, and a change does not cut a run short", async () => {
  const words = ["100%", "%h", "$HOME", "${HOME}", "a \"b\" 'c'", "one\ntwo", "back\\", ";", "", "{{ x }}"];
  const script = `printf '<%s>' "$@" "$TOKEN" "$PWD" "$(whoami)" >said.new; mv said.new said; until [ -e end ]; do sleep 0.1; done`;
  const cwd = "/srv/100% job";
  await host.run(["install", "-d", "-o", "old", cwd]);
  const job = (more = {}) => [
    secret("api", { token: "it's $ecret #1" }),
    using("scheduled-job", {
      name: "report",
      command: ["sh", "-c", script, "sh", ...words.slice(0, -1), "{% raw %}{{ x }}{% endraw %}"],
      schedule: "*:*:*",
      user: "old",
      cwd,
      environment: { TOKEN: "{{ secrets.api.token }}" },
      ...more,
    }),
  ];
  await operator.converge(job());
  await waitUntil("the timer runs it", () => host.exists(`${cwd}/said`));
  expect(await host.read(`${cwd}/said`)).toBe(
    [...words, "it's $ecret #1", cwd, "old"].map((word) => `<${word}>`).join(""),
  );
  expect(
    await host.run("su old -c 'systemctl show job-report; cat /etc/default/job-report; true'"),
  ).not.toContain("ecret #1");
  await expectSettled(operator);

  const run = await unitProperty(host, "job-report");
  const changed = await operator.converge(job({ schedule: "2099-01-01", timeout: "1h" }));
  expect(changed.disruptions).toEqual(["restart service:job-report.timer"]);
  expect(await unitProperty(host, "job-report")).toBe(run);
  const past = exited(1, await operator.apply(job({ schedule: "2020-01-01" })));
  expect(past.why("scheduled-job")).toContain("has no next run");
  const bad = exited(1, await operator.apply(job({ schedule: "fortnightly" })));
  expect(bad.why("scheduled-job")).toContain("Failed to parse calendar specification");
  expect((await operator.run("release", "scheduled-job", "--dry-run")).disruptions).toEqual([
    "stop service:job-report.service",
    "stop service:job-report.timer",
  ]);
  await host.write(`${cwd}/end`, "");
  await waitUntil("it waits for 2099", async () =>
    (await host.run("systemctl list-timers job-report.timer")).includes("2099"),
  );
});

test("a mount is changed in place, never hides or loses files unasked, and drifts when it is unmounted", async () => {
  const path = "/srv/my (disk) 5%";
  const disk = (...options) => using("mount", { path, device: "tmpfs", type: "tmpfs", options });
  const optionsNow = () => host.run(["findmnt", "--noheadings", "--output", "OPTIONS", "--mountpoint", path]);
  await operator.converge(disk("size=1m"));
  await host.write(`${path}/data`, "kept");
  await expectSettled(operator);

  const grown = await operator.converge(disk("size=2m", "noexec"), "--allow", "reload");
  expect(grown.json.level).toBe("reload");
  expect([await optionsNow(), await host.read(`${path}/data`)]).toEqual([
    "rw,noexec,relatime,size=2048k",
    "kept",
  ]);

  await host.run(["umount", path]);
  await host.write(`${path}/stray`, "");
  expect((await operator.apply(disk("size=2m", "noexec"))).states).toEqual({ mount: "Drifted" });
  expect((await operator.run("force", "mount")).why("mount")).toContain(
    `hides the files that are in ${path}`,
  );
  await host.run(["rm", `${path}/stray`]);
  succeeded(await operator.run("force", "mount"));
  await host.run(["mount", "-o", "remount,ro", path]);
  expect((await operator.run("status")).why("mount")).toMatch(/^Unhealthy/);

  await host.run(["mount", "-o", "remount,rw", path]);

  await host.write(`${path}/data`, "kept");
  const remade = exited(3, await operator.apply(disk("size=2m", "mode=700")));
  expect(remade.why("mount")).toContain(`loses the files in ${path}`);
  await host.run([
    "systemd-run",
    "--unit=busy",
    "--service-type=exec",
    "env",
    "--chdir",
    path,
    "sleep",
    "infinity",
  ]);
  await waitUntil(
    "it is busy",
    async () => (await host.run("readlink /proc/$(systemctl show busy -P MainPID)/cwd")) === path,
  );
  const busy = exited(
    1,
    await operator.apply(disk("size=2m", "mode=700"), "--approve", remade.json.approval),
  );
  await host.run("systemctl stop busy");
  expect(busy.why("mount")).toContain("target is busy");
  expect([await optionsNow(), await host.read(`${path}/data`)]).toEqual([
    "rw,noexec,relatime,size=2048k",
    "kept",
  ]);

  await operator.releaseAll();
  expect(await host.exists(path)).toBe(false);
});

test("someone's line of fstab is held, and is taken and given back with no unmount", async () => {
  const disk = using("mount", {
    path: "/srv/theirs",
    device: "tmpfs",
    type: "tmpfs",
    options: ["size=4m", "nosuid"],
  });
  expect((await operator.apply(disk)).states).toEqual({ mount: "Held" });
  await operator.converge(disk, "--take", "--allow", "reload");
  expect(await host.run("findmnt --noheadings --output OPTIONS /srv/theirs")).toBe(
    "rw,nosuid,relatime,size=4096k",
  );
  succeeded(await operator.run("release", "mount", "--allow", "reload"));
  expect(await host.read("/srv/theirs/data")).toBe("theirs\n");
});

// The kernel is this machine's, so the swap unit is only written, under --root, and never started.
test("systemd accepts the units of a swap file, and the one that makes the file removes it again", async () => {
  const folder = "/var/lib/kubelet/my $wap";
  await host.run(["mkdir", "-p", folder, "/run/image/etc"]);
  await operator.converge(using("swap", { sizeMB: 2, directory: folder }), "--root", "/run/image");
  await host.run("cp /run/image/etc/systemd/system/make-* /run/systemd/system; systemctl daemon-reload");
  expect(await host.run("systemd-analyze verify /run/image/etc/systemd/system/*.{swap,service} 2>&1")).toBe(
    "",
  );

  const maker = `make-${await host.run(["systemd-escape", "--path", `${folder}/lightfoot.swap`])}.service`;
  await host.run(["systemctl", "start", maker]);
  expect(await host.run(["stat", "--format", "%a %s", `${folder}/lightfoot.swap`])).toBe("600 2097152");
  expect(await host.run(["blkid", "--probe", `${folder}/lightfoot.swap`])).toContain('TYPE="swap"');
  await host.run(["systemctl", "stop", maker]);
  expect(await host.run(["ls", "-A", folder])).toBe("");
});

// A script stands in for loading, and a tmpfs for the kernel's list. The real modprobe reads the files.
test("a kernel module's options reach modprobe, and need a reboot only while it is loaded", async () => {
  await host.run("mount -t tmpfs tmpfs /sys/module");
  await host.write(
    "/run/stand-in/modprobe",
    `#!/bin/sh
    case $1 in
    --dry-run) [ -e /sys/module/$3 ] || echo insmod $3 ;;
    *) mkdir /sys/module/$1 && echo live >/sys/module/$1/initstate ;;
    esac\n`,
    0o755,
  );
  const loader = new Operator(host, ["PATH=/run/stand-in:/usr/local/bin:/usr/sbin:/usr/bin"]);
  const bonding = (miimon) => using("kernel-module", { name: "my-bond", options: { miimon, mode: "tlb" } });
  const blocked = using("kernel-module", { name: "sctp", blocked: true }, "blocked");
  try {
    expect((await loader.converge([bonding(100), blocked])).disruptions).toEqual([]);
    expect(await host.run("ls /sys/module; cat /etc/modules-load.d/*my_bond*")).toBe("my_bond\nmy_bond");
    expect((await host.run("modprobe --showconfig")).split("\n")).toEqual(
      expect.arrayContaining([
        "options my_bond miimon=100 mode=tlb",
        "options theirs speed=9",
        "blacklist sctp",
        "install sctp /bin/false",
      ]),
    );
    await expectSettled(loader);
    expect((await loader.plan(bonding(200))).disruptions).toContain("reboot machine");
    await host.run("rm -r /sys/module/my_bond");
    expect((await loader.run("status")).states).toEqual({ "kernel-module": "Drifted", blocked: "Ready" });
  } finally {
    await host.run("umount /sys/module");
  }
});

test("a mount and a job are there again after a boot", async () => {
  await operator.converge([
    using("mount", { path: "/srv/view", device: "/srv/debian", options: ["bind", "ro"] }),
    using("scheduled-job", { name: "later", command: ["true"], schedule: "2099-01-01" }),
  ]);
  await host.reboot();
  expect(
    await host.run(
      "test -e /srv/view/Packages && ! touch /srv/view/new && systemctl list-timers job-later.timer",
    ),
  ).toContain("2099");
  await expectSettled(operator);
});
