// The agent's unit is no module, so no prune, rollback or release can take it away.
import { demand, ProgramFailure } from "#machine/host/demand.ts";
import type { Files } from "#machine/host/files.ts";
import type { Host } from "#machine/host/host.ts";
import type { Systemd } from "#machine/host/systemd.ts";
import { SETTLE_MS } from "#machine/primitives/driver/pass.ts";
import { readNode } from "#machine/primitives/path/driver/disk.ts";
import type { PathChange } from "#machine/primitives/path/driver/path-change.ts";
import { writePaths } from "#machine/primitives/path/driver/path-writer.ts";
import { systemOf } from "#machine/primitives/service/driver/controls.ts";
import { awaitHealth } from "#machine/primitives/service/driver/health.ts";
import { execStartOf } from "#machine/primitives/service/units/command-line.ts";
import { BOOT_LINK_FOLDER } from "#machine/primitives/service/units/files.ts";
import { UNIT_FOLDER } from "#machine/primitives/service/units/names.ts";
import { DEFAULT_LOCK_WAIT_MS, withLock } from "#machine/state.ts";
import { readLedger } from "#machine/store/ledger.ts";
import { readPrivate } from "#machine/store/private-files.ts";
import { addressOf } from "#model/address.ts";
import { bytesOfText, textOf } from "#model/bytes.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Listener } from "#model/listener.ts";
import { ABSENT, describeNode, satisfies, type Node } from "#model/node.ts";
import { pathId } from "#model/step.ts";
import { absentUnit, isRunning, type Unit } from "#model/unit.ts";
import { listed } from "#model/wording.ts";
import type { ListenAddress } from "#os/daemon/address.ts";
import { badInput } from "#os/errors.ts";

interface Installation {
  command: string[];
  version: string;
  /** Where it will answer once it is up, if that is known. */
  address: ListenAddress | undefined;
}

interface UnitPlan {
  changes: PathChange[];
  job: AgentJob | undefined;
  /** The job needs the real systemd, which `--root` never touches. */
  skipped: boolean;
}

/** What it takes to install the agent's unit, or with no installation, to remove it. Changes nothing. */
export async function planUnit(host: Host, wanted: Installation | undefined): Promise<UnitPlan> {
  const unit: Node = wanted
    ? { type: "file", bytes: bytesOfText(agentUnit(wanted.command, wanted.version)), mode: 0o644 }
    : ABSENT;
  const own = changeAt(host.files, UNIT_PATH, unit);
  const link = changeAt(host.files, LINK_PATH, wanted ? { type: "link", target: UNIT_PATH } : ABSENT);
  refuseOthers(host.files, own, link);
  const changes = [own, link].filter(({ from, to }) => !satisfies(from, to));
  const isUnitChanged = changes.includes(own);
  if (host.system === undefined)
    return { changes, job: isUnitChanged ? (wanted ? "start" : "stop") : undefined, skipped: true };
  return {
    changes,
    job: await new AgentService(host).jobFor(wanted?.command, { isUnitChanged }),
    skipped: false,
  };
}

/** Installs or removes the unit. If the agent does not come up, what was there before returns. */
export async function applyUnit(
  host: Host,
  wanted: Installation | undefined,
  listener: Listener,
): Promise<UnitPlan> {
  // A refusal must not even leave a state folder behind, and nor must having nothing to do.
  const planned = await planUnit(host, wanted);
  if (planned.changes.length === 0 && planned.job === undefined) return planned;
  // Holding the lock makes sure that the agent is not restarted in the middle of a change.
  return withLock(host, listener, DEFAULT_LOCK_WAIT_MS, async () => {
    const plan = await planUnit(host, wanted);
    const { changes, job } = plan;
    const service = plan.skipped ? undefined : new AgentService(host);
    if (job === "stop") await service?.stop();
    await write(host.files, changes);
    await service?.loadUnit();
    if (service === undefined || job === undefined || job === "stop") return plan;
    try {
      listener.progress(`Starting ${AGENT_UNIT}`);
      await service.restart(wanted?.address);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await service.stop();
      await write(
        host.files,
        changes.map(({ path, from, to }) => ({ path, from: to, to: from })),
      );
      await service.loadUnit();
      if (job === "restart") await service.restart(undefined);
      const output = error instanceof ProgramFailure ? `:\n${error.output.trimEnd()}` : "";
      throw new Failure(error.reason, `${error.message}${output}\nThe unit is as it was before.`);
    }
    return plan;
  });
}

