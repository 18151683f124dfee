import type { Argv } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import type { PackageChange } from "#model/setting.ts";
import type { CommandResult } from "../../../../host/commands.ts";
import { demand, ProgramFailure } from "../../../../host/demand.ts";
import type { Host } from "../../../../host/host.ts";
import { aptRemnantsOf } from "./apt-remnants.ts";
import {
  alteredAmong,
  QUERY_TIMEOUT_MS,
  textAt,
  UNAVAILABLE,
  WORK_TIMEOUT_MS,
  type Installed,
  type PackageManager,
  type PackageSession,
  type DesiredPackage,
} from "./manager.ts";

const LOCK_WAIT_MS = 600_000;
const LOCK_POLL_MS = 1000;
const LOCKED = /^(?:E: Could not get lock .*|dpkg: error: .* locked by .*)$/m;

/** needrestart would restart services that no plan named. */
const ENVIRONMENT = {
  LC_ALL: "C",
  DEBIAN_FRONTEND: "noninteractive",
  APT_LISTCHANGES_FRONTEND: "none",
  UCF_FORCE_CONFFOLD: "1",
  NEEDRESTART_SUSPEND: "1",
};

/** A configuration file that someone has changed, we included, stays as it is. */
const KEEP_CONFIGURATION = ["--force-confdef", "--force-confold"];

const INSTALL = [
  "apt-get",
  "install",
  "--yes",
  "--quiet",
  "--allow-downgrades",
  // Only what is not as declared is ever named, and apt takes a half-installed package for installed.
  "--reinstall",
  // Or a name with a dot that no package has is taken for a regular expression.
  "--option=APT::Cmd::Pattern-Only=true",
  "--option=APT::Get::AutomaticRemove=false",
  ...KEEP_CONFIGURATION.map((flag) => `--option=Dpkg::Options::=${flag}`),
];

const UPDATE = ["apt-get", "update", "--quiet", "--error-on=any"];

const SCRIPTS = "/var/lib/dpkg/info";
const MARKS = "/var/lib/apt/extended_states";

const COLUMNS = [
  "Package",
  "Architecture",
  "db:Status-Status",
  "db:Status-Eflag",
  "Version",
  "db:Status-Want",
];
const WORKING = new Set(["installed", "triggers-awaited", "triggers-pending"]);

