// Edits that the released version made with a guessed dialect, or with `format: ini` on files of other grammars.
const PG = "/etc/postgresql/15/main/postgresql.conf";

/** Each file as it was found, and its edit. */
export const EDITS = [
  [
    "max_connections = 100\t# why\n#port = 1\n",
    { path: PG, format: "ini", set: { max_connections: 200, listen_addresses: "'*'" } },
  ],
  ["timeout 0\n", { path: "/etc/redis/redis.conf", format: "ini", set: { timeout: 5 } }],
  ["UMASK 022\n", { path: "/etc/login.defs", format: "text", lines: ["PASS_MAX_DAYS 90"] }],
  [
    "[sshd]\nBanTime = 1 ; why\n",
    { path: "/etc/fail2ban/jail.local", format: "ini", set: { sshd: { bantime: 2 } } },
  ],
  ["[client]\ncolour = red # why\n", { path: "/etc/app.ini", set: { client: { colour: "#fff" } } }],
  ["a = 1\n", { path: "/etc/php/8.2/cli/conf.d/app.ini", set: { b: "a;b" }, remove: ["a"] }],
  ["[ req ]\nbits = 2048 # why\n", { path: "/etc/ssl/openssl.cnf", set: { req: { bits: 4096 } } }],
  ["[global]\n[homes]\n", { path: "/etc/samba/smb.conf", set: { Homes: { path: "/srv" } } }],
  ["a=1\n", { path: "/srv/app.properties", format: "ini", set: { a: "C:\\tmp" } }],
  ['X="old" # why\n', { path: "/etc/environment", set: { X: "p#q" } }],
  ["<a>\n</a>\n", { path: "/srv/app.xml", format: "text", block: "<b/>\n" }],
];

/** A file that the service reads and nobody edits. The released version knew no format for it. */
export const UNEDITED = "/etc/valkey/valkey.conf";

export function documentWith(edits, onFound = "take") {
  const reads = [...EDITS.map(([, { path }]) => path), UNEDITED].map((path) => ({ path }));
  const services = [{ name: "app", commands: { restart: ["true"] }, reads }];
  return {
    apiVersion: "lightfoot.dev/v1",
    kind: "Module",
    metadata: { name: "app" },
    spec: { onFound, edits, services },
  };
}
