// The std/ recipes for servers, on a host that already serves for someone else. Clients on another host are the judges.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { module, secret } from "../../support/documents.ts";
import { type Host, type Lab, startLab, waitUntil } from "../support/lab.ts";
import { IMAGE, unitProperty } from "../support/lived-in.ts";
import { loginKey } from "../support/login.ts";
import { exited, expectSettled, Operator, succeeded } from "../support/operator.ts";
import { hostWithPrograms, POSTGRESQL, psql } from "../support/programs.ts";
import { snapshot } from "../support/snapshot.ts";

/** Accounts stay on release. */
const ACCOUNTS = /^\/etc\/(passwd|g?shadow|group|sub[ug]id)-? /;
/** This machine, as a client on the lab's network. */
const OUTSIDER = "10.77.0.1";

let lab: Lab;
let host: Host;
let neighbour: Host;
let operator: Operator;
let found: unknown;

const THEIRS = String.raw`
  cat >/etc/nftables.conf <<END
flush ruleset
table inet theirs { chain input { type filter hook input priority 10; tcp dport 8002 drop; }; }
END
  sed 1d /etc/nftables.conf | nft -f -
  printf 'server { listen 80; listen 8001; listen 8002; listen 8003; server_name theirs.test; return 200 theirs; }' >/etc/nginx/sites-enabled/theirs
  rm /etc/nginx/sites-enabled/default; systemctl reload nginx
  printf 'PasswordAuthentication yes\nPermitRootLogin yes\nMaxSessions 7\n' >/etc/ssh/sshd_config.d/50-cloud-init.conf
  useradd --create-home old; echo old:old-password | chpasswd; systemctl reload ssh
  echo "log_statement = all" >${POSTGRESQL.folder}/conf.d/theirs.conf
  # The lab has taken this script's links away, and systemctl cannot enable it without them.
  rm /etc/init.d/postgresql; systemctl enable --now postgresql
  runuser -u postgres -- psql -qc "create role theirs login password 'their-password'" -c "create database theirs owner theirs"`;

const publish = (name: string, port: number, ...flags: string[]) =>
  host.run(
    ["docker", "run", "-d", "--name", name, "-p", `${port}:80`, ...flags, IMAGE].concat([
      "sh",
      "-c",
      `echo ${name} >/tmp/index.html; trap exit TERM; httpd -f -h /tmp & wait`,
    ]),
  );

async function state() {
  const live = await host.run(String.raw`
    nft --stateless list ruleset; sshd -T; ss -Hltn | awk '{ print $4 }' | sort
    docker ps --format '{{.ID}} {{.Ports}}'; ls -A /opt
    systemctl list-units --plain --no-legend --type service --state active,failed | grep -v '^user' | cut -d' ' -f1`);
  return [await snapshot(host, ACCOUNTS), live.split("\n")];
}

beforeAll(async () => {
  lab = await startLab();
  [host, neighbour] = await Promise.all([hostWithPrograms(lab), hostWithPrograms(lab)]);
  operator = new Operator(host);
  await Promise.all([host.run(THEIRS), host.importBusybox(IMAGE)]);
  await publish("their-container", 8090, "--restart", "always");
  found = await state();
});
afterEach(async () => {
  await operator.releaseAll();
  if (found) expect(await state()).toEqual(found);
});
afterAll(() => lab.stop());

const use = (recipe: string, values: object) => ({ recipe: `std/${recipe}`, with: values });
const using = (recipe: string, values: object, more = {}) =>
  module(recipe, { use: [use(recipe, values)], ...more });

/** What the neighbour gets from a port of the host. */
const get = (port: number, ...flags: string[]) =>
  neighbour.run(["curl", "-sS", ...flags, `http://${host.address}:${port}/`]);

