// Known programs that hold data or can destroy something, and one that a user teaches by the manual.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { pageOf } from "../../docs/support/pages.ts";
import { module, programDocument } from "../../support/documents.ts";
import { startLab, type Host, type Lab } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled, Operator, succeeded } from "../support/operator.ts";
import { hostWithPrograms, mariadb, PHP, POSTGRESQL, psql, redisSetting } from "../support/programs.ts";

let lab: Lab;
let host: Host;
let operator: Operator;

beforeAll(async () => {
  lab = await startLab();
  host = await hostWithPrograms(lab);
  operator = new Operator(host);
});
afterEach(() => operator.releaseAll());
afterAll(() => lab.stop());

function running(...units: string[]) {
  beforeAll(() => host.run(["systemctl", "start", ...units]));
  afterAll(() => host.run(["systemctl", "stop", ...units]));
}

const editing =
  (path: string) =>
  (set: object, more = {}) =>
    module("it", { onFound: "take", edits: [{ path, set }], ...more });

describe("PostgreSQL", () => {
  const { unit, folder } = POSTGRESQL;
  const path = `${folder}/postgresql.conf`;
  const settings = editing(path);
  running("postgresql", unit);

  test("a key that the server reads only at start is named in the plan, and waits for an approval", async () => {
    const instance = await unitProperty(host, unit);
    // No list in the catalogue has this key.
    const wanted = settings({ max_locks_per_transaction: 99, work_mem: "5MB" });
    const { json } = await operator.plan(wanted);
    expect(json.disruptions).toMatchObject([
      {
        action: "restart",
        because: expect.stringMatching(/^max_locks_per_transaction is read only at start; it holds data/),
      },
    ]);
    expect(exited(3, await operator.apply(wanted)).why("it")).toMatch(/^Cutover: .*no module declares it/);
    expect(await unitProperty(host, unit)).toBe(instance);
    succeeded(await operator.run("apply", "--approve", json.approval));
    expect(await psql(host, "show max_locks_per_transaction")).toBe("99");
    const { readers } = (await operator.run("explain", path)).json;
    const keysFor = (onChange: string) =>
      readers.flatMap((each) => (each.onChange === onChange && each.keys) || []);
    expect(keysFor("restart")).toContain("max_locks_per_transaction");
  });

  test.for([unit, "postgresql"])(
    "a module that has %s reload for the file still gets the checks, and a restart",
    async (name) => {
      const services = [{ name, reads: [{ path, onChange: "reload" }] }];
      const typo = await operator.apply(settings({ work_mem: "64mb" }, { services }));
      expect(exited(1, typo).why("it")).toMatch(/^ValidateFailed[^]*Valid units/);
      const report = await operator.converge(settings({ shared_buffers: "40MB" }, { services }));
      expect(report.disruptions).toContain(`restart service:${unit}`);
      expect(await psql(host, "show shared_buffers")).toBe("40MB");
    },
  );

  test.for([
    ["an edit", { onFound: "take", edits: [{ path, set: { work_mem: "8MB" } }] }],
    ["a whole file", { files: [{ path: `${folder}/conf.d/ours.conf`, content: "work_mem = 8MB\n" }] }],
  ] as const)("%s is loaded again once an override of it has gone", async ([, spec]) => {
    const wanted = module("it", spec);
    const expectWorkMem = (value: string) =>
      expect.poll(() => psql(host, "show work_mem"), { timeout: 30_000 }).toBe(value);
    await operator.converge(wanted);
    await psql(host, "alter system set work_mem = '3MB'");
    await psql(host, "select pg_reload_conf()");
    await expectWorkMem("3MB");
    expect(exited(3, await operator.apply(wanted)).why("it")).toMatch(/^Shadowed: work_mem.*auto\.conf/);
    await psql(host, "alter system reset work_mem");
    expect((await operator.run("status")).why("it")).toMatch(/^RestartOwed/);
    expect((await operator.converge(wanted)).disruptions).toEqual([`reload service:${unit}`]);
    await expectWorkMem("8MB");
    await expectSettled(operator);
  });

  test("an override that the server never started with needs no restart, and a declared one is no shadow", async () => {
    const file = (name: string, content: string) => ({ path: `${folder}/conf.d/${name}.conf`, content });
    const files = [file("a", "work_mem = 5MB\n"), file("b", "work_mem = 6MB\n")];
    const wanted = settings({ max_connections: 100 }, { files });
    await operator.converge(wanted, "--allow", "cutover");
    await psql(host, "alter system set max_connections = 50");
    expect(exited(3, await operator.apply(wanted)).why("it")).toMatch(/^Shadowed: max_connections/);
    await psql(host, "alter system reset max_connections");
    expect((await operator.converge(wanted)).disruptions).toEqual([]);
  });

  test("a start that fails is undone, in the server's words", async () => {
    const report = await operator.apply(
      settings({ shared_preload_libraries: "nothing" }),
      "--allow",
      "cutover",
    );
    expect(exited(1, report).why("it")).toMatch(/could not access file "nothing"/);
    expect(await psql(host, "show shared_preload_libraries")).toBe("");
  });

  test("a start that gets only some of its addresses is undone", async () => {
    await host.run("systemd-run --unit busy busybox httpd -f -p 127.0.0.2:5432");
    await expect.poll(() => host.run("ss -ltn"), { timeout: 30_000 }).toContain("127.0.0.2:5432");
    const report = await operator.apply(
      settings({ listen_addresses: "127.0.0.1,127.0.0.2" }),
      "--allow",
      "cutover",
    );
    await host.run("systemctl stop busy");
    expect(exited(1, report).why("it")).toMatch(/^NotAsSet[^]*could not bind IPv4 address "127.0.0.2"/);
    expect(await psql(host, "show listen_addresses")).toBe("localhost");
  });

  test("its certificate needs only a reload, and init names its files", async () => {
    const certificate = await psql(host, "show ssl_cert_file");
    const files = [{ path: certificate, content: `${await host.read(certificate)}\n` }];
    const report = await operator.converge(module("it", { onFound: "take", files }));
    expect(report.disruptions).toEqual([`reload service:${unit}`]);
    const { stderr } = await host.attempt(["lightfoot", "init", "db", "--unit", unit, "-o", "-"]);
    expect(stderr).toMatch(/reads .*postgresql.conf.*which --unit does not declare/);
  });

  test("a key that arrives by an include, and that a reload does not load, is never Ready", async () => {
    await host.write("/etc/postgresql/more.conf", "max_files_per_process = 777\n");
    const edits = [{ path, lines: ["include '/etc/postgresql/more.conf'"] }];
    const report = await operator.apply(module("it", { edits }));
    expect(exited(1, report).why("it")).toMatch(/^ReloadFailed[^]*max_files_per_process.*$/);
  });

  test("someone else's typo is named as such, and their pending restart is not in the way", async () => {
    const theirs = `${folder}/conf.d/theirs.conf`;
    await host.write(theirs, "temp_buffers = lots\n");
    const report = await operator.apply(settings({ work_mem: "6MB" }));
    expect(exited(1, report).why("it")).toMatch(/temp_buffers[^]*was there before this change/);
    await host.write(theirs, "ssl_key_file = '/nowhere'\n");
    const reloaded = await operator.apply(settings({ work_mem: "6MB" }));
    expect(exited(1, reloaded).why("it")).toMatch(/^ReloadFailed[^]*nowhere[^]*was there before this change/);
    await host.write(theirs, "max_wal_senders = 3\n");
    expect((await operator.converge(settings({ work_mem: "6MB" }))).disruptions).toEqual([
      `reload service:${unit}`,
    ]);
    expect(await psql(host, "show work_mem")).toBe("6MB");
    await host.run(["rm", theirs]);
  });
});

