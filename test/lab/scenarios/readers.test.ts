// No module here says who reads its files, and no catalogue knows these daemons.
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { module } from "../../support/documents.ts";
import { added, DAEMONS, hasLoaded, PACKAGES, startDaemons, untilLoaded } from "../support/daemons.ts";
import { type Host, type Lab, startLab, waitUntil } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled, Operator, type Report, succeeded } from "../support/operator.ts";

let lab: Lab;
let host: Host;
let operator: Operator;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host({ packages: PACKAGES });
  operator = new Operator(host);
  await startDaemons(host);
}, 600_000);
// The files stay as the test left them, so that no daemon has to restart again.
afterEach(() => host.run("rm -rf /var/lib/lightfoot"));
afterAll(() => lab.stop());

const instances = () =>
  host.run("systemctl show --property=Id,InvocationID,MainPID '*.service' --state=active | sort");
/** logrotate is a known program, so its rules must be valid. So must a script of cron's. */
const contentFor = (path: string) => (path.includes("/logrotate.d/") ? "rotate 3\n" : "changed = 1\n");
const fileAt = (path: string) =>
  path.includes("/cron.daily/")
    ? { path, content: "#!/bin/sh\n", mode: "0755" }
    : { path, content: contentFor(path) };
const files = (paths: string[]) => ({ files: paths.map(fileAt) });
const approve = (report: Report) => operator.run("apply", "--approve", exited(3, report).json.approval);
const listener = (name: string, port: number) =>
  added(`/etc/mosquitto/conf.d/${name}.conf`, `listener ${port} 127.0.0.1`, port);

/** By path: each unit that is said to read it, with the evidence. */
function guessesIn({ json }: Report): Record<string, string> {
  const guesses = {};
  for (const { target, undeclared = [] } of json.disruptions)
    for (const { path, evidence } of undeclared)
      guesses[path] = [guesses[path], `${target.replace(/^service:|\.service$/g, "")}: ${evidence}`]
        .filter(Boolean)
        .join("; ");
  return guesses;
}

async function startUnits(units: Record<string, string>, ...names: string[]) {
  for (const [name, text] of Object.entries(units))
    await host.write(`/etc/systemd/system/${name}.service`, `[Service]\n${text}\n`);
  await host.run(
    `systemctl daemon-reload; systemctl start ${(names.length > 0 ? names : Object.keys(units)).join(" ")}`,
  );
}

test.for(["dropIn", "main"])(
  "an edit of each daemon's %s file waits, and is loaded once approved",
  async (which) => {
    const daemons = Object.entries(DAEMONS).filter(([, daemon]) => daemon[which]);
    const before = await instances();
    const waiting = await operator.apply(daemons.map(([name, daemon]) => module(name, daemon[which].spec)));
    for (const [name, daemon] of daemons) {
      expect(waiting.why(name)).toMatch(`UndeclaredReader: must restart ${daemon.unit}.service\n`);
      expect(waiting.why(name)).toContain(`seems to read ${daemon[which].path} (`);
      expect(await hasLoaded(host, daemon[which]), name).toBe(false);
    }
    expect(waiting.disruptions).toEqual(
      daemons.map(([, { unit }]) => `restart service:${unit}.service`).toSorted(),
    );
    expect(await instances()).toBe(before);

    succeeded(await approve(waiting));
    for (const [, daemon] of daemons) await untilLoaded(host, daemon[which]);
    await expectSettled(operator);
  },
);