describe("std/nginx-site", () => {
  const SITES = [
    { domain: "www.test", aliases: ["*.www.test"], root: "/srv/my www" },
    { domain: "api.test", upstreams: ["127.0.0.1:1", "127.0.0.1"], upstreamPort: 8090 },
    { domain: "safe.test", issuer: "ca" },
  ];
  const sites = (list: object[]) =>
    module("sites", {
      certificates: [{ name: "ca", isCA: true }],
      use: list.map((site) => use("nginx-site", site)),
    });
  const visit = (domain: string, path = "/", ...flags: string[]) =>
    neighbour.run(["curl", "-sS", "--connect-to", `::${host.address}:`, ...flags, `http://${domain}${path}`]);
  const status = (domain: string, path: string) =>
    visit(domain, path, "-o", "/dev/null", "-w", "%{http_code}");

  test("serves three sites beside theirs by reloads alone, undoes bad ones, and leaves the pages", async () => {
    const nginx = await unitProperty(host, "nginx");
    await host.run("mkdir '/srv/my www'; cd '/srv/my www'; echo www >index.html; echo private >.env");
    expect((await operator.converge(sites(SITES), "--strict")).disruptions).toEqual([
      "reload service:nginx.service",
    ]);
    await host.write("/var/www/safe.test/index.html", "safe");
    await neighbour.write("/root/ca.crt", await host.run("lightfoot secret get ca ca.crt"));
    const pages = async () => [
      await visit("a.www.test"),
      await visit("api.test"),
      await visit("safe.test", "/", "--location", "--cacert", "/root/ca.crt"),
      await visit("theirs.test"),
      await visit("unknown.test"),
    ];
    expect(await pages()).toEqual(["www", "their-container", "safe", "theirs", "theirs"]);
    expect([await status("www.test", "/.env"), await status("safe.test", "/")]).toEqual(["404", "301"]);
    const again = await operator.converge(sites(SITES.toReversed()));
    expect([...again.json.changes, ...again.disruptions]).toEqual([]);

    const bad = exited(
      1,
      await operator.apply(sites([...SITES, { domain: "bad.test", extraConfig: "nonsense on;" }])),
    );
    expect(bad.why("sites")).toMatch(/^ValidateFailed: .*unknown directive "nonsense"/s);
    const twin = exited(1, await operator.apply(sites([...SITES, { domain: "theirs.test" }])));
    expect(twin.why("sites")).toContain('conflicting server name "theirs.test"');
    expect(await pages()).toEqual(["www", "their-container", "safe", "theirs", "theirs"]);

    await operator.releaseAll();
    expect(await host.run("cat '/srv/my www/index.html' /var/www/safe.test/index.html")).toBe("www\nsafe");
    expect([await visit("www.test"), await unitProperty(host, "nginx")]).toEqual(["theirs", nginx]);
  });

  test("can be the default site, and is not Ready once its name is taken or its folder is closed", async () => {
    const site = { domain: "plain.test", root: "/srv/plain", default: true };
    const closed = exited(1, await operator.apply(sites([{ ...site, root: "/root/www" }])));
    expect(closed.why("sites")).toContain("www-data cannot enter /root/www");
    await host.write("/srv/plain/index.html", "plain");
    await operator.converge(sites([site]));
    expect(await visit("unknown.test")).toBe("plain");
    for (const [harm, repair] of [
      [
        "echo 'server { server_name plain.test; }' >/etc/nginx/conf.d/twin.conf",
        "rm /etc/nginx/conf.d/twin.conf",
      ],
      ["chmod 700 /srv/plain", "chmod 755 /srv/plain"],
    ]) {
      await host.run(harm);
      const { states } = await operator.run("status");
      await host.run(repair);
      expect(states).toEqual({ sites: "Drifted" });
    }
  });

  test("takes a given certificate, and serves its own files before the upstream's", async () => {
    await neighbour.run(`cd /root; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout given.key \
      -out given.crt -subj /CN=given -addext subjectAltName=DNS:given.test 2>/dev/null`);
    const given = secret("given", {
      "tls.crt": await neighbour.read("/root/given.crt"),
      "tls.key": await neighbour.read("/root/given.key"),
    });
    await host.write("/srv/assets/logo.txt", "logo");
    const site = {
      domain: "given.test",
      certificate: "given",
      tlsPort: 8443,
      root: "/srv/assets",
      upstreams: ["127.0.0.1:8090"],
    };
    await operator.converge([given, using("nginx-site", site)]);
    const secure = (path: string) => visit("given.test", path, "--location", "--cacert", "/root/given.crt");
    expect([await secure("/logo.txt"), await secure("/")]).toEqual(["logo", "their-container"]);
    expect(await host.run("stat -c %a /etc/nginx/lightfoot-tls/given.test.key")).toBe("600");
  });
});

