// A dpkg that unpacks, configures and removes the packages of `site.repository`, one effect at a time.
// A package is `{ name, version, fields, files, beforeInstall, afterInstall, beforeRemoval }`, as in the lab.
import { sawReplaced } from "../oracle/system-witness.ts";
import { ACCOUNT_TOOLS } from "./accounts.ts";
import { readUnitFiles, restartUnit, stopUnit, UNIT_FOLDERS, WANTS } from "./systemd.ts";
import { exit, lines, operandsOf, put, write } from "./tool.ts";

export const STATUS = "/var/lib/dpkg/status";
/** It is there while dpkg works, and so also after a dpkg that was cut short. */
export const JOURNAL = "/var/lib/dpkg/updates/0000";
/** Holds the time until which another program has the lock. */
export const LOCK = "/run/dpkg-lock";
const SCRIPTS = "/var/lib/dpkg/info";

class Killed extends Error {}

const parsed = new WeakMap();

/** By name: `status`, `version`, and the version whose configuration files were last installed, as `configured`. */
export function databaseOf({ disk }) {
  const inode = disk.at(STATUS);
  if (!parsed.has(inode)) parsed.set(inode, JSON.parse(inode.bytes));
  return parsed.get(inode);
}

export const isThere = (entry) => entry !== undefined && entry.status !== "config-files";

/** A version that others built themselves, such as `2+theirs`, has the contents of the one that it begins with. */
export function packageOf({ site }, name, version) {
  return site.repository.find((each) => each.name === name && each.version === version?.split("+")[0]);
}

export function dependenciesOf({ fields = "" }) {
  const all = /^Depends: (.*)/m.exec(fields)?.[1].matchAll(/([\w-]+)(?: \(>= (\d+)\))?/g) ?? [];
  return Array.from(all, ([, name, least = 0]) => ({ name, least: Number(least) }));
}

export const isLocked = ({ disk, now }) => Number(disk.text(LOCK)) > now;

const isConfiguration = (path) => path.startsWith("/etc/");
const filesOf = (world, name, version) => packageOf(world, name, version)?.files ?? {};

function record(actor, name, fields) {
  const { [name]: entry, ...others } = databaseOf(actor.world);
  const all = Object.entries(fields ? { ...others, [name]: { ...entry, ...fields } } : others);
  write(actor, STATUS, JSON.stringify(Object.fromEntries(all.toSorted(([a], [b]) => a.localeCompare(b)))));
}

function systemctl(actor, [verb, unit], by) {
  const { world } = actor;
  actor.effect(`let a script ${verb}`, unit ?? "systemd");
  if (verb === "daemon-reload") readUnitFiles(world);
  if (verb === "enable")
    put(actor, `${WANTS}/${unit}`, { type: "link", bytes: `${UNIT_FOLDERS[1]}/${unit}` });
  if (verb === "stop") stopUnit(world, unit, by);
  if (verb === "restart") world.witness.sawScriptRestart(unit);
  // The job of a simple unit succeeds even if its program then dies.
  if (verb === "restart") restartUnit(world, unit, by);
  return true;
}

/** The few shell commands that scripts are made of. Each tells whether it succeeded. */
const SHELL = {
  false: () => false,
  test: ({ world }, words) => (world.disk.at(words.at(-1)) !== undefined) !== words.includes("!"),
  grep: ({ world }, [, word, path]) => new RegExp(word, "m").test(world.disk.text(path)),
  kill() {
    throw new Killed();
  },
  // No effect comes within it, since it is for the package to recover from half an account.
  useradd(actor, words) {
    actor.effect("let a script add", words.at(-1));
    return ACCOUNT_TOOLS.useradd({ world: actor.world, by: actor.by, effect() {} }, words).exitCode === 0;
  },
  systemctl,
};

function runScript(actor, text = "", by = actor.by ?? "lightfoot") {
  const run = ([name, ...words]) => SHELL[name](actor, words, by);
  return (text.match(/.+/g) ?? []).every((line) => line.split(" || ").some((each) => run(each.split(" "))));
}

export function unpack(actor, name, version) {
  const { world } = actor;
  const { files = {}, beforeInstall, afterInstall } = packageOf(world, name, version);
  const former = databaseOf(world)[name];
  actor.effect("begin to unpack", name);
  record(actor, name, { status: "half-installed", version: isThere(former) ? former.version : version });
  runScript(actor, beforeInstall);
  actor.effect("unpack", name);
  for (const [path, bytes] of Object.entries(files)) if (!isConfiguration(path)) write(actor, path, bytes);
  write(actor, `${SCRIPTS}/${name}.postinst`, afterInstall);
  const isSame = actor.by !== "others" && former?.status === "installed" && former.version === version;
  record(actor, name, { status: "unpacked", version, isSame });
  return true;
}

