// The machine before Lightfoot meets it: its services, and the files that others put there.
import { CONTAINER_SPOTS } from "./containers.ts";
import { UNIT_FOLDERS, WANTS } from "./host/systemd.ts";
import { World } from "./host/world.ts";
import { REPOSITORY, SYSTEM_SERVICES, SYSTEM_SPOTS } from "./system.ts";

export const SHARED = "/etc/shared.json";
const [OWN_UNITS, VENDOR_UNITS] = UNIT_FOLDERS;

const web = {
  inputs: [
    { path: "/etc/web/web.conf" },
    { path: "/etc/web/conf.d", reloads: true },
    { path: "/etc/web/current", reloads: true },
  ],
};

/** By module: the services that are on the machine whenever a history has that module. */
const SERVICES = {
  ...SYSTEM_SERVICES,
  web: { web },
  legacy: { legacy: { inputs: [{ path: SHARED, key: ["legacy", "port"] }], hasNoStatus: true } },
  cache: { web, cache: { inputs: [{ path: SHARED, key: ["cache", "size"] }] } },
  tls: {
    "proxy.service": {
      inputs: [{ path: "/etc/proxy/tls", reloads: true }],
      settings: "ExecReload=/bin/true",
    },
  },
  db: {
    "db.service": { inputs: [{ path: "/etc/db/db.conf" }], settings: "Type=notify" },
    "api.service": { inputs: [], requires: "db.service" },
    "report.service": { inputs: [], requires: "api.service", byHand: true },
  },
  app: {
    "app.service": {
      inputs: [{ path: "/etc/app/app.env" }, { path: `${OWN_UNITS}/app.service`, isUnitFile: true }],
      isOurs: true,
    },
  },
  kernel: {
    "tuner.service": { inputs: [{ path: "/etc/kernel/arguments" }] },
    "console.service": { inputs: [], byHand: true },
  },
};

/**
 * By module: where others write. A spot without `isTheirs` is one that the module may claim.
 * `key` is in a JSON file, and `line` makes one line of a file that has others.
 */
export const SPOTS = {
  ...SYSTEM_SPOTS,
  web: [
    { path: "/etc/web/web.conf" },
    { path: "/etc/web/conf.d/site.conf" },
    { path: "/etc/web/old.conf" },
    { path: "/etc/web/current", isLink: true },
    { path: "/var/lib/web/data", isTheirs: true, isLate: true },
  ],
  legacy: [
    { path: SHARED, key: ["legacy", "port"] },
    { path: SHARED, key: ["legacy", "note"], isTheirs: true },
    { path: "/etc/hosts", line: (mark) => `10.0.0.9 ${mark}\n`, isTheirs: true },
  ],
  cache: [
    { path: SHARED, key: ["cache", "size"] },
    { path: SHARED, key: ["cache", "debug"] },
    { path: "/etc/web/conf.d/cache.conf" },
    { path: "/etc/hosts", line: (mark) => `10.0.0.8 ${mark}\n`, isTheirs: true },
  ],
  tls: [{ path: "/etc/proxy/tls/ssl.key" }, { path: "/etc/proxy/tls/ca.crt" }],
  db: [{ path: "/etc/db/db.conf" }],
  app: [{ path: "/etc/app/app.env" }],
  kernel: [{ path: "/etc/kernel/arguments" }],
  ...CONTAINER_SPOTS,
};

export const MOUNT_POINTS = ["/etc/hosts", SHARED, "/etc/db/db.conf", "/etc/web/web.conf"];

export const file = (bytes) => ({ type: "file", bytes });

/** A machine that has not booted yet. */
export function worldFor({ modules, underRoot, handStarted }) {
  const all = modules.flatMap((module) => Object.entries(SERVICES[module] ?? {}));
  const isThere = ([name, { byHand }]) =>
    !(underRoot && name.endsWith(".service")) && (handStarted || !byHand);
  const services = Object.fromEntries(all.filter(isThere));
  const world = new World({ services, underRoot, repository: REPOSITORY });
  const put = (path, node) => world.disk.put(path, node, world.now);
  put("/etc/hosts", file("127.0.0.1 localhost\n"));
  put("/var/lib", { type: "directory", mode: 0o755 });
  if ("web" in services)
    for (const release of [1, 2, 3]) put(`/srv/v${release}/page`, file(`page ${release}\n`));
  for (const [name, { requires, settings = "", byHand, isOurs }] of Object.entries(services)) {
    if (!name.endsWith(".service") || isOurs) continue;
    const head = requires ? `[Unit]\nRequires=${requires}\nAfter=${requires}\n` : "";
    put(`${VENDOR_UNITS}/${name}`, file(`${head}[Service]\nExecStart=/usr/bin/serve\n${settings}\n`));
    if (!byHand) put(`${WANTS}/${name}`, { type: "link", bytes: `${VENDOR_UNITS}/${name}` });
  }
  return world;
}