describe("std/ssh-hardening", () => {
  const withPassword = async () => {
    await neighbour.write("/root/answer", "#!/bin/sh\necho old-password\n", 0o755);
    const ssh = `SSH_ASKPASS=/root/answer SSH_ASKPASS_REQUIRE=force ssh -o StrictHostKeyChecking=accept-new old@${host.address} whoami`;
    const { stdout, stderr } = await neighbour.attempt(ssh);
    return stdout.trim() || stderr;
  };

  test("refuses to lock the admin out, and then wins over their drop-in", async () => {
    const key = loginKey(lab, host);
    await host.write("/root/.ssh/authorized_keys", `command="echo 'Log in as old'" ${key.line}`);
    for (const admin of ["old", "root"]) {
      const refused = exited(1, await operator.apply(using("ssh-hardening", { admin })));
      expect(refused.why("ssh-hardening")).toContain(`${admin} has no authorized key`);
    }
    expect(await withPassword()).toBe("old");

    await host.write("/root/.ssh/authorized_keys", key.line);
    const users = ["deploy", "old"].map((name) => ({ name, sshAuthorizedKeys: [key.line.trim()] }));
    const hardened = (more = {}) => using("ssh-hardening", { admin: "deploy", ...more }, { users });
    const whoGetsIn = async () =>
      (await Promise.all(["deploy", "old", "root"].map((user) => key.logIn(user, "whoami"))))
        .map(({ stdout }) => stdout)
        .join("");
    expect((await operator.converge(hardened(), "--strict")).disruptions).toEqual([
      "reload service:ssh.service",
    ]);
    await expectSettled(operator);
    expect(await withPassword()).toContain("Permission denied (publickey)");
    expect(await whoGetsIn()).toBe("deploy\nold\n");

    await operator.converge(
      hardened({ rootLogin: true, allowUsers: ["root"], settings: { MaxAuthTries: 4 } }),
    );
    expect(await whoGetsIn()).toBe("deploy\nroot\n");
    expect((await host.run("sshd -T")).split("\n")).toEqual(
      expect.arrayContaining([
        "passwordauthentication no",
        "x11forwarding no",
        "maxauthtries 4",
        "maxsessions 7",
      ]),
    );

    await host.write("/etc/ssh/sshd_config.d/00-early.conf", "PasswordAuthentication yes\n");
    expect((await operator.run("status")).why("ssh-hardening")).toMatch(/^Shadowed: .*00-early\.conf/);
    await host.run("rm /etc/ssh/sshd_config.d/00-early.conf");
    await operator.releaseAll();
    expect(await withPassword()).toBe("old");
  });

  test("lets no other module take the admin's last key or account, and misses a key that is gone", async () => {
    const key = loginKey(lab, host);
    const keyed = (name: string) => ({ name, home: `/srv/${name}`, sshAuthorizedKeys: [key.line.trim()] });
    const base = (...users: object[]) => module("base", { users });
    const ssh = (admin: string) =>
      using("ssh-hardening", { admin, allowUsers: [admin] }, { needs: ["base"] });
    await operator.converge([base(keyed("ann")), ssh("ann")]);
    for (const next of [base(keyed("anne")), base({ name: "anne" })]) {
      expect(exited(1, await operator.apply(next)).why("base")).toContain("ann has no authorized key");
      expect((await key.logIn("ann", "whoami")).stdout).toBe("ann\n");
    }
    const removal = await operator.apply(base({ name: "ann", state: "absent" }), "--take");
    expect(removal.why("base")).toContain("cannot be removed while module ssh-hardening needs its keys");

    await operator.converge([base(keyed("anne")), ssh("anne")]);
    expect((await key.logIn("anne", "whoami")).stdout).toBe("anne\n");
    await host.run("mv /srv/anne/.ssh /srv/anne/aside");
    expect((await operator.run("status")).why("ssh-hardening")).toContain("admin-has-key");
    await host.run("mv /srv/anne/aside /srv/anne/.ssh");
    await expectSettled(operator);
  });

  test("takes back a port that sshd gets for IPv6 alone", async () => {
    const moved = module("sshd", {
      edits: [{ path: "/etc/ssh/sshd_config.d/port.conf", set: { Port: 8001 } }],
    });
    expect(exited(1, await operator.apply(moved)).why("sshd")).toContain("does not listen on 0.0.0.0:8001");
    await neighbour.run(`ssh-keyscan -T 30 -t ed25519 ${host.address}`);
  });
});