describe("Redis", () => {
  const settings = editing("/etc/redis/redis.conf");
  running("redis-server");

  test("status does not take our own writes for unloaded ones after a release", async () => {
    await operator.converge(settings({ maxmemory: "100mb" }));
    await operator.releaseAll();
    await operator.converge(settings({ maxmemory: "100mb" }));
    expect(succeeded(await operator.run("status")).json).not.toHaveProperty("stale");
  });

  test("its log is never turned on by a restart, which would empty it", async () => {
    await host.run("redis-cli set kept yes");
    const both = settings({ appendonly: "yes", databases: 4 });
    const report = await operator.apply(both, "--allow", "cutover");
    expect(exited(1, report).why("it")).toMatch(/^ValidateFailed[^]*would start empty/);
    const alone = await operator.converge(settings({ appendonly: "yes" }));
    expect(alone.disruptions).toEqual(["reload service:redis-server.service"]);
    await expect
      .poll(() => host.run("redis-cli info persistence"), { timeout: 60_000 })
      .toMatch(/aof_rewrite_in_progress:0/);
    expect(exited(3, await operator.apply(both)).states).toEqual({ it: "AwaitingApproval" });
    await operator.converge(both, "--allow", "cutover");
    expect([await redisSetting(host, "databases"), await host.run("redis-cli get kept")]).toEqual([
      "4",
      "yes",
    ]);
  });

  test("behind a password, a key is set and gets its default back with no restart", async () => {
    const requirepass = 'it\'s a "pass" word';
    const ask = async () =>
      (
        await host.run(["env", `REDISCLI_AUTH=${requirepass}`, "redis-cli", "config", "get", "maxmemory"])
      ).split("\n")[1];
    const services = [{ name: "redis-server" }];
    await operator.converge(settings({ requirepass }, { services }));
    const instance = await unitProperty(host, "redis-server");
    await operator.converge(settings({ requirepass, maxmemory: "10mb" }, { services }));
    expect(await ask()).toBe("10485760");
    await operator.converge(settings({ requirepass }, { services }));
    expect([await ask(), await unitProperty(host, "redis-server")]).toEqual(["0", instance]);
  });

  test("an instance of its template is known too, and a failure shows the port", async () => {
    // Redis refuses to stop while it cannot save, and this one has no folder to save in.
    const text = 'port 6391\nbind 127.0.0.1\nsave ""\nlogfile /var/log/redis/redis-server-two.log\n';
    await host.write("/etc/redis/redis-two.conf", text, 0o640);
    await host.run("chown redis /etc/redis/redis-two.conf; systemctl start redis-server@two");
    const report = await operator.apply(
      editing("/etc/redis/redis-two.conf")({ port: 6379 }),
      "--allow",
      "cutover",
    );
    await host.run("systemctl stop redis-server@two");
    expect(exited(1, report).why("it")).toContain("Failed listening on port 6379");
  });

  test("its password is set, rotated, undone and removed with no restart", async () => {
    const instance = await unitProperty(host, "redis-server");
    const ping = async (password: string) =>
      (await host.attempt(["env", `REDISCLI_AUTH=${password}`, "redis-cli", "ping"])).stdout.trim();
    const second = 'sec "ond" \\ $x';
    await operator.converge(settings({ requirepass: "first-one" }));
    await operator.converge(settings({ requirepass: second }));
    expect([await ping("first-one"), await ping(second)]).toEqual([expect.stringMatching(/NOAUTH/), "PONG"]);
    const health = { command: ["grep", "-qv", "-z", "third-one", "/etc/redis/redis.conf"], timeout: "1s" };
    const failed = await operator.apply(
      settings({ requirepass: "third-one" }, { services: [{ name: "redis-server", health }] }),
    );
    expect(exited(1, failed).why("it")).toMatch(/^HealthFailed/);
    expect(await ping(second)).toBe("PONG");
    succeeded(await operator.run("release", "it"));
    expect([await host.run("redis-cli ping"), await unitProperty(host, "redis-server")]).toEqual([
      "PONG",
      instance,
    ]);
  });
});

