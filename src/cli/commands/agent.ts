import { realpathSync } from "node:fs";
import { Option } from "commander";
import { AGENT_ADDRESS, spellAddress } from "../../daemon/address.ts";
import { InputError } from "../../model/diagnostic.ts";
import type { Level } from "../../model/disruption.ts";
import type { Register } from "../command.ts";
import { asDaemon, timeBetween, type DaemonOptions, type Time } from "../daemon-options.ts";
import { EXIT } from "../exit-codes.ts";
import { allowOption, onMachine, withExamples, type MachineOptions } from "../options.ts";
import { print, printJson, Progress } from "../terminal.ts";

const USUAL_INTERVAL_MS = 60_000;

interface AgentOptions extends MachineOptions, DaemonOptions {
  allow?: Level;
  interval?: Time;
  install?: boolean;
  uninstall?: boolean;
  dryRun?: boolean;
}

export const agent: Register = (program, finish) => {
  const command = program
    .command("agent")
    .description("maintain the kept documents: report or revert drift, and renew certificates");
  asDaemon(onMachine(command), AGENT_ADDRESS)
    .addOption(allowOption("never disturb more than this (default: restart)"))
    .option(
      "--interval <time>",
      "between full checks, such as 30s or 5m (default: 1m)",
      timeBetween("100ms", "24h"),
    )
    .option("--install", "set up a systemd unit that runs the agent with these options, and start it")
    .addOption(new Option("--uninstall", "stop that unit, and remove it").conflicts("install"))
    .option("--dry-run", "with --install or --uninstall: show what would be done")
    .action(async (options: AgentOptions) => {
      await (options.install || options.uninstall ? changeUnit : run)(options, program.version() ?? "");
      finish(EXIT.done);
    });
  withExamples(
    command,
    "agent --install",
    "agent --install --allow reload --listen 0.0.0.0:9748",
    "agent --root ./machine",
  );
};

async function run(options: AgentOptions, version: string): Promise<void> {
  if (options.dryRun) {
    const hint = "To see what a pass would do, use lightfoot plan.";
    throw new InputError([{ message: "--dry-run needs --install or --uninstall", hint }]);
  }
  const { realHost } = await import("../../host/real-host.ts");
  const { KeptSource } = await import("../../agent/kept-source.ts");
  const { runAgent } = await import("../../agent/run.ts");
  const { root } = realHost(options.root).files;
  const intervalMs = options.interval?.ms ?? USUAL_INTERVAL_MS;
  const source = new KeptSource(() => realHost(options.root), options.allow ?? "restart", intervalMs);
  const logLevel = options.logLevel ?? "info";
  if (!(await runAgent(source, { version, root, intervalMs, listen: options.listen, logLevel })))
    process.exit(EXIT.done);
}

async function changeUnit(options: AgentOptions, version: string): Promise<void> {
  const { realHost } = await import("../../host/real-host.ts");
  const { applyUnit, planUnit } = await import("../../agent/install.ts");
  const { unitJson, unitText } = await import("../../agent/install-report.ts");
  const host = realHost(options.root);
  const { listen: given = AGENT_ADDRESS, dryRun } = options;
  const address = given === "off" || given.port === 0 ? undefined : given;
  const wanted = options.install ? { command: commandOf(options), version, address } : undefined;
  const progress = new Progress();
  const plan = await (dryRun
    ? planUnit(host, wanted)
    : applyUnit(host, wanted, progress).finally(() => progress.stop()));
  if (options.json) printJson(unitJson(plan, !dryRun));
  else print(unitText(plan, !dryRun));
}

/** Without `--root`: by the time the unit runs, that folder is `/`. */
function commandOf(options: AgentOptions): string[] {
  const flags = {
    "--allow": options.allow,
    "--interval": options.interval?.text,
    "--listen": typeof options.listen === "object" ? spellAddress(options.listen) : options.listen,
    "--log-level": options.logLevel,
  };
  return [
    process.execPath,
    ...process.argv.slice(1, 2).map((script) => realpathSync(script)),
    "agent",
    ...Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : [flag, value])),
  ];
}
