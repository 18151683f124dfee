// The modules that histories are made of. A variant gives one its version, its flaw and its optional entries.
import { fromStored } from "../../src/config/documents/index.ts";
import { CONTAINER_FLAWS, CONTAINER_SPECS } from "./containers.ts";
import { SHARED } from "./site.ts";
import { SYSTEM_FLAWS, SYSTEM_SPECS } from "./system.ts";

/** What each module can suffer from: a refused candidate, a refused service, a failed probe, a death at start. */
export const FLAWS = {
  web: ["malformed", "invalid", "unhealthy", "fatal"],
  legacy: ["invalid", "unhealthy", "fatal"],
  cache: ["malformed", "invalid", "unhealthy", "fatal"],
  tls: ["invalid", "unhealthy"],
  db: ["malformed", "invalid", "unhealthy", "fatal"],
  app: ["invalid", "unhealthy", "fatal"],
  kernel: ["unhealthy"],
  ...CONTAINER_FLAWS,
  ...SYSTEM_FLAWS,
};

export const GENERATED = { tls: ["ca", "ssl", "ssl-internal"], db: ["db"] };

const LINT = ["lint", "{}"];
const when = (condition, ...entries) => (condition ? entries : []);
const checked = (name) => ({
  name,
  validate: ["check", name],
  health: { command: ["probe", name], timeout: "1s" },
});
const supervised = (name, verbs) => ({
  ...checked(name),
  commands: Object.fromEntries(verbs.map((verb) => [verb, ["sv", verb, name]])),
});
const ALL_VERBS = ["restart", "reload", "start", "stop", "status"];
const SITES = { path: "/etc/web/conf.d", onChange: "reload" };

/** The oracle finds a secret that has been handed out by its label. */
const labelled = (name, key) => `secret ${name}={{ secrets["${name}"]["${key}"] }}\n`;
const templated = (path, content) => ({ path, content, template: true });

const SPECS = {
  web: ({ version, flaw, has: [site, cleanUp, running] }) => ({
    files: [
      { path: "/etc/web/web.conf", content: `web ${site ? 1 : version} ${flaw}\n`, validate: LINT },
      ...when(site, { path: "/etc/web/conf.d/site.conf", content: `site ${version}\n` }),
      ...when(cleanUp, { path: "/etc/web/old.conf", state: "absent" }),
    ],
    directories: when(cleanUp, { path: "/var/lib/web", mode: "0755" }, cacheFolder(version)),
    links: [{ path: "/etc/web/current", target: `/srv/v${version}` }],
    services: [
      {
        ...supervised("web", ALL_VERBS),
        ...(running && { state: "running" }),
        reads: [{ path: "/etc/web/web.conf" }, SITES, { path: "/etc/web/current", onChange: "reload" }],
      },
    ],
  }),
  legacy: ({ version, flaw, has: [hosts, mirror] }) => ({
    edits: [
      {
        path: SHARED,
        set: { legacy: { port: `${version} ${flaw}` } },
        ...(mirror && { add: { mirrors: [`mirror-${version}`] } }),
      },
      ...when(hosts, { path: "/etc/hosts", set: { "legacy.mesh": `10.9.0.${version}` } }),
    ],
    services: [{ ...supervised("legacy", ["restart"]), reads: [{ path: SHARED, keys: ["legacy.port"] }] }],
  }),
  cache: ({ version, flaw, has: [hosts, site, quiet] }) => ({
    files: when(site, { path: "/etc/web/conf.d/cache.conf", content: `cache ${version}\n`, mode: "0640" }),
    edits: [
      {
        path: SHARED,
        set: { cache: { size: `${version} ${flaw}` } },
        ...(quiet && { remove: [["cache", "debug"]] }),
        validate: LINT,
      },
      ...when(hosts, { path: "/etc/hosts", set: { "cache.mesh": `10.9.1.${version}` } }),
    ],
    services: [
      { ...supervised("cache", ALL_VERBS), reads: [{ path: SHARED, keys: ["cache.size"] }] },
      ...when(site, { ...supervised("web", ALL_VERBS), reads: [SITES] }),
    ],
  }),
  tls: ({ version, flaw }, { underRoot }) => ({
    certificates: [
      { name: "ca", isCA: true },
      { name: "ssl", issuer: "ca", dnsNames: [`v${version}.mesh`] },
      { name: "ssl-internal", issuer: "ca", dnsNames: ["internal.mesh"] },
    ],
    files: [
      templated("/etc/proxy/tls/ca.crt", '{{ secrets.ssl["ca.crt"] }}'),
      ...["ssl", "ssl-internal"].map((name) =>
        templated(
          `/etc/proxy/tls/${name}.key`,
          `${labelled(name, "tls.key")}{{ secrets["${name}"]["tls.crt"] }}${flaw}`,
        ),
      ),
    ],
    services: when(!underRoot, {
      ...checked("proxy.service"),
      reads: [{ path: "/etc/proxy/tls", onChange: "reload" }],
    }),
  }),
  db: ({ version, flaw, has: [running, rare, rarer] }) => ({
    secrets: [{ name: "db", generate: { password: { length: 16 } } }],
    files: [
      {
        ...templated("/etc/db/db.conf", `db ${version} ${flaw}\n${labelled("db", "password")}`),
        mode: "0600",
        validate: LINT,
      },
    ],
    services: [
      {
        ...checked("db.service"),
        ...(running && { state: rare && rarer ? "stopped" : "running" }),
        reads: [{ path: "/etc/db/db.conf" }],
      },
    ],
  }),
  app: ({ version, flaw, has: [newUnit] }, { modules }) => ({
    needs: modules.filter((name) => name === "web"),
    files: [
      templated(
        "/etc/app/app.env",
        `app ${flaw} {{ secrets.given.token }}\n${modules.includes("db") ? labelled("db", "password") : ""}`,
      ),
    ],
    services: [
      {
        ...checked("app.service"),
        unit: `[Service]\nExecStart=/usr/bin/app ${newUnit ? version : 1}\n[Install]\nWantedBy=multi-user.target\n`,
        enabled: true,
        state: "running",
        reads: [{ path: "/etc/app/app.env" }],
      },
    ],
  }),
  kernel: ({ version, flaw }) => ({
    files: [{ path: "/etc/kernel/arguments", content: `kernel ${version} ${flaw}\n` }],
    services: [
      { ...checked("tuner.service"), reads: [{ path: "/etc/kernel/arguments", onChange: "reboot" }] },
    ],
  }),
};

function cacheFolder(version) {
  return { path: "/var/cache/web/pages", mode: version === 1 ? "0750" : "0770", owner: 33 };
}

export const MODULES = Object.keys(SPECS);

function specOf(variant, machine) {
  const policy = machine.insistent.includes(variant.name) ? { onFound: "take", onDrift: "revert" } : {};
  return { ...policy, ...{ ...SPECS, ...SYSTEM_SPECS, ...CONTAINER_SPECS }[variant.name](variant, machine) };
}

/** `app` brings a Secret, whose unused key changes with each version. */
export function documentsOf(variants, machine) {
  const documents = variants.flatMap((variant) => {
    const { name, version, has } = variant;
    const stringData = { token: `token-${has[1] ? version : 1}`, unused: `unused-${version}` };
    return [
      { apiVersion: "lightfoot.dev/v1", kind: "Module", metadata: { name }, spec: specOf(variant, machine) },
      ...when(name === "app", { apiVersion: "v1", kind: "Secret", metadata: { name: "given" }, stringData }),
    ];
  });
  return documents.map((document) => fromStored(JSON.stringify(document)));
}