describe("MariaDB", () => {
  const settings = editing("/etc/mysql/mariadb.conf.d/99-lab.cnf");
  running("mariadb");

  test("a client's key needs nothing, a released one gets its default, and a fixed one a restart", async () => {
    const client = { mysqldump: { max_allowed_packet: "64M" } };
    expect((await operator.converge(settings(client))).disruptions).toEqual([]);
    await operator.converge(settings({ ...client, mysqld: { wait_timeout: 55 } }));
    expect(await mariadb(host, "select @@global.wait_timeout")).toBe("55");
    expect((await operator.converge(settings(client))).disruptions).toEqual([
      "reload service:mariadb.service",
    ]);
    expect(await mariadb(host, "select @@global.wait_timeout")).toBe("28800");
    const fixed = { mysqld: { back_log: 33 } };
    expect(exited(3, await operator.apply(settings(fixed))).why("it")).toMatch(/holds data/);
    await operator.converge(settings(fixed, { services: [{ name: "mariadb" }] }));
    expect(await mariadb(host, "select @@back_log")).toBe("33");
  });

  test("text and the buffer pool are set live, a typo is named, and a client is no reader", async () => {
    await host.run(`systemd-run --unit client sh -c 'mysql -e "select sleep(600)"; :'`);
    const mysqld = { init_connect: "SET @a = 'b c'", innodb_buffer_pool_size: "160M" };
    expect((await operator.converge(settings({ mysqld }))).disruptions).toEqual([
      "reload service:mariadb.service",
    ]);
    await host.run("systemctl stop client");
    expect(await mariadb(host, "select @@init_connect, @@innodb_buffer_pool_size >> 20")).toBe(
      "SET @a = 'b c'\t160",
    );
    const typo = await operator.apply(
      settings({ mysqld: { ...mysqld, max_conections: 9 } }),
      "--allow",
      "cutover",
    );
    expect(exited(1, typo).why("it")).toMatch(/unknown variable 'max_conections=9'$/);
  });
});

