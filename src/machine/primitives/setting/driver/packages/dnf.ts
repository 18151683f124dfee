import type { Argv } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import type { PackageChange } from "#model/setting.ts";
import type { CommandResult } from "../../../../host/commands.ts";
import { demand, ProgramFailure } from "../../../../host/demand.ts";
import type { Host } from "../../../../host/host.ts";
import {
  alteredAmong,
  QUERY_TIMEOUT_MS,
  textAt,
  UNAVAILABLE,
  WORK_TIMEOUT_MS,
  type Installed,
  type PackageManager,
  type DesiredPackage,
} from "./manager.ts";

const environment = { LC_ALL: "C" };

/** For what concerns only installed packages. */
const OFFLINE = ["dnf", "--disablerepo=*", "--noplugins", "--assumeyes"];

/** By the first word of a heading in the table of a transaction. */
const ACTIONS: Record<string, PackageChange["action"]> = {
  Installing: "install",
  Upgrading: "upgrade",
  Downgrading: "upgrade",
  Reinstalling: "upgrade",
  Removing: "remove",
};

/** dnf waits for its own locks, and rpm has no half-configured state to repair. */
export const dnf: PackageManager = {
  async installed(host) {
    const { commands } = host;
    const argv = [
      "rpm",
      "--query",
      "--all",
      "--queryformat=%{NAME} %{ARCH} %{EPOCHNUM} %{VERSION} %{RELEASE}\n",
    ];
    const reasons = [...OFFLINE, "repoquery", "--installed", "--queryformat=%{name} %{reason}\n"];
    return installedIn(
      await demand(commands, argv, QUERY_TIMEOUT_MS, UNAVAILABLE, "rpm"),
      await demand(commands, reasons, QUERY_TIMEOUT_MS, UNAVAILABLE, "dnf", { environment }),
      lockedOn(host),
    );
  },
  async filesOf({ commands }, name) {
    return (await commands.run(["rpm", "--query", "--list", "--", name], QUERY_TIMEOUT_MS)).stdout.split(
      "\n",
    );
  },
  async contentsOf({ commands }, names) {
    const ask = (...flags: Argv): Promise<CommandResult> =>
      commands.run(["rpm", ...flags, "--", ...names], QUERY_TIMEOUT_MS, { environment });
    const { stdout } = await ask("--query", "--queryformat=[%{FILEFLAGS:fflags} %{FILENAMES}\n]");
    const rows = Array.from(stdout.matchAll(/^(\w*) (\/.+)$/gm), ([, flags = "", path = ""]) => ({
      flags,
      path,
    }));
    const files = rows.map(({ path }) => path);
    // A ghost is a name that the package reserves, with no contents to verify.
    const ghosts = rows.flatMap(({ flags, path }) => (flags.includes("g") ? path : []));
    const altered = [...ghosts, ...alteredAmong(files, await ask("--verify", "--nodeps", "--noscripts"))];
    return { files, altered, scripts: (await ask("--query", "--scripts")).stdout };
  },
  async markManual({ commands, files }, name) {
    const reason = files.follow("/usr/bin/dnf").endsWith("dnf5") ? "user" : "install";
    await demand(
      commands,
      [...OFFLINE, "mark", reason, name],
      QUERY_TIMEOUT_MS,
      "PackagesFailed",
      "dnf mark",
    );
  },
  async setHold({ commands }, name, { isHeld }) {
    const argv = ["dnf", "--disablerepo=*", "--assumeyes", "versionlock", isHeld ? "add" : "delete", name];
    await demand(commands, argv, QUERY_TIMEOUT_MS, "PackagesFailed", "dnf's versionlock plugin", {
      environment,
    });
  },
  // rpm has no purge: a removal takes the configuration along, and renames what was changed.
  async remnantsOf({ commands }, name) {
    const { ok, stdout } = await commands.run(
      ["rpm", "--query", "--configfiles", "--", name],
      QUERY_TIMEOUT_MS,
    );
    return ok ? { files: stdout.match(/^\/.+/gm) ?? [], data: [] } : undefined;
  },
  async simulate({ commands }, desired) {
    const held = desired.some(({ isHeld }) => isHeld) ? ["--disableplugin=versionlock"] : [];
    const changes: PackageChange[] = [];
    for (const words of commandsFor(desired)) {
      const argv = ["dnf", "--assumeno", "--cacheonly", ...held, ...words];
      const result = await commands.run(argv, QUERY_TIMEOUT_MS, { environment });
      // To be told no is an error to dnf.
      if (!result.ok && !/^Transaction Summary/m.test(result.stdout)) throw refusal(result);
      changes.push(...changesIn(result.stdout));
    }
    return changes;
  },
  async refresh({ host }) {
    const argv = ["dnf", "--assumeyes", "--refresh", "makecache"];
    const result = await host.commands.run(argv, WORK_TIMEOUT_MS, { environment, outlivesUs: true });
    if (!result.ok) throw refusal(result);
  },
  // dnf may be set to skip a repository that it cannot use, so these are asked for even if all seemed well.
  async checkSources({ host }, paths) {
    const ids = paths
      .flatMap((path) => (path.endsWith(".repo") ? textAt(host, path).split(/^(?=\[)/m) : []))
      .flatMap((section) =>
        /^enabled\s*=\s*(?:0|false|no)/im.test(section) ? [] : (/^\[(.+)\]/.exec(section)?.[1] ?? []),
      );
    if (ids.length === 0) return;
    const only = ids.flatMap((id) => [`--repo=${id}`, `--setopt=${id}.skip_if_unavailable=False`]);
    const result = await host.commands.run(["dnf", "--assumeyes", ...only, "makecache"], WORK_TIMEOUT_MS, {
      environment,
    });
    if (!result.ok) throw refusal(result);
  },
  repair: () => Promise.resolve(),
  async apply({ host }, desired) {
    for (const words of commandsFor(desired)) {
      const argv = ["dnf", "--assumeyes", ...words];
      const result = await host.commands.run(argv, WORK_TIMEOUT_MS, { environment, outlivesUs: true });
      if (result.ok) continue;
      const hasBegun = result.exitCode === undefined || /^Running transaction$/m.test(result.stdout);
      throw hasBegun
        ? new ProgramFailure("PackagesFailed", `dnf ${result.ending}`, result.stdout)
        : refusal(result);
    }
  },
};

function commandsFor(desired: readonly DesiredPackage[]): Argv[] {
  const unwanted = desired.filter(({ isAbsent }) => isAbsent).map(({ name }) => name);
  const wanted = desired
    .filter(({ isAbsent }) => !isAbsent)
    .map(({ name, version }) => (version === undefined ? name : `${name}-${version}`));
  return [
    ...(unwanted.length > 0 ? [["--setopt=clean_requirements_on_remove=False", "remove", ...unwanted]] : []),
    ...(wanted.length > 0 ? [["install", ...wanted]] : []),
  ];
}

/** The names in the lists of dnf 4, as in `nginx-1:1.20.1-14.el9.*`, and of dnf 5. Asking dnf would take far longer. */
function lockedOn(host: Host): Set<string> {
  const list = /^locklist\s*=\s*(\/\S+)/m.exec(textAt(host, "/etc/dnf/plugins/versionlock.conf"))?.[1];
  return new Set([
    ...((list && textAt(host, list).match(/(?<=^(?:\d+:)?)[A-Za-z]\S*(?=-[^-\s]+-[^-\s]+\s*$)/gm)) || []),
    ...(textAt(host, "/etc/dnf/versionlock.toml").match(/(?<=^name = ")[^"]+/gm) ?? []),
  ]);
}

/** Some packages, such as the kernel, are installed in several versions at once. */
function installedIn(listing: string, reasons: string, locked: ReadonlySet<string>): Map<string, Installed> {
  const automatic = new Set(reasons.match(/^\S+(?= (?:weak.)?dependency$| clean$)/gim));
  const installed = new Map<string, Installed>();
  for (const line of listing.split("\n").filter(Boolean)) {
    const [name = "", architecture, epoch, version = "", release] = line.split(" ");
    const versions = [
      `${version}-${release}`,
      version,
      `${epoch}:${version}-${release}`,
      `${epoch}:${version}`,
    ];
    for (const key of [name, `${name}.${architecture}`])
      installed.set(key, {
        versions: [...(installed.get(key)?.versions ?? []), ...versions],
        automatic: automatic.has(name),
        isHeld: locked.has(name),
      });
  }
  return installed;
}

/** A row is ` NAME ARCH VERSION ...`, and goes on in the next line where the name is long. */
function changesIn(output: string): PackageChange[] {
  const changes = new Map<string, PackageChange>();
  const table = output.split(/^Transaction Summary/m)[0] ?? "";
  for (const [, heading = "", rows = ""] of table.matchAll(/^(\w+)[\w /]*:\n((?: .*\n)+)/gm)) {
    const action = ACTIONS[heading];
    if (action === undefined) continue;
    for (const [, name = "", version] of rows.matchAll(/^ (\S+)\s+\S+\s+(\S+)/gm))
      changes.set(name, { name, action, version: action === "remove" ? undefined : version });
    for (const [, name = ""] of rows.matchAll(/^ +replacing +(\S+?)(?:\.(?:noarch|\w+64\w*|[is]\d+x?))? /gm))
      if (!changes.has(name)) changes.set(name, { name, action: "remove" });
  }
  return [...changes.values()];
}

function refusal({ ending, stdout, stderr }: CommandResult): Failure {
  const reasons = `${stdout}\n${stderr}`.match(/^(?:Error: \S|No match| ?Problem| {2}- ).*/gm) ?? [];
  const words = reasons.slice(0, 4).map((line) => line.trim());
  return new Failure(UNAVAILABLE, words.length > 0 ? `dnf says: ${words.join("; ")}` : `dnf ${ending}`);
}
