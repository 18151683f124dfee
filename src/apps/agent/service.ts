import { SETTLE_MS } from "../../machine/primitives/driver/pass.ts";
import { demand, ProgramFailure } from "../../machine/host/demand.ts";
import type { Host } from "../../machine/host/host.ts";
import type { Systemd } from "../../machine/host/systemd.ts";
import { systemOf } from "../../machine/primitives/service/driver/controls.ts";
import { awaitHealth } from "../../machine/primitives/service/driver/health.ts";
import { execStartOf } from "../../machine/primitives/service/units/command-line.ts";
import { BOOT_LINK_FOLDER, UNIT_FOLDER } from "../../machine/primitives/service/units/files.ts";
import { readPrivate } from "../../machine/store/private-files.ts";
import { textOf } from "../../model/bytes.ts";
import { absentUnit, isRunning, type Unit } from "../../model/unit.ts";
import type { ListenAddress } from "../../os/daemon/address.ts";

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
