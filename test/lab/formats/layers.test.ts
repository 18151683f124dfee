// Lightfoot says Shadowed exactly when the real reader takes its value from somewhere else.
import { afterAll, beforeAll, expect, test } from "vitest";
import { asText, module } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { READER_PACKAGES } from "./packages.ts";

let lab: Lab;
let host: Host;
let [PG, PHP] = ["", ""];
beforeAll(async () => {
  lab = await startLab();
  host = await lab.host({ packages: READER_PACKAGES });
  [PG, PHP] = (await host.run("ls -d /etc/postgresql/*/main /etc/php/*/cli")).split("\n").toReversed();
});
afterAll(() => lab.stop());

async function apply(...documents) {
  const { stdout, stderr } = await host.attempt(
    ["lightfoot", "apply", "-f", "-", "--json"],
    asText(documents),
  );
  expect(stdout, stderr).toContain('"modules"');
  return Object.fromEntries(JSON.parse(stdout).modules.map((status) => [status.name, status]));
}

const postgres = (key) => `/usr/lib/postgresql/*/bin/postgres -C ${key} -D ${PG}`;
const mysql = (key) => `my_print_defaults --mysqld | grep -i '${key}' | tail -1`;
const php = (key) => `php -r 'echo ini_get("${key}");'`;
const unit = (key) => `systemctl daemon-reload; systemctl show -P ${key} layered.service`;
const UNIT = "/etc/systemd/system/layered.service";

/**
 * Each edit gives 71. `setup` readies the packages' own files, `rival` is the text that gives 72 and the file that it is
 * added to, and `ask` prints what the reader takes.
 */