describe("std/postgresql-database", () => {
  const [NAME, OWNER] = [`sh"op's :owner \\ $x`, `o'Neil"; --`];
  const [FIRST, SECOND] = [`first-'"\\$x \`id\` {{ y }}`, "second-7f3a9c"];
  const logIn = async (
    from: Host,
    database: string,
    user: string,
    password: string,
    query = "select current_user",
  ) => {
    const to = from === host ? "127.0.0.1" : host.address;
    const variables = [`PGHOST=${to}`, `PGDATABASE=${database}`, `PGUSER=${user}`, `PGPASSWORD=${password}`];
    const { stdout, stderr } = await from.attempt(["env", ...variables, "psql", "-Atwqc", query]);
    return stdout.trim() || stderr;
  };
  const database = (password: string, more = {}) => [
    secret("db", { password }),
    using("postgresql-database", {
      name: NAME,
      owner: OWNER,
      password: "{{ secrets.db.password }}",
      version: 15,
      ...more,
    }),
  ];

  test("lets its clients in, rotates the password unseen, and keeps the data", async () => {
    const served = { listen: ["*"], clients: [neighbour.address] };
    const first = await operator.converge(database(FIRST, served), "--strict");
    expect(first.disruptions).toEqual([`restart service:${POSTGRESQL.unit}`]);
    await expectSettled(operator);
    expect(
      await logIn(neighbour, NAME, OWNER, FIRST, "create table orders as select 7 as n; select current_user"),
    ).toBe(OWNER);
    expect(await logIn(neighbour, "theirs", OWNER, FIRST)).toContain("no pg_hba.conf entry");

    const rotated = await operator.converge(database(SECOND, served));
    expect(rotated.disruptions).toEqual([]);
    expect(await logIn(neighbour, NAME, OWNER, FIRST)).toContain("password authentication failed");
    expect(await logIn(neighbour, NAME, OWNER, SECOND)).toBe(OWNER);
    const told =
      (await host.run("cat /var/log/postgresql/*.log; journalctl -q; lightfoot history --json")) +
      first.stdout +
      rotated.stdout;
    expect(told).toContain("create table orders");
    expect(told).not.toMatch(/first-|second-|SCRAM-SHA-256\$/);

    await logIn(neighbour, NAME, OWNER, SECOND, "alter role current_user password 'by-hand'");
    expect((await operator.run("status")).states).toEqual({ "postgresql-database": "Drifted" });
    succeeded(await operator.run("force", "postgresql-database"));

    await operator.releaseAll();
    expect(await logIn(host, NAME, OWNER, SECOND, "select n from orders")).toBe("7");
    expect(await logIn(neighbour, NAME, OWNER, SECOND)).toContain("Connection refused");
  });

  test("gets the former password back when its module fails, and sees a role that has expired", async () => {
    const more = { name: "latin", owner: "latin", encoding: "LATIN1", locale: "C", extensions: ["pg_trgm"] };
    const placed = { ...more, clients: ["127.0.0.1"], before: "^host" };
    await operator.converge(database(FIRST, placed));
    const query = "select current_setting('server_encoding'), similarity('a', 'a')";
    expect(await logIn(host, "latin", "latin", FIRST, query)).toBe("LATIN1|1");
    expect(await host.run(`grep -m 1 ^host ${POSTGRESQL.folder}/pg_hba.conf`)).toContain("latin");

    const failing = module("postgresql-database", {
      use: [use("postgresql-database", { ...placed, password: "{{ secrets.db.password }}", version: 15 })],
      commands: [{ name: "migrate", after: "postgresql@15-main", run: ["false"] }],
    });
    const failed = exited(1, await operator.apply([secret("db", { password: SECOND }), failing]));
    expect(failed.json.leftovers).toMatchObject([{ message: "command migrate ran" }]);
    expect(await logIn(host, "latin", "latin", FIRST)).toBe("latin");

    const recoded = exited(1, await operator.apply(database(FIRST, { ...placed, encoding: "UTF8" })));
    expect(recoded.why("postgresql-database")).toMatch(/^CommandFailed: command database-latin-/);
    expect(await logIn(host, "latin", "latin", FIRST, query)).toBe("LATIN1|1");
    await operator.converge(database(FIRST, placed));
    await psql(host, "alter role latin valid until '2020-01-01'");
    expect((await operator.run("status")).states).toEqual({ "postgresql-database": "Drifted" });
    succeeded(await operator.run("force", "postgresql-database"));
    expect(await logIn(host, "latin", "latin", FIRST)).toBe("latin");
  });

  test("holds their role and their database until they are taken, and starts a server that has crashed", async () => {
    const held = { "postgresql-database": "Held" };
    expect((await operator.apply(database(SECOND, { name: "other", owner: "theirs" }))).states).toEqual(held);
    const taken = database(SECOND, { name: "theirs", owner: "other" });
    expect((await operator.apply(taken)).states).toEqual(held);
    expect(await logIn(host, "theirs", "theirs", "their-password")).toBe("theirs");
    await operator.converge(taken, "--take");
    expect(await psql(host, "select datdba::regrole from pg_database where datname = 'theirs'")).toBe(
      "other",
    );

    await host.run(`systemctl kill --signal KILL ${POSTGRESQL.unit}`);
    await waitUntil(
      "the server has failed",
      async () => (await unitProperty(host, POSTGRESQL.unit, "ActiveState")) === "failed",
    );
    await operator.converge(taken);
    expect(await logIn(host, "theirs", "other", SECOND)).toBe("other");
  });
});