const UNREAD = [
  "/etc/logrotate.d/mosquitto",
  "/etc/logrotate.d/lighttpd",
  "/etc/cron.d/memcached",
  "/etc/cron.daily/lighttpd",
  "/etc/bash_completion.d/supervisor",
  "/etc/profile.d/postfix.sh",
  "/etc/pam.d/dovecot",
  "/etc/ppp/ip-up.d/postfix",
  "/etc/ufw/applications.d/postfix",
  "/etc/apt/apt.conf.d/99lab",
  "/etc/ssh/ssh_config",
  "/etc/bash.bashrc",
  "/etc/python3/debian_config",
  "/etc/motd",
  "/etc/mosquitto/conf.d/README",
  "/etc/nsd/nsd.conf.bak",
  "/etc/nsd/notes.txt",
  "/etc/lighttpd/conf-available/10-cgi.conf",
  "/etc/tinyproxy/tinyproxy.conf",
  "/etc/systemd/sleep.conf",
  "/etc/unused/app.conf",
  "/usr/share/doc/monit/copyright",
  "/usr/local/bin/backup",
  "/var/www/html/index.html",
  "/var/www/html/data.json",
  "/srv/data/export.csv",
];

test("files that no running service reads raise no alarm", async () => {
  await host.run("mkdir -p /srv/data");
  await startUnits({ content: "ExecStart=/bin/busybox httpd -f -p 127.0.0.1:21100 -h /srv/data" });
  const before = await instances();
  const report = await operator.converge(module("quiet", files(UNREAD)), "--take");
  expect(report.json.changes).toHaveLength(UNREAD.length);
  expect(report.disruptions).toEqual([]);
  expect(await instances()).toBe(before);
  succeeded(await operator.run("release", "quiet"));
});

test("each kind of evidence finds its reader, and none shows what a command line holds", async () => {
  const idle = "/bin/sh -c 'sleep infinity; :' -";
  await host.run(`
    mkdir -p /srv/{a,b,inc,work,releases/1,releases/2} /etc/{pool,linked} /opt/bin
    touch /srv/a/open.db /srv/a/written.db /srv/a/real.conf /srv/releases/{1,2}/app.js /etc/pool/{one,two,three}.conf
    echo 2 >/srv/releases/2/app.js
    ln -s /srv/a/real.conf /etc/linked/main.conf
    ln -s releases/1 /srv/current
    printf 'include ../inc/*.inc\\n# include /srv/a/commented.conf\\nroot /srv/work\\n' >/srv/b/main.conf
    printf '#!/bin/sh\\n. /srv/a/vars\\nsleep infinity\\n' >/opt/bin/wrapper
    chmod +x /opt/bin/wrapper
    touch /srv/a/vars
    echo /srv/a >/run/held
    cp /bin/sleep /opt/bin/gadgetd`);
  await startUnits(
    {
      flags: `ExecStart=${idle} --password=hunter2secret --config=/srv/a/flag.yml -f/srv/a/glued -7 /srv/flags.d,.bak "/srv/a/with space"`,
      titled:
        "Environment=FILE=/srv/a/titled\nExecStart=/bin/bash -c 'exec -a renamed env -i sleep infinity' $FILE",
      variable: "Environment=APP_CONFIG=/srv/a/from-env TOKEN=hunter2secret\nExecStart=/bin/sleep infinity",
      holder:
        "ExecStart=/bin/sh -c 'exec 3<$$(cat /run/held)/open.db 4>>$$(cat /run/held)/written.db sleep infinity'",
      folder: "ConfigurationDirectory=elsewhere\nExecStart=/bin/sleep infinity",
      relative: `WorkingDirectory=/srv/work\nExecStart=${idle} server.js`,
      linked: `ExecStart=${idle} /etc/linked/main.conf /srv/current/app.js`,
      includes: `ExecStart=${idle} /srv/b/main.conf`,
      wrapped: "ExecStart=/opt/bin/wrapper",
      gadget: "ExecStart=/opt/bin/gadgetd infinity",
      "pool@": `ExecStart=${idle} --confdir /etc/pool /etc/pool/%i.conf`,
      job: "Type=oneshot\nExecStart=/bin/true /srv/a/job.conf",
      rules: "Type=oneshot\nRemainAfterExit=yes\nExecStart=/bin/echo /srv/a/rules.conf",
    },
    "flags titled variable holder folder relative linked includes wrapped gadget pool@one pool@two job rules",
  );
  await waitUntil(
    "the file is open",
    async () => (await host.attempt("ls -l /proc/*/fd/3 | grep -q open.db")).code === 0,
  );
  const expected = {
    "/srv/a/flag.yml": "flags: its command line names it",
    "/srv/a/glued": "flags: its command line names it",
    "/srv/a/with space": "flags: its command line names it",
    "/srv/flags.d/new": "flags: its command line names the folder /srv/flags.d",
    "/srv/a/titled": "titled: its ExecStart names it",
    "/srv/a/from-env": "variable: its environment names it",
    "/srv/a/open.db": "holder: it has the file open",
    "/etc/elsewhere/deep/x": "folder: its ConfigurationDirectory is /etc/elsewhere",
    "/srv/work/server.js": "relative: its command line names it",
    "/srv/work/config.json": "relative: its WorkingDirectory is /srv/work",
    "/srv/a/real.conf": "linked: it reads /etc/linked/main.conf, which leads there",
    "/srv/inc/new.inc": "includes: it reads /srv/b/main.conf, which includes it",
    "/opt/bin/wrapper": "wrapped: its command line names it",
    "/srv/a/vars": "wrapped: it reads /opt/bin/wrapper, which includes it",
    "/etc/gadget/main.yml": "gadget: /etc/gadget is named for it",
    "/etc/pool/one.conf": "pool@one: its command line names it",
    "/srv/a/rules.conf": "rules: its ExecStart names it",
    "/etc/default/monit": "monit: its package monit owns /etc/default/monit",
    "/etc/dovecot/dovecot.conf": "dovecot: its package dovecot-core owns /etc/dovecot",
    "/etc/systemd/logind.conf.d/lab.conf": "systemd-logind: /etc/systemd/logind.conf.d is named for it",
  };
  const quiet = [
    "/srv/a/written.db",
    "/srv/a/commented.conf",
    "/srv/a/job.conf",
    "/srv/inc/other.txt",
    "/srv/work/notes.txt",
    "/etc/pool/three.conf",
  ];
  const documents = module("all", {
    ...files([...Object.keys(expected), ...quiet]),
    links: [{ path: "/srv/current", target: "releases/2" }],
  });
  const report = await operator.plan(documents, "--take");
  expect(guessesIn(report)).toEqual({
    ...expected,
    "/srv/current/app.js": "linked: its command line names it",
  });
  const text = await host.attempt(
    ["lightfoot", "plan", "-f", "-", "--take", "--verbose"],
    JSON.stringify(documents),
  );
  expect(text.stdout).toContain("flags.service seems to read /srv/a/flag.yml (its command line names it)");
  expect(report.stdout + text.stdout + text.stderr).not.toContain("hunter2");
});