const layouts = () => ({
  "postgresql-auto": {
    edit: { path: `${PG}/postgresql.conf`, set: { max_connections: 71 } },
    rival: [`${PG.replace("/etc", "/var/lib")}/postgresql.auto.conf`, "max_connections = '72'"],
    ask: postgres("max_connections"),
  },
  "postgresql-include-dir": {
    edit: { path: `${PG}/postgresql.conf`, set: { max_wal_size: 71 } },
    rival: [`${PG}/conf.d/tuning.conf`, "MAX_WAL_SIZE 72"],
    ask: postgres("max_wal_size"),
  },
  "postgresql-include": {
    setup: `echo "include '../more.conf'" >${PG}/conf.d/zz.conf; touch ${PG}/more.conf`,
    edit: { path: `${PG}/conf.d/ours.conf`, set: { work_mem: 71 } },
    rival: [`${PG}/more.conf`, "work_mem = 72"],
    ask: postgres("work_mem"),
  },
  "postgresql-later-line": {
    edit: { path: `${PG}/conf.d/lines.conf`, format: "text", lines: ["commit_delay = 71"] },
    rival: [`${PG}/conf.d/lines.conf`, "commit_delay = 72"],
    ask: postgres("commit_delay"),
  },
  redis: {
    setup: "echo 'include /etc/redis/conf.d/*.conf' >>/etc/redis/redis.conf; mkdir /etc/redis/conf.d",
    edit: { path: "/etc/redis/redis.conf", set: { timeout: 71 } },
    rival: ["/etc/redis/conf.d/local.conf", "timeout 72"],
    ask: `redis-server /etc/redis/redis.conf --daemonize yes --supervised no >/dev/null
      until redis-cli ping >/dev/null 2>&1; do sleep 0.05; done
      redis-cli config get timeout; pid=$(redis-cli info | sed -n 's/^process_id:\\([0-9]*\\).*/\\1/p')
      redis-cli shutdown nosave; while [ -e /proc/$pid ]; do sleep 0.05; done`,
  },
  "mysql-includedir": {
    setup: "sed -i '1i [mysqld]\\nmax_connections = 1' /etc/mysql/mariadb.cnf",
    edit: { path: "/etc/mysql/my.cnf", set: { mysqld: { max_connections: 71 } } },
    rival: ["/etc/mysql/mariadb.conf.d/60-local.cnf", "[server]\nmax-connections = 72"],
    ask: mysql("max.connections"),
  },
  "mysql-include": {
    setup: "echo '!include /etc/mysql/more.cnf' >/etc/mysql/conf.d/zz.cnf; touch /etc/mysql/more.cnf",
    edit: { path: "/etc/mysql/conf.d/ours.cnf", set: { mysqld: { back_log: 71 } } },
    rival: ["/etc/mysql/more.cnf", "[mariadb]\nloose-back-log = 72"],
    ask: mysql("back.log"),
  },
  "php-section": {
    edit: { path: `${PHP}/php.ini`, set: { PHP: { max_file_uploads: 71 } } },
    rival: [`${PHP}/php.ini`, "[Later]\nmax_file_uploads = 72"],
    ask: php("max_file_uploads"),
  },
  "php-conf-d": {
    edit: { path: PHP.replace(/cli$/, "mods-available/opcache.ini"), set: { precision: 71 } },
    rival: [`${PHP}/conf.d/99-local.ini`, "precision = 72"],
    ask: php("precision"),
  },
  fail2ban: {
    edit: { path: "/etc/fail2ban/jail.local", set: { sshd: { maxretry: 71 } } },
    rival: ["/etc/fail2ban/jail.d/zz.local", "[sshd]\nMaxRetry: 72"],
    setup: "touch /var/log/auth.log",
    ask: "fail2ban-client -d | grep maxretry",
  },
  git: {
    setup: "printf '[gc]\\n\\tauto = 1\\n[include]\\n\\tpath = gitconfig.local\\n' >/etc/gitconfig",
    edit: { path: "/etc/gitconfig", set: { gc: { auto: 71 } } },
    rival: ["/etc/gitconfig.local", "[GC]\nAuto = 72"],
    ask: "git config gc.auto",
  },
  samba: {
    setup: "printf '[global]\\n deadtime = 1\\n include = /etc/samba/local.conf\\n' >/etc/samba/smb.conf",
    edit: { path: "/etc/samba/smb.conf", set: { global: { deadtime: 71 } } },
    rival: ["/etc/samba/local.conf", "Dead Time = 72"],
    ask: "testparm -s --parameter-name=deadtime 2>/dev/null",
  },
  openssl: {
    setup: `mkdir /srv/tls; cd /srv/tls; touch more.cnf
      printf '[req]\\nprompt = no\\ndistinguished_name = dn\\n[dn]\\nCN = 1\\n.include /srv/tls/more.cnf\\n' >openssl.cnf`,
    edit: { path: "/srv/tls/openssl.cnf", set: { dn: { CN: 71 } } },
    rival: ["/srv/tls/more.cnf", "CN = 72"],
    ask: "openssl req -config /srv/tls/openssl.cnf -newkey ed25519 -nodes -keyout /dev/null 2>/dev/null | openssl req -noout -subject",
  },
  krb5: {
    setup:
      "mkdir -p /etc/krb5.conf.d; printf 'includedir /etc/krb5.conf.d/\\n[libdefaults]\\n' >/etc/krb5.conf",
    edit: { path: "/etc/krb5.conf", set: { libdefaults: { default_realm: 71 } } },
    rival: ["/etc/krb5.conf.d/site", "[libdefaults]\ndefault_realm = 72"],
    ask: `python3 -c 'from ctypes import *
k, context, realm = CDLL("libkrb5.so.3"), c_void_p(), c_char_p()
k.krb5_init_context(byref(context)); k.krb5_get_default_realm(context, byref(realm)); print(realm.value)'`,
  },
  "systemd-drop-in": {
    setup: `printf '[Service]\\nExecStart=/bin/true\\n' >${UNIT}`,
    edit: { path: `${UNIT}.d/10-ours.conf`, set: { Service: { LimitNOFILE: 71 } } },
    rival: ["/run/systemd/system/layered.service.d/20-theirs.conf", "[Service]\nLimitNOFILE=72"],
    ask: unit("LimitNOFILE"),
  },
  "systemd-reset": {
    edit: { path: UNIT, add: { Service: { Environment: ["A=71"] } } },
    rival: [`${UNIT}.d/30-theirs.conf`, "[Service]\nEnvironment=\nEnvironment=B=72"],
    ask: unit("Environment"),
  },
  sysctl: {
    edit: { path: "/etc/sysctl.d/50-ours.conf", set: { "net.ipv4.ip_default_ttl": 71 } },
    rival: ["/usr/lib/sysctl.d/60-vendor.conf", "net/ipv4/ip_default_ttl = 72"],
    ask: "/lib/systemd/systemd-sysctl --prefix=net.ipv4.ip_default_ttl; cat /proc/sys/net/ipv4/ip_default_ttl",
  },
  // The lab has no GRUB, so this reads the files with the loop that Debian's grub-mkconfig has.
  grub: {
    setup: `mkdir -p /etc/default/grub.d; echo 'GRUB_TIMEOUT="$GRUB_TIMEOUT"' >/etc/default/grub.d/90-extends.cfg`,
    edit: { path: "/etc/default/grub", set: { GRUB_TIMEOUT: 71 } },
    rival: ["/etc/default/grub.d/50-cloud.cfg", "GRUB_TIMEOUT=72"],
    ask: 'for file in /etc/default/grub /etc/default/grub.d/*.cfg; do . "$file"; done; echo $GRUB_TIMEOUT',
  },
  "sshd-line": {
    edit: { path: "/etc/ssh/sshd_config", lines: ["MaxSessions 71"] },
    rival: ["/etc/ssh/sshd_config.d/10-cloud.conf", "maxsessions 72"],
    ask: "sshd -T | grep maxsessions",
  },
});