describe("std/release-service", () => {
  const AWKWARD = ["a b", "$HOME ${X} %h", `"it's" \\ \`id\``, ";", "", "two\nlines"];
  const TOKEN = `tok3n-${AWKWARD.join("")}`;

  /** Publishes an archive on the neighbour's web server. Its program notes each start, and serves its folder. */
  async function release(version: string, page = "index.html") {
    const program = `#!/bin/sh\necho ${version} >>/var/lib/shop/starts\nprintf '%s|' "$@" "$TOKEN" >/var/lib/shop/given\nexec busybox httpd -f -p 8095\n`;
    await neighbour.write(`/root/shop-${version}/bin/shop`, program, 0o755);
    await neighbour.write(`/root/shop-${version}/${page}`, version);
    const archive = `/var/www/html/shop-${version}.tar.gz`;
    const sum = await neighbour.run(`tar -czf ${archive} -C /root shop-${version}; sha256sum ${archive}`);
    const values = {
      name: "shop",
      url: `http://${neighbour.address}/shop-${version}.tar.gz`,
      sha256: sum.slice(0, 64),
      strip: 1,
      program: "bin/shop",
      args: AWKWARD,
      environment: { TOKEN: "{{ secrets.shop.token }}" },
      health: { http: "http://127.0.0.1:8095/", timeout: page === "index.html" ? "60s" : "1s" },
    };
    return [secret("shop", { token: TOKEN }), using("release-service", values)];
  }

  test("runs each version once with its arguments as given, takes a bad one back, and leaves the data", async () => {
    const first = await operator.converge(await release("1"), "--strict");
    expect(first.stdout).not.toContain("tok3n");
    await expectSettled(operator);
    expect(await get(8095)).toBe("1");
    expect(await host.read("/var/lib/shop/given")).toBe([...AWKWARD, TOKEN, ""].join("|"));
    expect(await host.run("ps -o user= -p $(systemctl show --value -p MainPID shop)")).toBe("shop");
    expect(
      await host.run(
        "runuser -u nobody -- sh -c 'systemctl show shop; systemctl cat shop; cat /etc/opt/* 2>&1; true'",
      ),
    ).not.toContain("tok3n");

    expect((await operator.converge(await release("2"))).disruptions).toEqual([
      "restart service:shop.service",
    ]);
    expect([await get(8095), await host.read("/var/lib/shop/starts")]).toEqual(["2", "1\n2\n"]);

    const bad = exited(1, await operator.apply(await release("3", "misplaced.html")));
    expect(bad.why("release-service")).toMatch(/^HealthFailed/);
    expect(await get(8095)).toBe("2");

    await operator.releaseAll();
    expect(await host.read("/var/lib/shop/starts")).toBe("1\n2\n3\n2\n");
  });
});

