import type { Command } from "commander";
import type { Kube } from "#kubernetes/client/client.ts";
import { listed } from "#model/wording.ts";
import { badInput } from "#os/errors.ts";
import { onCluster, refuseLocalOptions, requireKubeconfig, type ClusterOptions } from "../cluster-options.ts";
import type { ChangeOptions, MachineOptions, Register } from "../options.ts";
import { lockWaitMs, onMachine, withChanges, withExamples } from "../options.ts";
import { print, printJson, ProgressDisplay, styleFor } from "../terminal.ts";
import type { ListedSecret } from "#report/secrets.ts";

export const secret: Register = (program, finish) => {
  const command = program
    .command("secret")
    .description("list, get, rotate or delete generated secrets and certificates");
  const add = (verb: string, description: string, ...examples: string[]): Command =>
    withExamples(
      onCluster(
        command.command(verb).description(description),
        "work on this fleet's secrets, where a machine's own certificate is NAME@MACHINE",
      ),
      ...examples.map((words) => `secret ${verb} ${words}`.trim()),
    );
  const named = (...given: Parameters<typeof add>): Command =>
    add(...given).argument("<secret>", "the name of a generated secret or a certificate");

  onMachine(
    add("list", "show each one's keys, names, issuer, expiry and renewal, but no value", "", "--json"),
  ).action(list);
  onMachine(
    named("get", "print a secret's values; no other command prints one", "db password", "ca ca.crt > ca.pem"),
  )
    .argument("[key]", "print only this value, exactly as it is")
    .action(get);
  withChanges(
    named(
      "rotate",
      "replace passwords or a private key, and apply the result",
      "db --dry-run",
      "db password",
    ),
  )
    .argument("[key...]", "replace only these passwords; a certificate is rotated whole")
    .action(async (name: string, keys: string[], options: ChangeOptions & ClusterOptions) => {
      const fleet = await fleetOf(options);
      if (fleet) return printRotation(await fleet.rotateSecret(fleet.kube, name, keys), options);
      const { carryOut } = await import("../carry-out.ts");
      const words = ["secret", "rotate", name, ...keys];
      finish(
        await carryOut(
          { command: words.join(" "), rotate: { name, keys }, about: [`Secret/${name}`] },
          options,
          words,
          ["apply"],
        ),
      );
    });
  withChanges(
    named("delete", "delete a secret that no module declares; nothing else deletes one", "old-db"),
  ).action(remove);
  withExamples(command, "secret list", "secret get db password", "secret rotate ca");
};

/** Undefined without `--kubeconfig`. */
async function fleetOf(
  options: ChangeOptions & ClusterOptions,
): Promise<(typeof import("#kubernetes/fleet/secrets.ts") & { kube: Kube }) | undefined> {
  requireKubeconfig(options, "context");
  if (options.kubeconfig === undefined) return undefined;
  refuseLocalOptions(options);
  const kube = await (await import("#kubernetes/client/client.ts")).connect(options);
  return {
    ...(await import("#kubernetes/fleet/secrets.ts")),
    kube: options.dryRun ? kube.rehearsing() : kube,
  };
}

function printRotation(names: string[], { json, dryRun = false }: ChangeOptions): void {
  if (json) printJson({ version: 1, names, requested: !dryRun });
  else
    print(
      `${listed(names)} ${dryRun ? "would" : "will"} be made anew by the controller, and rolled out by the pools.\n`,
    );
}

async function listOnMachine({ root }: MachineOptions): Promise<ListedSecret[]> {
  const { realHost } = await import("#machine/host/real-host.ts");
  const { listSecrets } = await import("#machine/secrets.ts");
  const { statusOf } = await import("#machine/preview.ts");
  const host = realHost(root);
  const stored = listSecrets(host);
  return stored.some(({ type }) => type === "certificate") ? listSecrets(host, await statusOf(host)) : stored;
}

async function list(options: MachineOptions & ClusterOptions): Promise<void> {
  const { secretsText } = await import("#report/secrets.ts");
  const fleet = await fleetOf(options);
  const secrets = await (fleet ? fleet.listSecrets(fleet.kube) : listOnMachine(options));
  if (options.json) printJson({ version: 1, secrets });
  else print(secretsText(secrets, styleFor(process.stdout)));
}

async function get(
  name: string,
  key: string | undefined,
  options: MachineOptions & ClusterOptions,
): Promise<void> {
  const { realHost } = await import("#machine/host/real-host.ts");
  const { secretValuesOf } = await import("#machine/secrets.ts");
  const fleet = await fleetOf(options);
  const all = Object.entries(
    fleet ? await fleet.secretValuesOf(fleet.kube, name) : secretValuesOf(realHost(options.root), name),
  );
  const values = all.filter(([each]) => each === (key ?? each));
  if (values.length === 0)
    throw badInput(`${name} has no key ${key}`, `Its keys are ${all.map(([each]) => each).join(", ")}.`);
  if (options.json) return printJson({ version: 1, name, values: Object.fromEntries(values) });
  for (const [each, value] of values) {
    // A pipe gets the exact bytes. A terminal also gets a line end, so that the prompt starts on a new line.
    if (key !== undefined) print(value.endsWith("\n") || !process.stdout.isTTY ? value : `${value}\n`);
    else print(value.endsWith("\n") ? `${each}:\n${value}` : `${each}: ${value}\n`);
  }
}

async function remove(name: string, options: ChangeOptions & ClusterOptions): Promise<void> {
  const { root, json, dryRun = false } = options;
  const fleet = await fleetOf(options);
  const { realHost } = await import("#machine/host/real-host.ts");
  const { deleteSecret } = await import("#machine/secrets.ts");
  await (fleet
    ? fleet.deleteSecret(fleet.kube, name)
    : deleteSecret(realHost(root), name, {
        listener: new ProgressDisplay(),
        dryRun,
        lockWaitMs: lockWaitMs(options),
      }));
  if (json) printJson({ version: 1, name, deleted: !dryRun });
  else print(`${name} ${dryRun ? "would be" : "is"} deleted.\n`);
}