test("rpm tells of a package's files, and of those in another package of its source", async () => {
  const spec = `Name: relay\nVersion: 1\nRelease: 1\nSummary: x\nLicense: MIT\nBuildArch: noarch\n%description\nx
%package common\nSummary: x\n%description common\nx\n%package client\nSummary: x\n%description client\nx
%install
mkdir -p %{buildroot}/{etc/{hops/conf.d,logrotate.d},usr/lib/systemd/system}
touch %{buildroot}/etc/{hops/main,hops/client,logrotate.d/relay}
printf '[Service]\\nExecStart=/bin/sh -c "sleep infinity; :"\\n' >%{buildroot}/usr/lib/systemd/system/relay.service
%files\n/usr/lib/systemd/system/relay.service\n/etc/logrotate.d/relay
%files common\n%dir /etc/hops\n/etc/hops/main\n%dir /etc/hops/conf.d\n%files client\n/etc/hops/client\n`;
  await host.write("/root/relay.spec", spec);
  await host.write("/etc/rpm/macros", "%_dbpath /var/lib/rpm\n%_buildshell /bin/bash\n");
  await host.run(`
    rpmbuild --quiet -bb --nodeps /root/relay.spec && rpm -i --nodeps --force-debian /root/rpmbuild/RPMS/noarch/*.rpm &&
    systemctl daemon-reload && systemctl start relay`);
  const paths = ["/etc/hops/main", "/etc/hops/conf.d/new", "/etc/hops/client", "/etc/logrotate.d/relay"];
  const evidence = "relay: its package relay-common owns /etc/hops";
  expect(guessesIn(await operator.plan(module("relay", files(paths)), "--take"))).toEqual({
    "/etc/hops/main": evidence,
    "/etc/hops/conf.d/new": evidence,
  });
  await host.run("systemctl stop relay; rm -r /var/lib/rpm");
});

