// A host with every program of the catalogue that Debian packages, and one that is not in the catalogue.
import type { Host, Lab } from "./lab.ts";

export const PROGRAM_PACKAGES =
  `postgresql mariadb-server redis-server haproxy apache2 caddy php-fpm libfcgi-bin fail2ban rsyslog
  dnsmasq nftables cron sudo logrotate prometheus mosquitto`.split(/\s+/);

/** Debian 12's versions. */
export const POSTGRESQL = { unit: "postgresql@15-main.service", folder: "/etc/postgresql/15/main" };
export const PHP = { unit: "php8.2-fpm.service", folder: "/etc/php/8.2/fpm" };

export function hostWithPrograms(lab: Lab): Promise<Host> {
  return lab.host({ packages: PROGRAM_PACKAGES, suite: "bookworm" });
}

export const psql = (host: Host, query: string) =>
  host.run(["runuser", "-u", "postgres", "--", "psql", "-Atc", query]);
export const mariadb = (host: Host, query: string) => host.run(["mariadb", "-Nse", query]);
export const redisSetting = (host: Host, key: string) => host.run(`redis-cli config get ${key} | tail -n 1`);

export const HAPROXY_CFG = "/etc/haproxy/haproxy.cfg";
export const frontend = (text: string, port = 8101) =>
  `frontend lab\n  bind 127.0.0.1:${port}\n  http-request return status 200 content-type text/plain string ${text}\n`;

/** The programs of a host on which an older release has applied modules. Their files lose their comments, to be stored. */
export const UPGRADED = {
  units: [POSTGRESQL.unit, "redis-server.service", "mariadb.service", "haproxy.service", "rsyslog.service"],
  alreadyUp: ["nginx.service", "docker.service", "ssh.service"],
  shortened: [
    `${POSTGRESQL.folder}/postgresql.conf`,
    "/etc/redis/redis.conf",
    "/etc/mysql/mariadb.conf.d/50-server.cnf",
    HAPROXY_CFG,
    "/etc/ssh/sshd_config",
  ],
};

export async function startUpgraded(host: Host): Promise<void> {
  await host.run(["sed", "-i", "-E", String.raw`/^\s*(#|$)/d`, ...UPGRADED.shortened]);
  await host.run(["systemctl", "start", ...UPGRADED.units]);
}
