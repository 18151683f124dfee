import type { CommandResult } from "../../host/commands.ts";
import type { Argv } from "../../model/claim.ts";
import { Failure } from "../../model/diagnostic.ts";
import type { PackageChange } from "../../model/system.ts";
import { demand, ProgramFailure } from "../command.ts";
import {
  QUERY_TIMEOUT_MS,
  UNAVAILABLE,
  WORK_TIMEOUT_MS,
  type Installed,
  type PackageManager,
  type PackageSession,
  type PackageWish,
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
  // Or a name with a dot that no package has is taken for a regular expression.
  "--option=APT::Cmd::Pattern-Only=true",
  "--option=APT::Get::AutomaticRemove=false",
  ...KEEP_CONFIGURATION.map((flag) => `--option=Dpkg::Options::=${flag}`),
];

const COLUMNS = ["Package", "Architecture", "db:Status-Status", "db:Status-Eflag", "Version"];
const WORKING = new Set(["installed", "triggers-awaited", "triggers-pending"]);

export const apt: PackageManager = {
  async installed({ commands }) {
    const format = `--showformat=${COLUMNS.map((column) => `\${${column}}`).join(" ")}\n`;
    const argv = ["dpkg-query", "--show", format];
    return installedIn(await demand(commands, argv, QUERY_TIMEOUT_MS, UNAVAILABLE, "dpkg-query"));
  },
  async filesOf({ commands }, name) {
    return (await commands.run(["dpkg-query", "--listfiles", "--", name], QUERY_TIMEOUT_MS)).stdout.split(
      "\n",
    );
  },
  async simulate({ commands }, wishes) {
    const argv = [...INSTALL, "--simulate", "--", ...wishes.map(spelled)];
    const result = await commands.run(argv, QUERY_TIMEOUT_MS, { environment: ENVIRONMENT });
    if (!result.ok) throw refusal(result);
    return changesIn(result.stdout);
  },
  async refresh(session) {
    const result = await whenUnlocked(session, ["apt-get", "update", "--quiet", "--error-on=any"]);
    if (!result.ok) throw refusal(result);
  },
  async mend(session) {
    // What cannot be mended may be no concern of ours, and if it is, the install that follows says why.
    const { ok } = await whenUnlocked(session, ["dpkg", ...KEEP_CONFIGURATION, "--configure", "--pending"]);
    if (!ok) await whenUnlocked(session, [...INSTALL, "--fix-broken", "--no-remove", "--no-upgrade"]);
  },
  async apply(session, wishes) {
    const result = await whenUnlocked(session, [...INSTALL, "--", ...wishes.map(spelled)]);
    if (result.ok) return;
    const hasBegun = result.exitCode === undefined || /^E: Sub-process /m.test(result.stdout);
    throw hasBegun
      ? new ProgramFailure("PackagesFailed", `apt-get ${result.ending}`, result.stdout)
      : refusal(result);
  },
};

function spelled({ name, version, isAbsent }: PackageWish): string {
  return isAbsent ? `${name}-` : version === undefined ? name : `${name}=${version}`;
}

function installedIn(listing: string): Map<string, Installed> {
  const rows = listing.split("\n").map((line) => line.split(" "));
  const native = rows.find(([name]) => name === "dpkg")?.[1];
  const installed = new Map<string, Installed>();
  for (const [name = "", architecture, status = "not-installed", flag, version = ""] of rows) {
    if (status === "not-installed" || status === "config-files") continue;
    const entry = { versions: [version], unsettled: !WORKING.has(status) || flag !== "ok" };
    if (architecture === native || architecture === "all") installed.set(name, entry);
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
