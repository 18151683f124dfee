// Debian's daemons that are in no catalogue, each with edits whose effect the daemon itself shows.
import type { Host } from "./host.ts";
import { waitUntil } from "./processes.ts";

export interface Change {
  /** A module's spec, which names no service. */
  spec: object;
  path: string;
  /** Bash text that succeeds only once the daemon has loaded the change. */
  isLoaded: string;
}

export interface Daemon {
  unit: string;
  /** A new file in its drop-in folder, or else an edit of another of its files. */
  dropIn?: Change;
  main: Change;
}

const listens = (port: number) => `ss -Hltn | grep -q ':${port} '`;

export const added = (path: string, text: string, port: number): Change => ({
  spec: { files: [{ path, content: `${text}\n` }] },
  path,
  isLoaded: listens(port),
});
export const appended = (path: string, block: string, port: number): Change => ({
  spec: { edits: [{ path, format: "text", block }] },
  path,
  isLoaded: listens(port),
});

/** A drop-in and a block at the end of the main file, which make it listen on one port and then on the next. */
function listening(unit: string, main: string, dropIn: string, port: number, text: (port: number) => string) {
  return { unit, dropIn: added(dropIn, text(port), port), main: appended(main, text(port + 1), port + 1) };
}

export const DAEMONS: Record<string, Daemon> = {
  mosquitto: listening(
    "mosquitto",
    "/etc/mosquitto/mosquitto.conf",
    "/etc/mosquitto/conf.d/lab.conf",
    21000,
    (port) => `listener ${port} 127.0.0.1`,
  ),
  nsd: listening(
    "nsd",
    "/etc/nsd/nsd.conf",
    "/etc/nsd/nsd.conf.d/lab.conf",
    21010,
    (port) => `server:\n  ip-address: 127.0.0.1@${port}`,
  ),
  lighttpd: listening(
    "lighttpd",
    "/etc/lighttpd/lighttpd.conf",
    "/etc/lighttpd/conf-enabled/99-lab.conf",
    21020,
    (port) => `$SERVER["socket"] == "127.0.0.1:${port}" { }`,
  ),
  "dovecot-core": listening(
    "dovecot",
    "/etc/dovecot/dovecot.conf",
    "/etc/dovecot/conf.d/99-lab.conf",
    21030,
    (port) => `service stats {\n  inet_listener http {\n    address = 127.0.0.1\n    port = ${port}\n  }\n}`,
  ),
  supervisor: listening(
    "supervisor",
    "/etc/supervisor/supervisord.conf",
    "/etc/supervisor/conf.d/lab.conf",
    21040,
    (port) => `[program:p${port}]\ncommand=/bin/busybox httpd -f -p 127.0.0.1:${port} -h /var/www`,
  ),
  monit: listening(
    "monit",
    "/etc/monit/monitrc",
    "/etc/monit/conf.d/lab",
    21050,
    (port) => `set httpd port ${port} use address 127.0.0.1 allow 127.0.0.1`,
  ),
  xinetd: listening(
    "xinetd",
    "/etc/xinetd.conf",
    "/etc/xinetd.d/lab",
    21060,
    (port) =>
      `service p${port}\n{\ntype = UNLISTED\nport = ${port}\nbind = 127.0.0.1\nsocket_type = stream\nwait = no\nuser = nobody\nserver = /bin/cat\n}`,
  ),
  "nagios-nrpe-server": listening(
    "nagios-nrpe-server",
    "/etc/nagios/nrpe.cfg",
    "/etc/nagios/nrpe.d/lab.cfg",
    21070,
    (port) => `server_port=${port}`,
  ),
  memcached: { unit: "memcached", main: appended("/etc/memcached.conf", "-l 127.0.0.1:21081", 21081) },
  postfix: {
    unit: "postfix@-",
    dropIn: appended("/etc/postfix/master.cf", "127.0.0.1:21090 inet n - n - - smtpd", 21090),
    main: appended(
      "/etc/postfix/main.cf",
      "default_process_limit = 7\nmaster_service_disable = smtp/inet",
      0,
    ),
  },
};
DAEMONS.postfix!.main.isLoaded = `${listens(21090)} && ! ${listens(25)}`;

/** tinyproxy stays stopped, and rpm is there for a package of the tests' own. */
export const PACKAGES = [...Object.keys(DAEMONS), "tinyproxy", "logrotate", "rpm"];

export async function startDaemons(host: Host): Promise<void> {
  await host.run(`
    sed -i 's/^server.port.*/server.port = 8080/; /use-ipv6/d' /etc/lighttpd/lighttpd.conf
    systemctl start postfix ${Object.values(DAEMONS)
      .map(({ unit }) => unit)
      .join(" ")}`);
}

export async function hasLoaded(host: Host, { isLoaded }: Change): Promise<boolean> {
  return (await host.attempt(isLoaded)).code === 0;
}

export function untilLoaded(host: Host, change: Change): Promise<unknown> {
  return waitUntil(`${change.path} is loaded`, () => hasLoaded(host, change));
}