export const apt: PackageManager = {
  installed: async (host) => installedIn(await listing(host), automaticOf(host)),
  filesOf: (host, name) => listFiles(host, [name]),
  async contentsOf(host, names) {
    const files = await listFiles(host, names);
    const bare = names.map((name) => name.replace(/:.*/, ""));
    const scripts = host.files
      .list(SCRIPTS)
      .filter((name) => bare.includes(/^([^:]+).*\.(?:pre|post)inst$/.exec(name)?.[1] ?? ""))
      .map((name) => textAt(host, `${SCRIPTS}/${name}`));
    return {
      files,
      altered: alteredAmong(
        files,
        await host.commands.run(["dpkg", "--verify", "--", ...names], QUERY_TIMEOUT_MS),
      ),
      scripts: scripts.join("\n"),
    };
  },
  async markManual({ commands }, name) {
    await demand(
      commands,
      ["apt-mark", "manual", "--", name],
      QUERY_TIMEOUT_MS,
      "PackagesFailed",
      "apt-mark",
    );
  },
  async setHold({ commands }, name, { isHeld }) {
    const argv = ["apt-mark", isHeld ? "hold" : "unhold", "--", name];
    await demand(commands, argv, QUERY_TIMEOUT_MS, "PackagesFailed", "apt-mark", { needsSbin: true });
  },
  remnantsOf: aptRemnantsOf,
  async simulate(host, desired) {
    const held = desired.some(({ isHeld }) => isHeld) ? ["--allow-change-held-packages"] : [];
    const argv = [...INSTALL, ...held, "--simulate", "--", ...desired.map(spelled)];
    const result = await host.commands.run(argv, QUERY_TIMEOUT_MS, { environment: ENVIRONMENT });
    if (!result.ok) throw refusal(result);
    const changes = changesIn(result.stdout);
    const torn = (await tornPackages(host)).filter(({ name }) => !changes.some((each) => each.name === name));
    return [...torn.map((each) => ({ ...each, action: "configure" as const })), ...changes];
  },
  async refresh(session) {
    const result = await whenUnlocked(session, UPDATE);
    if (!result.ok) throw refusal(result);
  },
  async checkSources(session, paths, trouble) {
    if (trouble === undefined) return;
    // Two sources that give one repository different keys are each fine alone, and together stop all of apt.
    if (trouble.message.includes("Conflicting values")) throw trouble;
    for (const path of paths.filter((each) => /^\/etc\/apt\/.*\.(?:list|sources)$/.test(each))) {
      const alone = [`Dir::Etc::SourceList=${path}`, "Dir::Etc::SourceParts=-", "APT::Get::List-Cleanup=0"];
      const result = await whenUnlocked(session, [...UPDATE, ...alone.map((each) => `--option=${each}`)]);
      if (!result.ok) throw refusal(result);
    }
  },
  async repair(session) {
    const configure = ["dpkg", ...KEEP_CONFIGURATION, "--configure", "--pending"];
    // What cannot be repaired may be no concern of ours, and if it is, the install that follows says why.
    const { ok } = await whenUnlocked(session, configure);
    const torn = await tornPackages(session.host);
    if (torn.length > 0) await whenUnlocked(session, [...INSTALL, "--no-remove", "--", ...torn.map(spelled)]);
    if (!ok) await whenUnlocked(session, [...INSTALL, "--fix-broken", "--no-remove", "--no-upgrade"]);
  },
  async apply(session, desired) {
    const result = await whenUnlocked(session, [...INSTALL, "--", ...desired.map(spelled)]);
    if (result.ok) return purge(session, desired);
    const hasBegun = result.exitCode === undefined || /^E: Sub-process /m.test(result.stdout);
    throw hasBegun
      ? new ProgramFailure("PackagesFailed", `apt-get ${result.ending}`, result.stdout)
      : refusal(result);
  },
};

/** apt's own `--purge` would also purge the packages that only go because they depend on these. */
async function purge(session: PackageSession, desired: readonly DesiredPackage[]): Promise<void> {
  const names = desired.flatMap(({ name, purges }) => (purges ? name : []));
  if (names.length === 0) return;
  const { ok, ending, stdout } = await whenUnlocked(session, ["dpkg", "--purge", "--", ...names]);
  if (!ok) throw new ProgramFailure("PackagesFailed", `dpkg ${ending}`, stdout);
}

function spelled({ name, version, isAbsent }: DesiredPackage): string {
  return isAbsent ? `${name}-` : version === undefined ? name : `${name}=${version}`;
}

/** dpkg-query exits 1 where a package is not installed. Any other failure must not pass for a package with no service. */
async function listFiles({ commands }: Host, names: readonly string[]): Promise<string[]> {
  const result = await commands.run(["dpkg-query", "--listfiles", "--", ...names], QUERY_TIMEOUT_MS);
  if (!result.ok && result.exitCode !== 1) throw new Failure(UNAVAILABLE, `dpkg-query ${result.ending}`);
  return result.stdout.match(/^\/(?!\.$).+/gm) ?? [];
}

/** A row of `COLUMNS` for each package that dpkg knows. */
async function listing({ commands }: Host): Promise<string[][]> {
  const format = `--showformat=${COLUMNS.map((column) => `\${${column}}`).join(" ")}\n`;
  const text = await demand(
    commands,
    ["dpkg-query", "--show", format],
    QUERY_TIMEOUT_MS,
    UNAVAILABLE,
    "dpkg-query",
  );
  return text.split("\n").map((line) => line.split(" "));
}

/** Those that dpkg was unpacking when it was cut short. Neither it nor apt finishes them unasked. */
async function tornPackages(host: Host): Promise<{ name: string; version?: string }[]> {
  const rows = await listing(host);
  return rows
    .filter(([, , status, , , wanted]) => status === "half-installed" && wanted === "install")
    .map(([name = "", architecture = "", , , version]) => ({
      name: nativeIn(rows).includes(architecture) ? name : `${name}:${architecture}`,
      version: version || undefined,
    }));
}

