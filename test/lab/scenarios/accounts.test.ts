import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { module, secret } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { loginKey } from "../support/login.ts";
import { exited, expectSettled, Operator } from "../support/operator.ts";
import { changesOf } from "../support/packages.ts";

let lab: Lab;
let host: Host;
let operator: Operator;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  operator = new Operator(host);
});
afterEach(() => operator.releaseAll());
afterAll(() => lab.stop());

const FAILING = { commands: [{ name: "fail", run: ["false"] }] };
const entryOf = (name: string) => host.run(["getent", "passwd", name]);
const groupsOf = (name: string) => host.run(`id -Gn ${name} | xargs -n1 | sort | xargs`);

test("a new user logs in, owns the files that any module gives it, and keeps only its account on release", async () => {
  const key = loginKey(lab, host);
  const documents = [
    module("app", { files: [{ path: "/srv/app/note", content: "", owner: "deploy", group: "crew" }] }),
    module("people", {
      groups: [{ name: "crew", gid: 4000 }],
      users: [
        {
          name: "deploy",
          uid: 4001,
          shell: "/bin/bash",
          comment: "-r $(id)",
          groups: ["docker", "crew"],
          sshAuthorizedKeys: [key.line],
        },
        { name: "robot", system: true, primaryGroup: "crew" },
      ],
      directories: [{ path: "/home/deploy", mode: "0710", owner: "deploy" }],
    }),
  ];
  expect(changesOf(await operator.plan(documents))).toEqual(
    expect.arrayContaining(["create user:deploy", "create group:crew", "create file:/srv/app/note"]),
  );
  await operator.converge(documents);
  expect(await entryOf("deploy")).toBe("deploy:x:4001:4001:-r $(id):/home/deploy:/bin/bash");
  expect(await entryOf("robot")).toMatch(/^robot:x:\d{3}:4000:/);
  expect(await host.exists("/home/robot")).toBe(false);
  const session = await key.logIn(
    "deploy",
    "docker ps -q; stat -c '%U:%G %a' /srv/app/note . .ssh .ssh/authorized_keys",
  );
  expect(session.stdout, session.stderr).toBe(
    "deploy:crew 644\ndeploy:deploy 710\ndeploy:deploy 700\ndeploy:deploy 600\n",
  );
  await expectSettled(operator);

  await operator.releaseAll();
  expect((await key.logIn("deploy", "true")).code).toBe(255);
  expect(await groupsOf("deploy")).toBe("deploy");
});

test("of someone else's user, only the declared fields, groups and keys are owned", async () => {
  const keys = "/home/ada/.ssh/authorized_keys";
  await host.run(
    `useradd -m -s /bin/sh -G adm ada; su ada -c 'mkdir ~/.ssh; printf "ssh-ed25519 THEIRS" >${keys}'`,
  );
  const ada = module("ada", {
    users: [
      { name: "ada", shell: "/bin/bash", groups: ["adm", "docker"], sshAuthorizedKeys: ["ssh-ed25519 OURS"] },
    ],
  });
  expect(exited(3, await operator.apply(ada)).why("ada")).toBe(
    "Found: found the shell of user ada already there, and different",
  );
  expect(await groupsOf("ada")).toBe("ada adm");
  exited(0, await operator.run("take", "ada"));
  expect(await host.read(keys)).toMatch(/^ssh-ed25519 THEIRS\nssh-ed25519 OURS\n?$/);

  await host.run(`gpasswd -a ada staff; chfn -f Ada ada; printf '\nssh-ed25519 LATER\n' >>${keys}`);
  await expectSettled(operator);
  await host.run("gpasswd -d ada docker");
  expect(exited(3, await operator.run("apply")).why("ada")).toBe(
    "Drift: someone else changed the membership of user ada in docker",
  );
  exited(0, await operator.run("force", "ada"));
  expect(await host.run("lightfoot explain /etc/group")).toMatch(/user ada in docker +module ada/);

  await operator.releaseAll();
  expect(await groupsOf("ada")).toBe("ada adm staff");
  expect((await host.read(keys)).match(/[A-Z]{4,}/g)).toEqual(["THEIRS", "LATER"]);
});

test("a failure takes back a user's fields and groups, and no password's hash is shown or kept in the ledger", async () => {
  const [first, second] = ["$6$salt$CANARY1", "$6$salt$CANARY2"];
  const bo = (hash: string, more = {}, rest = {}) => [
    secret("bo", { hash }),
    module("bo", {
      users: [{ name: "bo", template: true, passwordHash: "{{ secrets.bo.hash }}", ...more }],
      ...rest,
    }),
  ];
  const made = await operator.converge(bo(first));
  const before = await entryOf("bo");
  const plan = await operator.plan(bo(second));
  const failed = exited(
    1,
    await operator.apply(bo(second, { shell: "/bin/bash", comment: "Bo", groups: ["docker"] }, FAILING)),
  );
  expect([await entryOf("bo"), await groupsOf("bo")]).toEqual([before, "bo"]);
  expect(await host.run("getent shadow bo")).toContain(first);
  const stored = await host.run("cat /var/lib/lightfoot/ledger.json /var/lib/lightfoot/history/*");
  expect([made, plan, failed].map(({ stdout, stderr }) => stdout + stderr).join() + stored).not.toContain(
    "CANARY",
  );

  await operator.converge(module("bo", { users: [{ name: "bo", state: "absent" }] }));
  expect([(await host.attempt("id bo")).code, await host.exists("/home/bo")]).toEqual([1, true]);
});

