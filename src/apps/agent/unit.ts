import { execStartOf } from "../../machine/primitives/service/units/exec-start.ts";
import { BOOT_LINK_FOLDER, UNIT_FOLDER } from "../../machine/primitives/service/units/files.ts";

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