function changeAt(files: Files, path: string, to: Node): PathChange {
  const place = files.place(path);
  return { path: place, from: readNode(files, place), to };
}

function refuseOthers(files: Files, unit: PathChange, link: PathChange): void {
  const claims = readLedger(files)?.claims;
  for (const { path, from, to } of [unit, link]) {
    const owners = satisfies(from, to) ? undefined : claims?.get(pathId(path))?.owners;
    if (owners)
      throw badInput(
        `${path} belongs to module ${listed(owners)}`,
        "Change it there, or release the module.",
      );
  }
  const { from } = unit;
  if (from.type === "link" && from.target === "/dev/null")
    throw badInput(`${AGENT_UNIT} is masked`, `Run systemctl unmask ${AGENT_UNIT} first.`);
  if (from.type !== "absent" && !(from.type === "file" && from.bytes.startsWith(UNIT_HEADER)))
    throw badInput(
      `${unit.path} is ${describeNode(from)} that agent --install did not write`,
      "Move it away first.",
    );
  if (link.from.type !== "absent" && link.from.type !== "link")
    throw badInput(`${link.path} is ${describeNode(link.from)}, where a link belongs`, "Move it away first.");
}

function write(files: Files, changes: readonly PathChange[]): Promise<void> {
  return writePaths(changes, {
    files,
    sequence: 0,
    isWanted: () => true,
    isTorn: () => false,
    isMounted: () => false,
    inPlace: (_path, _from, _to, overwrite) => overwrite(),
    failed(_, error) {
      throw error;
    },
    changedByOthers({ path }) {
      throw new Failure("MachineChanged", `someone changed ${path} just now; try again`);
    },
  });
}

const PAST = {
  create: "Created",
  update: "Updated",
  delete: "Deleted",
  start: "Started",
  restart: "Restarted",
  stop: "Stopped",
};

export function unitJson({ changes, job, skipped }: UnitPlan, done: boolean): object {
  const written = changes.map((change) => {
    const { path, from, to } = change;
    const resource = addressOf(from.type === "link" || to.type === "link" ? "link" : "file", path);
    return { resource, action: actionOf(change), content: contentOf(change), done };
  });
  const service = { resource: addressOf("service", AGENT_UNIT), action: job, skipped: skipped || undefined };
  return { version: 1, changes: job ? [...written, { ...service, done: done && !skipped }] : written };
}

export function unitText({ changes, job, skipped }: UnitPlan, done: boolean): string {
  const line = (verb: keyof typeof PAST, what: string): string =>
    `${done ? PAST[verb] : `Would ${verb}`} ${what}\n`;
  const lines = changes.map((change) => {
    const shown = done ? undefined : contentOf(change)?.replaceAll(/^(?=.)/gm, "    ");
    return line(actionOf(change), change.path) + (shown ? `\n${shown}\n` : "");
  });
  if (job) lines.push(skipped ? `Skipped under --root: ${job} ${AGENT_UNIT}\n` : line(job, AGENT_UNIT));
  return lines.join("") || "Nothing to do.\n";
}

function actionOf({ from, to }: PathChange): "create" | "update" | "delete" {
  return from.type === "absent" ? "create" : to.type === "absent" ? "delete" : "update";
}

function contentOf({ to }: PathChange): string | undefined {
  return to.type === "file" ? textOf(to.bytes) : undefined;
}

const JOB_TIMEOUT_MS = 60_000;
const BOOT_TARGET = "multi-user.target";
const ANY_ADDRESS: Record<string, string> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

