import type { Command } from "commander";
import { InputError } from "../../model/diagnostic.ts";
import type { Register } from "../command.ts";
import { onMachine, withChanges, withExamples, type ChangeOptions, type MachineOptions } from "../options.ts";
import { print, printJson, Progress, styleFor } from "../terminal.ts";

export const secret: Register = (program, finish) => {
  const command = program
    .command("secret")
    .description("list, get, rotate or delete generated secrets and certificates");
  const add = (usage: string, description: string, ...examples: string[]): Command =>
    withExamples(
      command.command(usage).description(description),
      ...examples.map((line) => `secret ${line}`),
    );
  onMachine(add("list", "show each one, without its values", "list", "list --json")).action(list);
  onMachine(
    add(
      "get <name> [key]",
      "print its values, or one exactly as it is",
      "get db password",
      "get ca ca.crt > ca.pem",
    ),
  ).action(get);
  withChanges(
    add(
      "rotate <name> [keys...]",
      "make new values, and apply the kept modules",
      "rotate db --dry-run",
      "rotate db password",
    ),
  ).action(async (name: string, keys: string[], options: ChangeOptions) => {
    const { carryOut } = await import("../carry-out.ts");
    const words = ["secret", "rotate", name, ...keys];
    finish(await carryOut({ command: words.join(" "), rotate: { name, keys } }, options, words, ["apply"]));
  });
  withChanges(add("delete <name>", "delete one that no module declares", "delete old-db")).action(remove);
  withExamples(command, "secret list", "secret get db password", "secret rotate ca");
};

async function list(options: MachineOptions): Promise<void> {
  const { realHost } = await import("../../host/real-host.ts");
  const { listSecrets } = await import("../../engine/secrets.ts");
  const { secretsText } = await import("../../report/secrets.ts");
  const secrets = listSecrets(realHost(options.root));
  if (options.json) printJson({ version: 1, secrets });
  else print(secretsText(secrets, styleFor(process.stdout)));
}

async function get(name: string, key: string | undefined, options: MachineOptions): Promise<void> {
  const { realHost } = await import("../../host/real-host.ts");
  const { secretValuesOf } = await import("../../engine/secrets.ts");
  const all = Object.entries(secretValuesOf(realHost(options.root), name));
  const values = all.filter(([each]) => each === (key ?? each));
  if (values.length === 0)
    throw new InputError([
      { message: `${name} has no key ${key}`, hint: `Its keys are ${all.map(([each]) => each).join(", ")}.` },
    ]);
  if (options.json) return printJson({ version: 1, name, values: Object.fromEntries(values) });
  for (const [each, value] of values) {
    // A pipe gets the exact bytes, and a terminal its prompt on a new line.
    if (key !== undefined) print(value.endsWith("\n") || !process.stdout.isTTY ? value : `${value}\n`);
    else print(value.endsWith("\n") ? `${each}:\n${value}` : `${each}: ${value}\n`);
  }
}

async function remove(name: string, { root, json, dryRun = false }: ChangeOptions): Promise<void> {
  const { realHost } = await import("../../host/real-host.ts");
  const { deleteSecret } = await import("../../engine/secrets.ts");
  await deleteSecret(realHost(root), name, new Progress(), dryRun);
  if (json) printJson({ version: 1, name, deleted: !dryRun });
  else print(`${name} ${dryRun ? "would be" : "is"} deleted.\n`);
}
