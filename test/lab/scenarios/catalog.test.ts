// Each program of the catalogue, on Debian's own package. No module declares a service or a read.
import { afterAll, beforeAll, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { startLab, type Host, type Lab } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { exited, Operator, succeeded } from "../support/operator.ts";
import { frontend, HAPROXY_CFG, hostWithPrograms, PHP, POSTGRESQL } from "../support/programs.ts";

let lab: Lab;
let host: Host;
let operator: Operator;

beforeAll(async () => {
  lab = await startLab();
  host = await hostWithPrograms(lab);
  operator = new Operator(host);
});
afterAll(() => lab.stop());

const file = (path: string, content: string, more = {}) => ({ files: [{ path, content, ...more }] });
const edit = (path: string, set: object) => ({ edits: [{ path, set }] });
const block = (path: string, text: string) => ({ edits: [{ path, format: "text", block: text }] });
const curl = (port: number) => `curl -sS http://127.0.0.1:${port}/`;

/** The host's nginx listens on it. */
const BUSY_PORT = 80;

const site = (text: string, port = 8102) =>
  file(
    "/etc/apache2/conf-enabled/lab.conf",
    `Listen 127.0.0.1:${port}\n<VirtualHost *:${port}>\nRedirect 410 /\nErrorDocument 410 "${text}"\n</VirtualHost>\n`,
  );
const caddy = (text: string, port = 8103) => file("/etc/caddy/sites/lab", `:${port} {\n\t${text}\n}\n`);
const nginx = (text: string, port = 8104) =>
  file("/etc/nginx/conf.d/lab.conf", `server { listen 127.0.0.1:${port}; ${text}; }\n`);
const jail = (maxretry: unknown) => edit("/etc/fail2ban/jail.d/lab.local", { sshd: { maxretry } });
const rules = (rule: string) => file("/etc/nftables/lab.nft", `add rule inet lab input ${rule}\n`);

interface Case {
  unit?: string;
  /** What its administrator did before Lightfoot came. */
  before?: string;
  good: object;
  action: "none" | "reload" | "restart";
  /** Asks the program, and what it must then say. */
  ask: string;
  says: string | RegExp;
  /** Each with the reason, and the program's own words. */
  bad: [object, RegExp][];
}

const CASES: Record<string, Case> = {
  apache: {
    unit: "apache2.service",
    before: "sed -i 's/^Listen 80$/Listen 8180/' /etc/apache2/ports.conf",
    good: site("it is here"),
    action: "reload",
    ask: curl(8102),
    says: "it is here",
    bad: [
      [file("/etc/apache2/conf-enabled/lab.conf", "Lisen 1\n"), /^ValidateFailed[^]*Invalid command 'Lisen'/],
      [site("not here", BUSY_PORT), /^ReloadFailed[^]*Address already in use/],
    ],
  },
  caddy: {
    unit: "caddy.service",
    before: "printf ':8183 {\\n\\trespond theirs\\n}\\nimport sites/*\\n' >/etc/caddy/Caddyfile",
    good: caddy("respond one"),
    action: "reload",
    ask: curl(8103),
    says: "one",
    bad: [
      [caddy("respnd two"), /^ValidateFailed[^]*unrecognized directive: respnd/],
      [caddy("respond two", BUSY_PORT), /^ReloadFailed[^]*address already in use/],
    ],
  },
  chrony: {
    unit: "chronyd.service",
    // With -x it leaves the clock alone, which the host shares with the machine.
    before: `echo 'confdir /etc/chrony/conf.d' >/etc/chrony/chrony.conf
      printf '[Service]\\nType=forking\\nExecStart=/usr/sbin/chronyd -x\\n' >/etc/systemd/system/chronyd.service
      systemctl daemon-reload`,
    good: file("/etc/chrony/conf.d/lab.conf", "local stratum 9\n"),
    action: "restart",
    ask: "chronyc tracking",
    says: /Stratum\s*: 9/,
    bad: [
      [
        file("/etc/chrony/conf.d/lab.conf", "lokal stratum 8\n"),
        /^ValidateFailed[^]*Invalid (directive|command)/,
      ],
    ],
  },
  containerd: {
    unit: "containerd.service",
    good: edit("/etc/containerd/config.toml", { metrics: { address: "127.0.0.1:8105" } }),
    action: "restart",
    ask: "curl -sS http://127.0.0.1:8105/v1/metrics",
    says: /^go_goroutines/m,
    bad: [
      [
        edit("/etc/containerd/config.toml", { oom_score: "high" }),
        /^ValidateFailed[^]*failed to (load|unmarshal) TOML/,
      ],
    ],
  },
  dnsmasq: {
    unit: "dnsmasq.service",
    before: "printf 'no-resolv\\nbind-interfaces\\nlisten-address=127.0.0.1\\n' >/etc/dnsmasq.d/theirs",
    good: file("/etc/dnsmasq.d/lab", "address=/shop.test/10.77.0.99\n"),
    action: "restart",
    ask: "busybox nslookup -type=a shop.test 127.0.0.1",
    says: /10\.77\.0\.99/,
    bad: [
      [
        file("/etc/dnsmasq.d/lab", "adress=/shop.test/10.77.0.98\n"),
        /^ValidateFailed[^]*bad option at line 1/,
      ],
    ],
  },
  docker: {
    unit: "docker.service",
    good: edit("/etc/docker/daemon.json", { labels: ["rack=7"] }),
    action: "reload",
    ask: "docker info --format '{{.Labels}}'",
    says: "[rack=7]",
    bad: [
      [edit("/etc/docker/daemon.json", { labels: ["rack"] }), /^ReloadFailed[^]*bad attribute format: rack/],
    ],
  },
  fail2ban: {
    unit: "fail2ban.service",
    before: "touch /var/log/auth.log",
    good: jail(9),
    action: "reload",
    ask: "fail2ban-client get sshd maxretry",
    says: "9",
    bad: [[jail("plenty"), /^ValidateFailed[^]*Wrong value for 'maxretry'/]],
  },
  haproxy: {
    unit: "haproxy.service",
    good: block(HAPROXY_CFG, frontend("one")),
    action: "reload",
    ask: curl(8101),
    says: "one",
    bad: [
      [block(HAPROXY_CFG, "frontend lab\n  bnid :1\n"), /^ValidateFailed[^]*unknown keyword 'bnid'/],
      [block(HAPROXY_CFG, frontend("two", BUSY_PORT)), /^ReloadFailed[^]*cannot bind socket/],
    ],
  },
  journald: {
    unit: "systemd-journald.service",
    // The limit stays for the later cases, whose programs' messages must not be cut.
    good: file("/etc/systemd/journald.conf.d/lab.conf", "[Journal]\nLineMax=2000\n"),
    action: "restart",
    ask: "id=lab$RANDOM; printf '%02100d\\n' 0 | systemd-cat -t $id; sleep 0.3; journalctl -t $id --all -o cat | head -n 1 | wc -L",
    says: "2000",
    bad: [
      [
        file("/etc/systemd/journald.conf.d/lab.conf", "[Journal]\nLineMax=long\n"),
        /^ValidateFailed[^]*Failed to parse/,
      ],
    ],
  },
  logrotate: {
    good: file("/etc/logrotate.d/lab", "/var/log/not-yet.log {\n  weekly\n  rotate 17\n}\n"),
    action: "none",
    ask: "logrotate --debug /etc/logrotate.conf 2>&1 | grep 'pattern: /var/log/not-yet'",
    says: /weekly \(17 rotations\)/,
    bad: [
      [
        file("/etc/logrotate.d/lab", "/var/log/not-yet.log {\n  rotat 3\n}\n"),
        /^ValidateFailed[^]*unknown option 'rotat'/,
      ],
    ],
  },
  mariadb: {
    unit: "mariadb.service",
    good: edit("/etc/mysql/mariadb.conf.d/50-server.cnf", {
      mysqld: {
        "max-connections": 77,
        max_allowed_packet: "32M",
        slow_query_log: 1,
        sql_mode: "ANSI_QUOTES",
      },
    }),
    action: "reload",
    ask: "mariadb -Nse 'select @@max_connections, @@max_allowed_packet, @@slow_query_log, @@sql_mode'",
    says: "77\t33554432\t1\tANSI_QUOTES",
    bad: [
      [
        edit("/etc/mysql/mariadb.conf.d/50-server.cnf", { mysqld: { "max-connections": "lots" } }),
        /^ValidateFailed[^]*Error while setting value 'lots'/,
      ],
      [
        edit("/etc/mysql/mariadb.conf.d/50-server.cnf", { mysqld: { "max-connections": 1 } }),
        /^ValidateFailed[^]*adjusted to 10/,
      ],
    ],
  },
  nftables: {
    unit: "nftables.service",
    before: `mkdir /etc/nftables
      printf 'table inet lab\\nflush table inet lab\\nadd chain inet lab input\\ninclude "/etc/nftables/*.nft"\\n' >/etc/nftables.conf
      mkdir /etc/systemd/system/nftables.service.d
      printf '[Service]\\nExecStop=\\n' >/etc/systemd/system/nftables.service.d/keep.conf
      systemctl daemon-reload`,
    good: rules("tcp dport 8106 drop"),
    action: "reload",
    ask: "nft list table inet lab",
    says: /tcp dport 8106 drop/,
    bad: [[rules("tcp dprot 1 drop"), /^ValidateFailed[^]*syntax error/]],
  },
  nginx: {
    unit: "nginx.service",
    good: nginx("return 200 one"),
    action: "reload",
    ask: curl(8104),
    says: "one",
    bad: [
      [nginx("retrun 200 two"), /^ValidateFailed[^]*unknown directive "retrun"/],
      [nginx("return 200 two", 22), /^ReloadFailed[^]*Address already in use/],
    ],
  },
  "php-fpm": {
    unit: PHP.unit,
    before: `echo '<?php echo ini_get("memory_limit");' >/srv/limit.php`,
    good: edit(`${PHP.folder}/php.ini`, { PHP: { memory_limit: "77M" } }),
    action: "reload",
    ask: "SCRIPT_FILENAME=/srv/limit.php REQUEST_METHOD=GET cgi-fcgi -bind -connect /run/php/php8.2-fpm.sock",
    says: /77M$/,
    bad: [
      [file(`${PHP.folder}/conf.d/99-lab.ini`, 'post_max_size = "1G\n'), /^ValidateFailed[^]*syntax error/],
      [
        file(
          `${PHP.folder}/pool.d/lab.conf`,
          `[lab]\nuser = nobody\nlisten = 127.0.0.1:${BUSY_PORT}\npm = static\npm.max_children = 1\n`,
        ),
        /^ReloadFailed[^]*Address already in use/,
      ],
    ],
  },
  postgresql: {
    unit: POSTGRESQL.unit,
    good: edit(`${POSTGRESQL.folder}/postgresql.conf`, { work_mem: "64MB" }),
    action: "reload",
    ask: "runuser -u postgres -- psql -Atc 'show work_mem'",
    says: "64MB",
    bad: [
      [
        edit(`${POSTGRESQL.folder}/postgresql.conf`, { work_mem: "64mb" }),
        /^ValidateFailed[^]*invalid value for parameter "work_mem"/,
      ],
      [
        file(`${POSTGRESQL.folder}/conf.d/tls.conf`, "ssl_cert_file = '/nowhere'\nssl = on\n"),
        /^ReloadFailed[^]*could not load server certificate/,
      ],
      [
        {
          edits: [
            {
              path: `${POSTGRESQL.folder}/pg_hba.conf`,
              format: "text",
              lines: ["host all all 10.0.0.0/8 trsut"],
            },
          ],
        },
        /^ValidateFailed[^]*invalid authentication method "trsut"/,
      ],
    ],
  },
  prometheus: {
    unit: "prometheus.service",
    good: edit("/etc/prometheus/prometheus.yml", { global: { scrape_interval: "47s" } }),
    action: "reload",
    ask: "curl -sS http://127.0.0.1:9090/api/v1/status/config",
    says: /scrape_interval: 47s/,
    bad: [
      [
        edit("/etc/prometheus/prometheus.yml", { global: { scrape_interval: "soon" } }),
        /^ValidateFailed[^]*not a valid duration/,
      ],
      [
        edit("/etc/prometheus/prometheus.yml", { global: { query_log_file: "/root/queries" } }),
        /^ReloadFailed[^]*permission denied/,
      ],
    ],
  },
  redis: {
    unit: "redis-server.service",
    good: edit("/etc/redis/redis.conf", { maxmemory: "64mb", "maxmemory-policy": "allkeys-lru" }),
    action: "reload",
    ask: "redis-cli info memory | tr -d '\\r' | grep -E '^maxmemory(_policy)?:' | xargs",
    says: "maxmemory:67108864 maxmemory_policy:allkeys-lru",
    bad: [
      [
        edit("/etc/redis/redis.conf", { maxmemory: "lots" }),
        /^ValidateFailed[^]*argument must be a memory value/,
      ],
    ],
  },
  rsyslog: {
    unit: "rsyslog.service",
    good: file(
      "/etc/rsyslog.d/lab.conf",
      'input(type="imuxsock" Socket="/run/lab.sock")\nlocal3.* /var/log/lab.log\n',
    ),
    action: "restart",
    ask: "id=lab$RANDOM; logger -u /run/lab.sock -p local3.info $id; sleep 0.3; grep -c $id /var/log/lab.log",
    says: "1",
    bad: [
      [
        file("/etc/rsyslog.d/lab.conf", 'action(type="omfile" flie="/x")\n'),
        /^ValidateFailed[^]*lab.conf, on or before line 1: omfile/,
      ],
    ],
  },
  sshd: {
    unit: "ssh.service",
    good: file("/etc/ssh/sshd_config.d/lab.conf", "VersionAddendum lab-one\n"),
    action: "reload",
    ask: "exec 3</dev/tcp/127.0.0.1/22; head -n 1 <&3",
    says: /lab-one/,
    bad: [
      [file("/etc/ssh/sshd_config.d/lab.conf", "MaxAuthTries plenty\n"), /^ValidateFailed[^]*integer value/],
    ],
  },
  sudo: {
    good: file("/etc/sudoers.d/lab", "nobody ALL=(root) NOPASSWD: /usr/bin/id\n"),
    action: "none",
    ask: "runuser -u nobody -- sudo -n /usr/bin/id -un",
    says: "root",
    bad: [
      [file("/etc/sudoers.d/lab", "nobody ALL=(root NOPASSWD: ALL\n"), /^ValidateFailed[^]*syntax error/],
      [file("/etc/sudoers.d/lab.conf", "nobody ALL=(root) ALL\n"), /^ValidateFailed[^]*its name has a dot/],
    ],
  },
};

/** The others are needed by the host, or have the port that the cases find busy. */
const STAY_UP = ["containerd", "docker", "journald", "nginx", "sshd"];

/** A program may answer from an old worker, or not at all, for a moment. */
async function expectAnswer({ ask, says }: Pick<Case, "ask" | "says">, timeout = 60_000) {
  const answer = expect.poll(async () => (await host.attempt(ask)).stdout.trim(), { timeout, interval: 200 });
  await (typeof says === "string" ? answer.toBe(says) : answer.toMatch(says));
}

const CRON_JOB = "* * * * * root echo ran >/run/cron-ran\n";

// cron looks once a minute, so its job is left to run while the other programs are tried.
test("cron: a table needs no action, and one that cron would ignore is undone", async () => {
  await host.run("systemctl start cron");
  expect((await operator.converge(module("cron", file("/etc/cron.d/lab", CRON_JOB)))).disruptions).toEqual(
    [],
  );
  for (const [spec, words] of [
    [file("/etc/cron.d/other", "61 * * * * root true\n"), /bad minute/],
    [file("/etc/cron.d/other", "* * * * * /bin/echo hello\n"), /names no user/],
    [file("/etc/cron.d/other.cron", CRON_JOB), /its name may have only/],
  ] as const) {
    expect(exited(1, await operator.apply(module("bad-cron", spec))).why("bad-cron")).toMatch(words);
    expect(await host.exists(spec.files[0].path)).toBe(false);
  }
  const withSecretIn = async (isInTable: boolean) => {
    const files = [
      { path: "/etc/cron.d/other.cron", content: CRON_JOB, mode: "0600", sensitive: isInTable },
      { path: "/etc/other.env", content: "TOKEN=hunter22\n", sensitive: true },
    ];
    return exited(1, await operator.apply(module("bad-cron", { files }))).why("bad-cron");
  };
  expect(await withSecretIn(false)).toMatch(/given \/etc\/cron.d\/other.cron, exited 1:.*its name may have/s);
  expect(await withSecretIn(true)).toContain("may hold a secret; it checked /etc/cron.d/other.cron)");
  succeeded(await operator.run("release", "bad-cron"));
});

test.for(Object.entries(CASES))(
  "%s: a change takes effect by the mildest action, a bad one is undone, and it can still restart",
  async ([name, { unit, before = "", good, action, bad, ...asking }], { onTestFinished }) => {
    onTestFinished(async () => {
      await operator.run("release", name, "--keep");
      if (unit && !STAY_UP.includes(name)) await host.run(["systemctl", "stop", unit]);
    });
    await host.run(`set -e\n${before}\n${unit ? `systemctl start ${unit}` : ""}`);
    // These two count as started before they listen.
    if (name === "fail2ban") await expectAnswer({ ask: "fail2ban-client status", says: /sshd/ });
    if (name === "prometheus")
      await expectAnswer({ ask: "curl -sS localhost:9090/-/ready", says: /is Ready/ });
    const instance = async () => (unit ? unitProperty(host, unit) : "");
    const first = await instance();

    const report = await operator.converge(module(name, { onFound: "take", ...good }));
    expect(report.disruptions).toEqual(action === "none" ? [] : [`${action} service:${unit}`]);
    expect(report.json.warnings).toEqual([]);
    await expectAnswer(asking);
    expect((await instance()) !== first).toBe(action === "restart");

    for (const [spec, words] of bad) {
      // The good entries stay, unless the bad ones are for the same file.
      const paths = Object.values(spec)
        .flat()
        .map(({ path }) => path);
      const whole = Object.fromEntries(
        ["files", "edits"].map((list) => [
          list,
          [...(good[list] ?? []).filter(({ path }) => !paths.includes(path)), ...(spec[list] ?? [])],
        ]),
      );
      const why = exited(1, await operator.apply(module(name, { onFound: "take", ...whole }))).why(name);
      expect(why).toMatch(words);
      expect(why).not.toMatch(/went wrong too|before this change|without this change/);
      await expectAnswer(asking);
      if (unit)
        await expect.poll(() => unitProperty(host, unit, "ActiveState"), { timeout: 30_000 }).toBe("active");
    }

    if (unit) await host.run(`systemctl reset-failed ${unit}; systemctl restart ${unit}`);
    await expectAnswer(asking);
  },
);

test("cron: its job has run, and it can still restart", async () => {
  await expectAnswer({ ask: "cat /run/cron-ran", says: "ran" }, 180_000);
  await host.run("systemctl restart cron; systemctl is-active cron");
});

test("every program of the catalogue has a case, but for those that Debian 12 does not have", async () => {
  const names = (await operator.run("programs")).json.programs.map(({ name }) => name);
  expect(names.filter((name) => !(name in CASES))).toEqual(["crio", "cron", "sshd-socket"]);
});
