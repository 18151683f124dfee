import { InvalidArgumentError, type Command } from "commander";
import type { ClusterOptions } from "#kubernetes/client/kubeconfig.ts";
import type { ControllerSettings } from "#kubernetes/controller/term.ts";
import { InputError } from "#model/diagnostic.ts";
import { badInput } from "#os/errors.ts";
import { timeBetween } from "./daemon-options.ts";
import { optionWords } from "./options.ts";

export type { ClusterOptions } from "#kubernetes/client/kubeconfig.ts";

/** What the commands that work on a fleet have in common. Each takes those that apply to it. */
export interface FleetCommandOptions extends ClusterOptions {
  json?: boolean;
  verbose?: boolean;
  dryRun?: boolean;
}

export function onCluster(
  command: Command,
  description = "the cluster (default: as kubectl finds it)",
): Command {
  return command
    .option("--kubeconfig <file>", description)
    .option("--context <name>", "the kubeconfig's context (default: its current one)");
}

/** Refuses options that need `--kubeconfig`, since without it the command works on this machine alone. */
export function requireKubeconfig<Options extends { kubeconfig?: string }>(
  options: Options,
  ...dependent: (keyof Options & string)[]
): void {
  const given = dependent.find((option) => options[option] !== undefined);
  if (given && options.kubeconfig === undefined)
    throw badInput(`--${given} needs --kubeconfig`, "Without it, this command works on this machine alone.");
}

const LOCAL_OPTIONS = {
  root: "Each agent has its own --root.",
  allow: "The Pool's spec.allow decides that.",
  approve: "Use lightfoot pool approve.",
  take: "Once a module is held, use lightfoot take MODULE --pool NAME.",
};

/** Silently ignoring an option such as `--allow none` could restart a fleet. */
export function refuseLocalOptions(options: Partial<Record<keyof typeof LOCAL_OPTIONS, unknown>>): void {
  const given = Object.entries(LOCAL_OPTIONS).filter(
    ([option]) => options[option as keyof typeof LOCAL_OPTIONS] !== undefined,
  );
  if (given.length > 0)
    throw new InputError(
      given.map(([option, hint]) => ({
        message: `--${option} is for one machine, and cannot be used with a cluster`,
        hint,
      })),
    );
}

/** The options that `controller` takes, and `install` passes on to it. */
export function withSettings(command: Command): Command {
  return command
    .option(
      "--namespace <name>",
      "watch only the workloads and Certificates of this namespace, and run no pools",
      namespaceName,
    )
    .option("--reloader-annotations", "also roll the workloads that have Reloader's annotations")
    .option(
      "--quiet-period <time>",
      "how long a workload's keys must stay the same before it rolls (default: 2s)",
      timeBetween("100ms", "1h"),
    )
    .option("--max-rolls <count>", "how many workloads may roll at once (default: 5)", atLeastOne)
    .option(
      "--roll-timeout <time>",
      "how long an unfinished roll counts toward --max-rolls (default: 10m)",
      timeBetween("1s", "24h"),
    );
}

export function settingWords(settings: ControllerSettings): string[] {
  return optionWords({
    "--namespace": settings.namespace,
    "--quiet-period": settings.quietPeriod?.text,
    "--max-rolls": settings.maxRolls?.toString(),
    "--roll-timeout": settings.rollTimeout?.text,
    "--reloader-annotations": settings.reloaderAnnotations,
  });
}

/** The options that reach the same cluster again. */
export function clusterWords({ kubeconfig, context }: { kubeconfig?: string; context?: string }): string[] {
  return optionWords({ "--kubeconfig": kubeconfig, "--context": context });
}

function atLeastOne(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number, from 1 up.");
}

export function namespaceName(text: string): string {
  if (/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(text)) return text;
  throw new InvalidArgumentError("It must be up to 63 small letters, digits and '-'.");
}