test("a value is Ready while its reader takes it, and Shadowed by the line that the reader takes instead", async () => {
  const all = Object.entries(layouts());
  const documents = all.map(([name, { edit }]) => module(name, { onFound: "take", edits: [edit] }));
  const seen = async (statuses) => {
    const rows = [];
    for (const [name, { ask }] of all) {
      const { reason, message } = statuses[name];
      rows.push([
        name,
        /7[12]/.exec(await host.run(ask))?.[0],
        reason,
        /shadowed by ([^,]+)/.exec(message)?.[1],
      ]);
    }
    return rows;
  };
  await host.run(all.map(([, { setup = ":" }]) => setup).join("\n"));
  expect(await seen(await apply(...documents))).toEqual(
    all.map(([name]) => [name, "71", "AsDeclared", undefined]),
  );

  const expected = [];
  for (const [name, { rival }] of all) {
    const [path, text] = rival;
    const length = await host.run([
      "sh",
      "-c",
      'mkdir -p "${0%/*}"; echo "$1" >>"$0"; wc -l <"$0"',
      path,
      text,
    ]);
    expected.push([name, "72", "Shadowed", `${path}:${Number(length) - Number(name === "systemd-reset")}`]);
  }
  expect(await seen(await apply(...documents))).toEqual(expected);
  await host.lightfoot("release", ...all.map(([name]) => name));
});

test("a reject that an earlier rule outruns is Shadowed, and once it is placed it shuts the user out", async () => {
  const path = `${PG}/pg_hba.conf`;
  const found = await host.read(path);
  await host.run(`pg_ctlcluster ${PG.split("/")[3]} main start
    runuser -u postgres -- psql -c "create user bob password 'word'"`);
  const login = async () => {
    await host.run("runuser -u postgres -- psql -c 'select pg_reload_conf()'");
    return (await host.attempt("PGPASSWORD=word psql -h 127.0.0.1 -U bob postgres -c ''")).stderr;
  };
  const rule = { path, lines: ["host all bob 0.0.0.0/0 reject"] };

  const { hba } = await apply(module("hba", { edits: [rule] }));
  expect(hba).toMatchObject({ state: "Blocked", reason: "Shadowed" });
  expect(found.split("\n")[/:(\d+),/.exec(hba.message)[1] - 1]).toMatch(/^host\s+all\s+all\s+127\.0\.0\.1/);
  await host.write(path, `${found}${rule.lines[0]}\n`);
  expect(await login()).toBe("");
  await host.write(path, found);

  expect((await apply(module("hba", { edits: [{ ...rule, before: "^host" }] }))).hba.state).toBe("Ready");
  await expect.poll(login, { timeout: 60_000 }).toContain("rejects connection");
  await host.lightfoot("release", "hba");
  expect(await host.read(path)).toBe(found);
});