describe("std/firewall", () => {
  const PORTS = [22, 80, 8001, 8002, 8003, 8090];
  /** The ports that answer. A dropped connection can only time out, so a port that should answer is given longer. */
  async function expectOpen(
    from: (command: string) => Promise<{ stdout: string }>,
    open: number[],
    address = host.address,
  ) {
    const tries = PORTS.map(
      (port) =>
        `timeout ${open.includes(port) ? 30 : 1} bash -c 'echo >/dev/tcp/${address}/${port}' && echo ${port} &`,
    );
    const { stdout } = await from(`${tries.join("\n")}\nwait`);
    expect(
      stdout
        .split("\n")
        .filter(Boolean)
        .map(Number)
        .toSorted((a, b) => a - b),
    ).toEqual(open);
  }
  const fromNeighbour = (command: string) => neighbour.attempt(command);
  const fromOutside = (command: string) => lab.client(command);
  const fromContainer = async () =>
    (await host.attempt("docker exec their-container timeout 2 wget -qO- http://172.17.0.1:8003/")).stdout;

  test("lets in whom it lists, and leaves open connections, Docker and their table alone", async () => {
    const held = lab.start([
      "bash",
      "-c",
      `exec 3<>/dev/tcp/${host.address}/8003; echo open; trap 'echo GET / >&3; cat <&3; exit' TERM; while sleep 0.1; do :; done`,
    ]);
    await held.waitUntil("it is connected", () => held.output);
    const allow = [
      { port: 80 },
      { port: "8001-8002", from: [neighbour.address, "2001:db8::/32"] },
      { port: 8003, from: [] },
    ];
    expect((await operator.converge(using("firewall", { allow }), "--strict")).json.level).toBe("none");
    expect((await held.stop("SIGTERM")).stdout).toContain("theirs");
    await Promise.all([
      expectOpen(fromNeighbour, [22, 80, 8001, 8090]),
      expectOpen(fromOutside, [22, 80, 8090]),
      expect(fromContainer()).resolves.toBe(""),
      neighbour.run(`busybox ping -c 1 ${host.address}`),
      host.run(`curl -fsS http://127.0.0.1:8003/ http://${neighbour.address}/`),
    ]);
    const again = await operator.converge(using("firewall", { allow: allow.toReversed() }));
    expect([...again.json.changes, ...again.disruptions]).toEqual([]);

    const changed = await operator.converge([
      using("firewall", { sshFrom: [OUTSIDER], trustedInterfaces: ["docker0", "br-*"] }),
      using("firewall-port", { port: 8003, from: ["10.77.0.0/24"] }),
    ]);
    expect(changed.disruptions).toEqual(["reload service:lightfoot-firewall.service"]);
    await Promise.all([expectOpen(fromNeighbour, [8003, 8090]), expectOpen(fromOutside, [22, 8003, 8090])]);
    expect(await fromContainer()).toBe("theirs");

    await operator.releaseAll();
    await publish("later", 8091);
    await waitUntil("a new container is reached", async () => (await get(8091).catch(() => "")) === "later");
    await host.run("docker rm -f later");
  });

  test("refuses to close sshd's port or to load a bad rule, and sees a flush", async () => {
    const moved = exited(1, await operator.apply(using("firewall", { sshPort: 2222 })));
    expect(moved.why("firewall")).toContain("sshd has the port 22 and the firewall's sshPort is 2222");
    await operator.converge(using("firewall", {}));
    const sshd = module("sshd", {
      edits: [{ path: "/etc/ssh/sshd_config.d/port.conf", set: { Port: 2222 } }],
    });
    expect(exited(1, await operator.apply(sshd)).why("sshd")).toContain("sshd has the port 2222");
    await operator.converge([sshd, using("firewall", { sshPort: 2222 })]);
    await neighbour.run(`ssh-keyscan -T 30 -t ed25519 -p 2222 ${host.address}`);
    await operator.converge(using("firewall", {}), "--prune");
    const rules = await host.run("nft list table inet lightfoot");
    exited(1, await operator.apply(using("firewall", { allow: [{ port: "90-80" }] })));
    expect(await host.run("nft list table inet lightfoot")).toBe(rules);
    await operator.converge(using("firewall", {}));
    for (const change of ["delete table inet lightfoot", "flush table inet lightfoot"]) {
      await host.run(`nft ${change}`);
      expect((await operator.run("status")).states).toEqual({ firewall: "Drifted" });
      succeeded(await operator.run("force", "firewall"));
      expect(await host.run("nft list table inet lightfoot")).toBe(rules);
    }
  });

  test("outlasts a boot and nftables.service, and lets IPv6 find its neighbours", async () => {
    await operator.converge(using("firewall", { allow: [{ port: 80 }] }));
    // Their service flushes Docker's tables too, so the host is not as it was found after this.
    found = undefined;
    await host.run("systemctl enable nftables");
    await host.reboot();
    await expectOpen(fromNeighbour, [22, 80, 8090]);
    for (const verb of ["reload", "restart"]) {
      await host.run(`systemctl ${verb} nftables`);
      await waitUntil(
        "systemd is idle",
        async () => (await host.run("systemctl list-jobs --no-legend")) === "",
      );
      await expectSettled(operator);
    }
    await host.run("ip address add 2001:db8::1/64 dev eth0 nodad");
    await neighbour.run("ip address add 2001:db8::2/64 dev eth0 nodad");
    await host.run(
      `echo 'server { listen [::]:80; listen [::]:8003; }' >/etc/nginx/conf.d/six.conf; systemctl restart nginx`,
    );
    await expectOpen(fromNeighbour, [22, 80], "2001:db8::1");
  });
});