/** As with `--force-confold`: a file that someone has changed or removed stays so, and the new one is set beside it. */
function installConfiguration(actor, files, formerFiles) {
  for (const [path, bytes] of Object.entries(files)) {
    const there = actor.world.disk.text(path);
    if (!isConfiguration(path) || bytes === formerFiles[path] || bytes === there) continue;
    write(actor, there === formerFiles[path] ? path : `${path}.dpkg-dist`, bytes);
  }
}

export function configure(actor, name) {
  const { world } = actor;
  const { version, configured, hasWorked, isSame } = databaseOf(world)[name];
  const shipped = packageOf(world, name, version);
  if (dependenciesOf(shipped).some((each) => databaseOf(world)[each.name]?.status !== "installed"))
    return false;
  actor.effect("configure", name);
  if (!isSame) sawReplaced(world, name);
  installConfiguration(actor, shipped.files ?? {}, filesOf(world, name, configured));
  record(actor, name, { status: "half-configured", configured: version });
  if (shipped.afterInstall && actor.commandFault(name, "configure")) return false;
  // Until a package has been whole once, nobody relies on the service that its script starts.
  if (!runScript(actor, shipped.afterInstall, hasWorked ? undefined : "its package")) return false;
  actor.effect("finish", name);
  record(actor, name, { status: "installed", hasWorked: true, isSame: undefined });
  return true;
}

export function remove(actor, name) {
  const { files = {}, beforeRemoval } = packageOf(actor.world, name, databaseOf(actor.world)[name].version);
  runScript(actor, beforeRemoval);
  actor.effect("remove the package", name);
  for (const path of Object.keys(files)) if (!isConfiguration(path)) write(actor, path, undefined);
  write(actor, `${SCRIPTS}/${name}.postinst`, undefined);
  record(actor, name, Object.keys(files).some(isConfiguration) ? { status: "config-files" } : undefined);
  return true;
}

/** Those that wait to be configured, each after those that it depends on. */
export function pendingIn(world) {
  const database = databaseOf(world);
  const ordered = (name) => {
    const { status, version } = database[name] ?? {};
    if (status !== "unpacked" && status !== "half-configured") return [];
    return [...dependenciesOf(packageOf(world, name, version)).flatMap((each) => ordered(each.name)), name];
  };
  return [...new Set(Object.keys(database).flatMap(ordered))];
}

/** One run of dpkg, which goes on past a step that fails. Tells whether all of them succeeded. */
export function runDpkg(actor, steps) {
  write(actor, JOURNAL, "");
  try {
    const results = steps.map((step) => step());
    write(actor, JOURNAL, undefined);
    return results.every(Boolean);
  } catch (error) {
    if (error instanceof Killed) return false;
    throw error;
  }
}

function listedFiles(world, names) {
  return names.flatMap((name) => {
    const entry = databaseOf(world)[name];
    return Object.entries(isThere(entry) ? filesOf(world, name, entry.version) : {});
  });
}

function rowOf(format, [name, { status, version }]) {
  const values = {
    Package: name,
    Architecture: name === "dpkg" ? "amd64" : "all",
    "db:Status-Status": status,
    "db:Status-Eflag": status === "half-installed" ? "reinstreq" : "ok",
    Version: version,
    "db:Status-Want": status === "config-files" ? "deinstall" : "install",
  };
  return format.replace(/\$\{(.+?)\}/g, (_, column) => values[column]);
}

export const DPKG_TOOLS = {
  "dpkg-query"({ world }, words) {
    if (words[0] === "--listfiles")
      return exit(0, lines(listedFiles(world, operandsOf(words)).map(([path]) => path)));
    const format = words[1].slice("--showformat=".length);
    return exit(
      0,
      Object.entries(databaseOf(world))
        .map((each) => rowOf(format, each))
        .join(""),
    );
  },
  dpkg(actor, words) {
    const { world } = actor;
    if (words[0] === "--verify") {
      const altered = listedFiles(world, operandsOf(words)).filter(
        ([path, bytes]) => world.disk.text(path) !== bytes,
      );
      return exit(
        0,
        lines(altered.map(([path]) => `${world.disk.at(path) ? "??5??????" : "missing  "} c ${path}`)),
      );
    }
    if (isLocked(world))
      return exit(2, "dpkg: error: dpkg frontend lock was locked by another process with pid 77\n");
    return exit(
      runDpkg(
        actor,
        pendingIn(world).map((name) => () => configure(actor, name)),
      )
        ? 0
        : 1,
    );
  },
};
