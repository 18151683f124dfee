import { uptime } from "node:os";
import { resolve } from "node:path";
import { Option } from "commander";
import type { Host } from "#machine/host/host.ts";
import { must } from "#model/bug.ts";
import type { Level } from "#model/disruption.ts";
import { AGENT_ADDRESS, spellAddress } from "#os/daemon/address.ts";
import { badInput } from "#os/errors.ts";
import type { ModuleSource } from "../../agent/source.ts";
import { onCluster, requireKubeconfig, type ClusterOptions } from "../cluster-options.ts";
import { asDaemon, timeBetween, type DaemonOptions, type Time } from "../daemon-options.ts";
import { EXIT } from "../exit-codes.ts";
import type { MachineOptions, Register } from "../options.ts";
import { allowOption, onMachine, optionWords, withExamples } from "../options.ts";
import { print, printJson, ProgressDisplay } from "../terminal.ts";

const USUAL_INTERVAL_MS = 60_000;
const USUAL_BEAT_MS = 10_000;

interface AgentOptions extends MachineOptions, DaemonOptions, ClusterOptions {
  machine?: string;
  heartbeat?: Time;
  allow?: Level;
  interval?: Time;
  install?: boolean;
  uninstall?: boolean;
  dryRun?: boolean;
}

export const agent: Register = (program) => {
  const command = program
    .command("agent")
    .description(
      "keep this machine as declared: report or revert drift, renew certificates, and in a fleet apply what its pool sends",
    );
  asDaemon(
    onCluster(onMachine(command), "take modules from a fleet, with the file that lightfoot join printed"),
    AGENT_ADDRESS,
  )
    .option(
      "--machine <name>",
      "in a fleet: this machine's name (default: the one that the credentials are for)",
    )
    .option(
      "--heartbeat <time>",
      "in a fleet: the time between signs of life (default: 10s)",
      timeBetween("300ms", "10m"),
    )
    .addOption(allowOption("never disturb more than this (default: restart, or in a fleet what is granted)"))
    .option(
      "--interval <time>",
      "the time between full checks, from 100ms to 24h (default: 1m)",
      timeBetween("100ms", "24h"),
    )
    .option("--install", "set up a systemd unit that runs the agent with these options, and start it")
    .addOption(new Option("--uninstall", "stop that unit, and remove it").conflicts("install"))
    .option("--dry-run", "with --install or --uninstall: show what would be done")
    .action(async (options: AgentOptions) => {
      requireKubeconfig(options, "context", "machine", "heartbeat");
      await (options.install || options.uninstall ? changeUnit : run)(
        options,
        must(program.version(), "the version"),
      );
    });
  withExamples(
    command,
    "agent --install",
    "agent --install --allow reload --listen 0.0.0.0:9748",
    "agent --install --kubeconfig /etc/lightfoot.kubeconfig",
    "agent --root ./machine",
  );
};

async function run(options: AgentOptions, version: string): Promise<void> {
  if (options.dryRun) {
    const hint = "To see what a pass would do, use lightfoot plan.";
    throw badInput("--dry-run needs --install or --uninstall", hint);
  }
  const { realHost } = await import("#machine/host/real-host.ts");
  const { runAgent } = await import("../../agent/run.ts");
  const { root } = realHost(options.root).files;
  const intervalMs = options.interval?.ms ?? USUAL_INTERVAL_MS;
  const settled = new (await import("../../agent/settled-facts.ts")).SettledFacts();
  const hostNow = (): Host => {
    const host = realHost(options.root);
    return { ...host, facts: () => settled.of(host.facts(), uptime() * 1000) };
  };
  const source = await sourceOf(hostNow, options, intervalMs);
  const logLevel = options.logLevel ?? "info";
  if (!(await runAgent(source, { version, root, intervalMs, listen: options.listen, logLevel })))
    process.exit(EXIT.done);
}

async function sourceOf(
  hostNow: () => Host,
  options: AgentOptions,
  intervalMs: number,
): Promise<ModuleSource> {
  if (options.kubeconfig === undefined) {
    const { KeptSource } = await import("../../agent/kept-source.ts");
    return new KeptSource(hostNow, options.allow ?? "restart", intervalMs);
  }
  const { connect } = await import("#kubernetes/client/client.ts");
  const { machineOfToken } = await import("#kubernetes/fleet/resources.ts");
  const { ApiLink } = await import("#kubernetes/fleet/link.ts");
  const { FleetSource } = await import("../../agent/fleet/source.ts");
  const kube = await connect(options);
  const machine =
    options.machine ??
    machineOfToken(kube.transport.config.getCurrentUser()?.token) ??
    hostNow().hostname.toLowerCase();
  const beatMs = options.heartbeat?.ms ?? USUAL_BEAT_MS;
  const terms = { machine, allow: options.allow ?? "cutover", intervalMs };
  return new FleetSource(hostNow, (around) => new ApiLink(kube, machine, beatMs, around), terms);
}

async function changeUnit(options: AgentOptions, version: string): Promise<void> {
  // The kubeconfig is checked first, so that no unit is installed that could never start.
  if (options.install && options.kubeconfig)
    await (await import("#kubernetes/client/kubeconfig.ts")).loadKubeconfig(options);
  const { ownCommand, realHost } = await import("#machine/host/real-host.ts");
  const { applyUnit, planUnit, unitJson, unitText } = await import("../../agent/install.ts");
  const host = realHost(options.root);
  const { listen: given = AGENT_ADDRESS, dryRun } = options;
  const address = given === "off" || given.port === 0 ? undefined : given;
  const wanted = options.install
    ? { command: [...ownCommand(), ...argumentsOf(options)], version, address }
    : undefined;
  const progress = new ProgressDisplay();
  const plan = await (dryRun
    ? planUnit(host, wanted)
    : applyUnit(host, wanted, progress).finally(() => progress.stop()));
  if (options.json) printJson(unitJson(plan, !dryRun));
  else print(unitText(plan, !dryRun));
}

/** Without `--root`: by the time the unit runs, that folder is `/`. */
function argumentsOf(options: AgentOptions): string[] {
  const flags = {
    "--kubeconfig": options.kubeconfig && resolve(options.kubeconfig),
    "--context": options.context,
    "--machine": options.machine,
    "--heartbeat": options.heartbeat?.text,
    "--allow": options.allow,
    "--interval": options.interval?.text,
    "--listen": typeof options.listen === "object" ? spellAddress(options.listen) : options.listen,
    "--log-level": options.logLevel,
  };
  return ["agent", ...optionWords(flags)];
}