test("a take outlasts a kill between the account and the rest, for what it saw and no more", async () => {
  await host.run("mkdir /srv/www; echo theirs >/srv/www/index");
  const web = module("web", {
    users: [{ name: "webber" }],
    directories: [{ path: "/srv/www", owner: "webber" }],
    files: [{ path: "/srv/www/index", content: "ours\n" }],
  });
  await host.write("/run/killer/useradd", '#!/bin/sh\n/usr/sbin/useradd "$@"\nkill -KILL $PPID\n', 0o755);
  const killed = new Operator(host, ["PATH=/run/killer:/usr/local/bin:/usr/sbin:/usr/bin"]);
  expect((await killed.apply(web, "--take")).json).toBeUndefined();
  await host.run("echo newer >/srv/www/index");
  expect(exited(3, await operator.run("apply")).why("web")).toBe(
    "Found: found /srv/www/index already there, and different",
  );
  await host.run("echo theirs >/srv/www/index");
  exited(0, await operator.run("apply"));
  expect(await host.run("stat -c %U /srv/www; cat /srv/www/index")).toBe("webber\nours");
  expect(await host.read("/var/lib/lightfoot/ledger.json")).not.toContain("groundwork");
});

test("a rollback passes over a version that made its account and then failed", async () => {
  const note = (content: string, more = {}) =>
    module("m", { files: [{ path: "/etc/note", content }], ...more });
  await operator.converge(note("one"));
  exited(1, await operator.apply(note("two", { users: [{ name: "di" }], ...FAILING })));
  await operator.converge(note("three"));
  exited(0, await operator.run("rollback"));
  expect(await host.read("/etc/note")).toBe("one");
});

test("a group that nothing makes blocks the module before its user is made", async () => {
  const report = exited(
    3,
    await operator.apply(module("m", { users: [{ name: "cy", groups: ["dokcer"] }] })),
  );
  expect(report.why("m")).toMatch(/^UnknownAccount: user cy needs the group dokcer/);
  expect((await host.attempt("id cy")).code).toBe(1);
});

test("with cron's PATH an account is made, and /nonexistent never is", async () => {
  const cron = new Operator(host, ["PATH=/usr/local/bin:/usr/bin"]);
  await cron.converge(module("m", { users: [{ name: "homeless", system: true, home: "/nonexistent" }] }));
  const keyed = module("m", { users: [{ name: "nobody", sshAuthorizedKeys: ["ssh-ed25519 OURS"] }] });
  expect(exited(3, await operator.apply(keyed)).why("m")).toMatch(/^NoHome/);
  expect(await host.exists("/nonexistent")).toBe(false);
});

const PORTS = "net.ipv4.ip_local_port_range";
const live = (name: string) => host.run(`sysctl -n ${name} | xargs`);

test("a sysctl takes effect, is loaded by systemd as at a boot, drifts, and is given back", async () => {
  const original = await live(PORTS);
  const tuning = (ports: string, more = {}) =>
    module("tuning", { sysctl: { [PORTS]: ports, "net/ipv4/conf/eth0/log_martians": true }, ...more });
  expect((await operator.converge(tuning("20000 20010"))).json.level).toBe("none");
  const usedPort = await host.run("curl -so /dev/null -w '%{local_port}' http://127.0.0.1/");
  expect([usedPort.slice(0, 3), await live("net.ipv4.conf.eth0.log_martians")]).toEqual(["200", "1"]);

  await host.run(`sysctl -w ${PORTS}='30000 40000'`);
  expect(exited(3, await operator.run("status")).why("tuning")).toBe(
    `Drift: someone else changed sysctl ${PORTS}`,
  );
  await host.run("/lib/systemd/systemd-sysctl --prefix=net");
  await expectSettled(operator);

  expect(exited(1, await operator.apply(tuning("many"))).why("tuning")).toContain(
    "the kernel refuses the value",
  );
  const unhealthy = {
    services: [
      {
        name: "s",
        commands: { restart: ["sh", "-c", `! sysctl ${PORTS} | grep 21000`] },
        reads: [{ path: "/etc/sysctl.d" }],
      },
    ],
  };
  exited(1, await operator.apply(tuning("21000 22000", unhealthy)));
  expect(await live(PORTS)).toBe("20000 20010");

  await operator.releaseAll();
  expect([await live(PORTS), await host.exists("/etc/sysctl.d/99-zz-lightfoot.conf")]).toEqual([
    original,
    false,
  ]);
});

test("a sysctl of ours that another one resets is set again", async () => {
  await host.run("sysctl -w net.ipv4.ip_forward=1");
  const sysctl = { "net.ipv4.conf.all.accept_redirects": 0, "net.ipv4.ip_forward": 0 };
  await operator.converge(module("hard", { sysctl }));
  expect(await live("net.ipv4.conf.all.accept_redirects")).toBe("0");
});

test("a sysctl that the kernel lacks is Blocked, unless a command of the module may bring it", async () => {
  const sysctl = { "net.ipv4.conf.late/7.forwarding": 0 };
  expect(exited(3, await operator.apply(module("late", { sysctl }))).why("late")).toMatch(/^UnknownSysctl/);
  const commands = [{ name: "link", run: ["ip", "link", "add", "late.7", "type", "bridge"] }];
  await operator.converge(module("late", { sysctl, commands }));
  expect(await host.read("/proc/sys/net/ipv4/conf/late.7/forwarding")).toBe("0\n");
});
