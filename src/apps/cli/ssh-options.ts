import { InvalidArgumentError, Option, type Command } from "commander";
import { badInput } from "#os/errors.ts";
import { timeBetween, type Time } from "./daemon-options.ts";
import { optionWords, repeated, wholeNumber } from "./options.ts";

export interface SshOptions {
  host?: string[];
  inventory?: string[];
  limit?: string;
  sshConfig?: string;
  askSudoPassword?: boolean;
  vaultPasswordFile?: string[];
  maxUnavailable?: number | string;
  canary?: number;
  soak?: Time;
}

function inventoryOption(): Option {
  return new Option(
    "-i, --inventory <path>",
    "Machine documents, or an Ansible inventory (repeats)",
  ).argParser(repeated);
}

function vaultOption(): Option {
  const description = "a file or a program that gives ansible-vault's password (repeats)";
  return new Option("--vault-password-file <file>", description).argParser(repeated);
}

/** For the commands that read an inventory and log in nowhere. */
export function withInventory(command: Command): Command {
  return command.addOption(inventoryOption()).addOption(vaultOption());
}

export function overSsh(command: Command): Command {
  return command
    .optionsGroup("On other machines, over SSH:")
    .option(
      "-H, --host <host>",
      "[USER@]HOST[:PORT], or an alias from ssh's configuration (repeats)",
      repeated,
    )
    .addOption(inventoryOption())
    .option("-l, --limit <pattern>", "only these of the machines, by name, group or LABEL=VALUE")
    .option("--ssh-config <file>", "as ssh -F")
    .option("-K, --ask-sudo-password", "ask for the password that sudo needs there")
    .addOption(vaultOption())
    .option(
      "--max-unavailable <count>",
      "without a Pool: how many machines may be down at once, or a percentage (default: 1)",
      budget,
    )
    .option("--canary <count>", "without a Pool: try each change on this many machines first", wholeNumber)
    .option(
      "--soak <time>",
      "without a Pool: how long the canaries must stay healthy before the rest follow",
      timeBetween("0s", "24h"),
    );
}

/** Refuses an option that would otherwise be ignored: a forgotten `-i` must not change the operator's own machine. */
export function isOverSsh(
  options: SshOptions & Partial<Record<"kubeconfig" | "context" | "machine" | "pool", string>>,
): boolean {
  // With `--limit` alone, the inventory is that of ansible.cfg.
  const isRemote = (options.host ?? options.inventory ?? options.limit) !== undefined;
  const [stray] = isRemote
    ? optionWords({
        "--kubeconfig": options.kubeconfig,
        "--context": options.context,
        "--machine": options.machine,
        "--pool": options.pool,
      })
    : sshWords(options);
  if (stray === undefined) return isRemote;
  throw isRemote
    ? badInput(`${stray} is for a cluster, and cannot be used with -H or -i`, "--limit chooses machines.")
    : badInput(`${stray} needs -H or -i`, "Without them, this command works on this machine alone.");
}

/** The options that reach the same machines again, at the same pace. */
export function sshWords(options: SshOptions): string[] {
  return optionWords({
    "-H": options.host,
    "-i": options.inventory,
    "--limit": options.limit,
    "--ssh-config": options.sshConfig,
    "-K": options.askSudoPassword,
    "--vault-password-file": options.vaultPasswordFile,
    "--max-unavailable": options.maxUnavailable?.toString(),
    "--canary": options.canary?.toString(),
    "--soak": options.soak?.text,
  });
}

function budget(text: string): number | string {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  if (/^(100|[1-9]?\d)%$/.test(text)) return text;
  throw new InvalidArgumentError("It must be a count of at least 1, or a percentage such as 10%.");
}