test("the entry that the plan gives settles it, with a restart or with onChange: none", async () => {
  const [quiet, loud] = [listener("quiet", 21200), listener("loud", 21201)];
  const entryIn = (report: Report) =>
    exited(3, report)
      .why("broker")
      .replace(/^[^]*\n(?=services:)/, "");
  const before = await unitProperty(host, "mosquitto");
  const none = entryIn(await operator.apply(module("broker", quiet.spec))).replace("restart", "none");
  expect((await operator.converge(module("broker", { ...quiet.spec, ...parse(none) }))).disruptions).toEqual(
    [],
  );
  expect(await unitProperty(host, "mosquitto")).toBe(before);
  succeeded(await operator.run("release", "broker"));

  const entry = entryIn(await operator.apply(module("broker", loud.spec)));
  await operator.converge(module("broker", { ...loud.spec, ...parse(entry) }));
  await untilLoaded(host, loud);
});

test("no --allow and no agent restarts a guess, and a release and a rollback ask too", async () => {
  const change = listener("asked", 21210);
  const before = await unitProperty(host, "mosquitto");
  await operator.converge(module("other", files(["/srv/other"])));
  const waiting = await operator.apply(module("broker", change.spec), "--allow", "cutover");
  expect(waiting.why("broker")).toMatch(/^UndeclaredReader/);
  await host.run("systemd-run --unit agent lightfoot agent --allow cutover --listen off");
  await waitUntil("the agent has planned", async () =>
    (await host.run("journalctl -u agent")).includes("seems to read"),
  );
  await host.run("systemctl stop agent");
  expect((await operator.run("status")).why("broker")).toMatch(/^UndeclaredReader/);
  expect(await unitProperty(host, "mosquitto")).toBe(before);
  succeeded(await approve(waiting));
  await untilLoaded(host, change);

  expect((await operator.run("rollback", "1", "--allow", "cutover", "--dry-run")).why("broker")).toMatch(
    /^UndeclaredReader/,
  );
  const release = exited(3, await operator.run("release", "broker", "--allow", "cutover"));
  expect(release.why("broker")).toMatch(/^UndeclaredReader/);
  expect(await host.exists(change.path)).toBe(true);
  succeeded(await operator.run("release", "broker", "--approve", release.json.approval));
  expect(await hasLoaded(host, change)).toBe(false);
});

test("an approved restart names what stops with it, and is undone if the daemon refuses the file", async () => {
  await host.write(
    "/etc/systemd/system/bridge.service",
    "[Unit]\nRequires=mosquitto.service\n[Service]\nExecStart=/bin/sleep infinity\n",
  );
  await host.run("systemctl daemon-reload; systemctl start bridge");
  const path = "/etc/mosquitto/conf.d/bad.conf";
  const waiting = await operator.apply(
    module("broker", { files: [{ path, content: "no_such_option 1\n" }] }),
  );
  expect(waiting.json.level).toBe("cutover");
  expect(waiting.why("broker")).toMatch(
    /^UndeclaredReader: must restart mosquitto.service, which also stops bridge.service/,
  );
  const failed = exited(1, await approve(waiting));
  expect(failed.states.broker).toBe("Failed");
  expect(await host.exists(path)).toBe(false);
  expect(await host.run("systemctl is-active mosquitto bridge")).toBe("active\nactive");
  await host.run("systemctl stop bridge");
});