export type AgentJob = "start" | "restart" | "stop";

/** The agent's unit, as the running systemd has it. */
export class AgentService {
  readonly #host: Host;
  readonly #systemd: Systemd;

  constructor(host: Host) {
    this.#host = host;
    this.#systemd = systemOf(host).systemd;
  }

  /** The job that makes the agent run this command, or stops it if there is none. */
  async jobFor(
    command: readonly string[] | undefined,
    { isUnitChanged }: { isUnitChanged: boolean },
  ): Promise<AgentJob | undefined> {
    const unit = await this.#look();
    if (command === undefined) return isRunning(unit) ? "stop" : undefined;
    if (!isRunning(unit)) return "start";
    // An install that was killed may have written the unit, and not restarted it.
    const running = unit.mainPid && readPrivate(this.#host.files, `/proc/${unit.mainPid}/cmdline`);
    const isCurrent = running && textOf(running) === `${command.join("\0")}\0`;
    return isUnitChanged || unit.needDaemonReload || !isCurrent ? "restart" : undefined;
  }

  async loadUnit(): Promise<void> {
    await this.#systemd.daemonReload();
    await this.#systemd.resetFailed([AGENT_UNIT]);
  }

  stop(): Promise<void> {
    return this.#systemd.act("stop", AGENT_UNIT, JOB_TIMEOUT_MS);
  }

  /** Starts it afresh, and sees that it stays up. */
  async restart(address: ListenAddress | undefined): Promise<void> {
    if ((await this.#systemd.states([BOOT_TARGET])).get(BOOT_TARGET) !== "active") {
      // The job waits for the end of the boot, which may be waiting for us.
      const argv = ["systemctl", "restart", "--no-block", AGENT_UNIT];
      await demand(this.#host.commands, argv, JOB_TIMEOUT_MS, "UnitFailed", argv.join(" "));
      return;
    }
    await this.#systemd.act("restart", AGENT_UNIT, JOB_TIMEOUT_MS);
    const stillUp = async (): Promise<void> => {
      if ((await this.#look()).subState === "running") return;
      const lastWords = await this.#systemd.lastWords(AGENT_UNIT);
      throw new ProgramFailure("NotRunning", `${AGENT_UNIT} did not stay up`, lastWords);
    };
    if (address) {
      const tcp = { ...address, host: ANY_ADDRESS[address.host] ?? address.host };
      await awaitHealth(this.#host, AGENT_UNIT, { probe: { tcp }, timeoutMs: JOB_TIMEOUT_MS }, stillUp);
    }
    await this.#host.clock.sleep(SETTLE_MS);
    await stillUp();
  }

  async #look(): Promise<Unit> {
    return (await this.#systemd.show([AGENT_UNIT])).get(AGENT_UNIT) ?? absentUnit(AGENT_UNIT);
  }
}

export const AGENT_UNIT = "lightfoot-agent.service";
export const UNIT_PATH = `${UNIT_FOLDER}/${AGENT_UNIT}`;
export const LINK_PATH = `${BOOT_LINK_FOLDER}/${AGENT_UNIT}`;

/** Tells our unit from one that someone else gave the same name. */
export const UNIT_HEADER = "# Written by lightfoot agent --install";

/** The version is in it so that installing again after an upgrade restarts the agent. */
export function agentUnit(command: readonly string[], version: string): string {
  return `${UNIT_HEADER} (${version}), which replaces it whole. Put changes in a drop-in.
[Unit]
Description=Lightfoot agent
# Any sooner, and a service that the boot has yet to start would look as if it had gone down.
After=multi-user.target
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=${execStartOf(command)}
ExecReload=kill -HUP $MAINPID
SyslogIdentifier=lightfoot-agent
Restart=always
RestartSec=5
TimeoutStopSec=15
# Services that a module's commands start are in this unit's cgroup, and must not share its fate or its limits.
KillMode=process
OOMPolicy=continue
TasksMax=infinity

[Install]
WantedBy=multi-user.target
`;
}
