import { InvalidArgumentError, type Command } from "commander";
import type { Settings } from "../controller/part.ts";

export type { ClusterOptions } from "../kube/kubeconfig.ts";

export function onCluster(
  command: Command,
  description = "the cluster (default: as kubectl finds it)",
): Command {
  return command
    .option("--kubeconfig <file>", description)
    .option("--context <name>", "the kubeconfig's context (default: its current one)");
}

/** The options that `controller` takes, and `install` passes on to it. */
export function withSettings(command: Command): Command {
  return command.option(
    "--namespace <name>",
    "only the workloads and Certificates of this namespace, and no pools",
    namespaceName,
  );
}

export function settingWords({ namespace }: Settings): string[] {
  return namespace === undefined ? [] : ["--namespace", namespace];
}

/** The options that reach the same cluster again. */
export function clusterWords({ kubeconfig, context }: { kubeconfig?: string; context?: string }): string[] {
  return [...(kubeconfig ? ["--kubeconfig", kubeconfig] : []), ...(context ? ["--context", context] : [])];
}

function namespaceName(text: string): string {
  if (/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(text)) return text;
  throw new InvalidArgumentError("It must be up to 63 small letters, digits and '-'.");
}