test("a kill between the write and the approved restart loses no restart", async () => {
  const change = listener("killed", 21220);
  const waiting = await operator.apply(module("broker", change.spec));
  const killed = await operator.withSystemctl(
    `case "$*" in *" restart "*) kill -9 $PPID; exit 1;; esac; real "$@"`,
  );
  await killed.run("apply", "--approve", waiting.json.approval);
  expect([await host.exists(change.path), await hasLoaded(host, change)]).toEqual([true, false]);
  succeeded(await operator.run("apply"));
  await untilLoaded(host, change);
});

test("a run that changes no file asks nothing of the processes or the packages", async () => {
  const documents = module("broker", {
    files: [{ path: "/etc/mosquitto/conf.d/same.conf", content: "# Same.\n" }],
  });
  await host.write("/etc/mosquitto/conf.d/same.conf", "# Same.\n");
  await host.write(
    "/run/count.cjs",
    `const note = (text) => /^\\/proc\\/\\d+\\/(cgroup|cmdline|fd|net)|^(dpkg-query|rpm|ss)$/.test(text) && console.error("asked", text);
    for (const [library, names] of [["fs", ["readFileSync", "readdirSync"]], ["child_process", ["spawn"]]])
      for (const name of names) {
        const real = require(library)[name];
        require(library)[name] = (first, ...rest) => (note(first), real(first, ...rest));
      }`,
  );
  const counted = new Operator(host, ["NODE_OPTIONS=--require=/run/count.cjs"]);
  const asked = ({ stderr }: Report) => stderr.match(/^asked .*/gm) ?? [];
  expect(asked(await counted.converge(documents))).toEqual([]);
  expect(asked(await counted.converge(documents))).toEqual([]);
  expect(asked(await counted.run("status"))).toEqual([]);
  expect(asked(await counted.plan(module("broker", listener("counted", 21230).spec)))).toEqual(
    expect.arrayContaining(["asked dpkg-query", "asked /proc/1/cgroup"]),
  );
});

test("a module waits while the packages or systemd give no answer", async () => {
  await host.write("/run/broken/dpkg-query", "#!/bin/sh\nexit 2\n", 0o755);
  const blind = new Operator(host, ["PATH=/run/broken:/usr/local/bin:/usr/sbin:/usr/bin"]);
  const report = await blind.apply(module("mail", files(["/etc/dovecot/local.conf"])));
  expect(exited(3, report).why("mail")).toMatch(/^PackagesUnavailable: cannot tell which services read/);
  const cutShort = await operator.withSystemctl("kill $$");
  const unanswered = await cutShort.apply(module("mail", files(["/etc/dovecot/local.conf"])));
  expect(exited(3, unanswered).why("mail")).toMatch(/^SystemdUnavailable/);
});

test("explain names the reader, and a module from init takes effect when it is edited", async () => {
  const explained = await host.run("lightfoot explain /etc/nsd/nsd.conf.d");
  expect(explained).toContain(
    "nsd.service: a change is a restart, which needs an approval (discovered: it reads /etc/nsd/nsd.conf, which includes it)",
  );

  const paths = [
    "/etc/nsd/nsd.conf.d",
    "/etc/logrotate.d/mosquitto",
    "/etc/memcached.conf",
    "/etc/nginx/nginx.conf",
  ];
  const written = await host.run([
    "lightfoot",
    "init",
    "first",
    "--output=-",
    "--unit=nsd",
    "--unit=nginx",
    ...paths.map((path) => `--path=${path}`),
  ]);
  const document = parse(written);
  expect(document.spec.services.map(({ name, reads }) => [name, reads])).toEqual([
    ["nsd.service", [{ path: "/etc/nsd/nsd.conf.d" }]],
    ["nginx.service", undefined],
    ["memcached.service", [{ path: "/etc/memcached.conf" }]],
  ]);
  expect((await operator.converge(document)).disruptions).toEqual([]);
  const change = added("/etc/nsd/nsd.conf.d/more.conf", "server:\n  ip-address: 127.0.0.1@21240", 21240);
  document.spec.files.push(...(change.spec as any).files);
  expect((await operator.converge(document)).disruptions).toEqual(["restart service:nsd.service"]);
  await untilLoaded(host, change);
});