test("PHP's warning fails the key that it is about, and no other", async () => {
  const settings = editing(`${PHP.folder}/conf.d/99-lab.ini`);
  const report = await operator.apply(settings({ extension: "nosuch", memory_limit: "lots" }));
  expect(exited(1, report).why("it")).toMatch(
    /Invalid "memory_limit" setting[^]*Unable to load dynamic library 'nosuch'/,
  );
  await host.write(`${PHP.folder}/conf.d/99-lab.ini`, "extension = theirs\npost_max_size = 1Q\n");
  await operator.converge(settings({ memory_limit: "99M" }));
});

test("a script that run-parts would skip is refused, but one that was turned off is given back", async () => {
  const script = (name: string, mode: string, content = "#!/bin/sh\n") =>
    module("it", { onFound: "take", files: [{ path: `/etc/cron.daily/${name}`, mode, content }] });
  expect(exited(1, await operator.apply(script("a.sh", "0755"))).why("it")).toMatch(
    /run-parts.*name of only/,
  );
  expect(exited(1, await operator.apply(script("a", "0644"))).why("it")).toMatch(/not executable/);
  await host.write("/etc/cron.daily/a", "#!/bin/sh\n", 0o644);
  await operator.converge(script("a", "0755"));
  succeeded(await operator.run("release", "it"));
});

test("an error quotes a module's own rule of sudo's", async () => {
  const files = [{ path: "/etc/sudoers.d/lab", mode: "0440", content: "deploy ALL=(ALL NOPASSWD: ALL\n" }];
  expect(exited(1, await operator.apply(module("it", { files }))).why("it")).toContain(
    "deploy ALL=(ALL NOPASSWD",
  );
});

