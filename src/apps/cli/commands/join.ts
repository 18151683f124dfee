import { InvalidArgumentError } from "commander";
import { onCluster } from "../cluster-options.ts";
import type { JoinOptions } from "../fleet/join.ts";
import { GROUPS, withExamples, withStrict, type Register } from "../options.ts";

export const join: Register = (program) => {
  const command = program
    .command("join")
    .helpGroup(GROUPS.cluster)
    .description("add a machine to a fleet, and print the kubeconfig for its agent")
    .argument("<name>", "the machine's name; joining it again relabels it");
  withStrict(onCluster(command))
    .option("--label <key=value>", "a label, by which a pool selects it (repeats)", label)
    .option("--group <name>", "one of machine.groups; these replace any that it had (repeats)", group)
    .option("--adopt", "hold whatever is found on it, even for a module with onFound: take")
    .option("--address <address>", "what templates read as machine.address")
    .option(
      "--server <url>",
      "how the machine reaches the API server (default: as this kubeconfig does)",
      url,
    )
    .option("--dry-run", "show the warnings, and change nothing")
    .option("--json", "print the kubeconfig as JSON")
    .action(async (name: string, options: JoinOptions) =>
      (await import("../fleet/join.ts")).joinMachine(name, options),
    );
  withExamples(
    command,
    "join edge-7 --label role=worker --group web > edge-7.kubeconfig",
    "join db-1 --label role=db --adopt --address 10.9.0.7",
  );
};

function label(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const pairs = text.split(",").map((pair) => /^([^=\s]+)=([^=\s]*)$/.exec(pair.trim()));
  if (pairs.includes(null)) throw new InvalidArgumentError("It must be written like role=worker.");
  return { ...earlier, ...Object.fromEntries(pairs.map((pair) => pair!.slice(1))) };
}

function group(text: string, earlier: string[] = []): string[] {
  const names = text.split(",").map((name) => name.trim());
  if (names.every((name) => /^[A-Za-z0-9][\w.-]{0,252}$/.test(name))) return [...earlier, ...names];
  throw new InvalidArgumentError("It must be letters, digits, '-', '_' and '.'.");
}

function url(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("It must be a URL, such as https://10.9.0.1:6443.");
}