function nativeIn(rows: readonly string[][]): (string | undefined)[] {
  return ["all", rows.find(([name]) => name === "dpkg")?.[1]];
}

/** Each is `NAME:ARCHITECTURE`. `apt-mark showauto` reads the same file, but loads every list of packages first. */
function automaticOf(host: Host): Set<string> {
  const marked = textAt(host, MARKS)
    .split("\n\n")
    .filter((stanza) => /^Auto-Installed: 1$/m.test(stanza));
  return new Set(
    marked.map(
      (stanza) => `${/^Package: (.+)/m.exec(stanza)?.[1]}:${/^Architecture: (.+)/m.exec(stanza)?.[1]}`,
    ),
  );
}

function installedIn(rows: readonly string[][], automatic: ReadonlySet<string>): Map<string, Installed> {
  const native = nativeIn(rows);
  const installed = new Map<string, Installed>();
  for (const [name = "", architecture, status = "not-installed", flag, version = "", wanted] of rows) {
    if (status === "not-installed" || status === "config-files") continue;
    const entry = {
      versions: [version],
      unsettled: !WORKING.has(status) || flag !== "ok",
      isHeld: wanted === "hold",
      // apt files a package for all architectures under the machine's own.
      automatic: automatic.has(`${name}:${architecture === "all" ? native[1] : architecture}`),
    };
    if (native.includes(architecture)) installed.set(name, entry);
    installed.set(`${name}:${architecture}`, entry);
  }
  return installed;
}

/** `Inst NAME [OLD] (NEW ...)`, `Remv NAME [OLD]`, and `Conf NAME (VERSION ...)` after each `Inst`. */
function changesIn(simulation: string): PackageChange[] {
  const changes = new Map<string, PackageChange>();
  const lines = simulation.matchAll(/^(Inst|Remv|Purg|Conf) (\S+)(?: \[(\S+)\])?(?: \((\S+))?/gm);
  for (const [, verb, name = "", old, version] of lines) {
    if (verb === "Inst") changes.set(name, { name, action: old ? "upgrade" : "install", version });
    else if (verb !== "Conf") changes.set(name, { name, action: "remove" });
    else if (!changes.has(name)) changes.set(name, { name, action: "configure", version });
  }
  return [...changes.values()];
}

function refusal({ ending, stdout, stderr }: CommandResult): Failure {
  const reasons = [...`${stdout}\n${stderr}`.matchAll(/^(?:E: (.+)| (\S+ : .+))$/gm)];
  const words = reasons.slice(0, 4).map(([, error, dependency]) => error ?? dependency);
  return new Failure(UNAVAILABLE, words.length > 0 ? `apt says: ${words.join("; ")}` : `apt-get ${ending}`);
}

/** Only `apt-get install` can wait for a lock by itself, and it would not tell us that it does. */
async function whenUnlocked({ host, onWait }: PackageSession, argv: Argv): Promise<CommandResult> {
  const deadline = host.clock.now() + LOCK_WAIT_MS;
  for (let tries = 0; ; tries++) {
    const result = await host.commands.run(argv, WORK_TIMEOUT_MS, {
      environment: ENVIRONMENT,
      outlivesUs: true,
      needsSbin: true,
    });
    const complaint = result.ok ? undefined : LOCKED.exec(result.stdout)?.[0];
    if (complaint === undefined) return result;
    const pid = /(?:process|pid) (\d+)/.exec(complaint)?.[1];
    const holder = pid === undefined ? "another program" : `process ${pid}`;
    if (host.clock.now() >= deadline)
      throw new Failure(UNAVAILABLE, `${holder} has held dpkg's lock for ${LOCK_WAIT_MS / 60_000} minutes`);
    if (tries === 0) onWait?.(holder);
    await host.clock.sleep(LOCK_POLL_MS);
  }
}