test("nftables says which of Docker's tables a start or a reload would flush, before it does", async () => {
  const tables = () => host.run("nft list tables");
  const edits = [{ path: "/etc/nftables.conf", lines: ["add rule inet filter input tcp dport 8106 drop"] }];
  const started = await operator.apply(module("it", { services: [{ name: "nftables", state: "running" }] }));
  expect(exited(3, started).why("it")).toMatch(/must start nftables.*destroys the table ip nat \(Docker's/);
  await host.run("systemctl start nftables; systemctl restart docker");

  const report = exited(3, await operator.apply(module("it", { edits })));
  expect(report.json.disruptions).toMatchObject([
    { action: "reload", risk: expect.stringMatching(/ip nat.*ip filter/) },
  ]);
  expect(report.why("it")).not.toContain("inet filter");
  expect(await tables()).toContain("ip nat");
  succeeded(await operator.run("apply", "--approve", report.json.approval));
  expect(await tables()).toBe("table inet filter");
  expect(await host.run("nft list ruleset")).toContain("8106");
});

test("dnsmasq is reloaded for /etc/hosts while it runs, and is not thought of while it does not", async () => {
  const hosts = (address: string) => editing("/etc/hosts")({ "shop.test": address });
  await host.write("/etc/dnsmasq.d/theirs", "not an option\n");
  expect((await operator.converge(hosts("10.77.0.98"))).disruptions).toEqual([]);
  await host.write("/etc/dnsmasq.d/theirs", "no-resolv\nbind-interfaces\nlisten-address=127.0.0.1\n");
  await host.run("systemctl start dnsmasq");
  expect((await operator.converge(hosts("10.77.0.99"))).disruptions).toEqual([
    "reload service:dnsmasq.service",
  ]);
  expect(await host.run("busybox nslookup -type=a shop.test 127.0.0.1")).toContain("10.77.0.99");
  await host.run("systemctl stop dnsmasq");
});

describe("a program that a user teaches", () => {
  const { blocks } = pageOf("docs/programs.md");
  const page = blocks.findIndex(({ body }) => body.startsWith("# mosquitto.yaml"));
  const broker = (set: object) =>
    module("broker", { edits: [{ path: "/etc/mosquitto/conf.d/site.conf", set }] });
  /** The last byte of the broker's answer to an MQTT login with no name: 0 lets it in, and 5 does not. */
  const login = (port = 1883) =>
    host.run(
      String.raw`exec 3<>/dev/tcp/127.0.0.1/${port}; printf '\x10\x0d\0\x04MQTT\x04\x02\0\x3c\0\x01a' >&3; head -c 4 <&3 | tail -c 1 | od -An -tu1`,
    );
  beforeAll(() => host.write("/etc/mosquitto/conf.d/listener.conf", "listener 1883 127.0.0.1\n"));
  running("mosquitto");

  test("the manual's document is all that it takes, and the machine remembers it", async () => {
    expect(await login()).toBe("5");
    const instance = await unitProperty(host, "mosquitto");
    await host.write("/mosquitto.yaml", blocks[page].body);
    expect(await host.run(blocks[page + 1].body)).toMatch(/reloaded mosquitto/);
    expect(await login()).toBe("0");
    await expectSettled(operator);
    const number = Math.max(...(await operator.run("history")).json.entries.map((entry) => entry.number));

    const refused = await operator.apply(broker({ allow_anonymous: "perhaps" }));
    expect(exited(1, refused).why("broker")).toMatch(/^ReloadFailed[^]*Error/);
    await expect.poll(login, { timeout: 30_000 }).toBe("0");
    await operator.converge(broker({ allow_anonymous: false }));
    expect(await login()).toBe("5");
    succeeded(await operator.run("rollback", String(number)));
    expect(await login()).toBe("0");

    const restarted = await operator.converge(broker({ allow_anonymous: true, listener: "1884 127.0.0.1" }));
    expect(restarted.disruptions).toEqual(["restart service:mosquitto.service"]);
    expect(await unitProperty(host, "mosquitto")).not.toBe(instance);
    await expect.poll(() => login(1884), { timeout: 30_000 }).toBe("0");
    succeeded(await operator.run("release", "broker", "Program/mosquitto"));
    await expect.poll(login, { timeout: 30_000 }).toBe("5");
  });

  test("a run that is killed in its validator is finished by resume, with the Program's own checks", async () => {
    const taught = programDocument("mosquitto", {
      units: ["mosquitto"],
      reads: [
        { path: "/etc/mosquitto/conf.d/*.conf", dialect: "plain", format: "keyvalue", onChange: "reload" },
      ],
      validate: ["sh", "-c", "[ -e /run/killed ] || { touch /run/killed; kill -9 $PPID; }"],
      readBack: { command: ["sh", "-c", 'echo "$LIGHTFOOT_ACTION $MAINPID" >/run/read-back'] },
    });
    expect((await operator.apply([taught, broker({ allow_anonymous: true })])).code).not.toBe(0);
    expect(await login()).toBe("5");
    succeeded(await operator.run("resume"));
    expect(await host.read("/run/read-back")).toBe(
      `reload ${await unitProperty(host, "mosquitto", "MainPID")}\n`,
    );
    await expect.poll(login, { timeout: 30_000 }).toBe("0");
  });
});
