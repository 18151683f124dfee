import { connect } from "#kubernetes/client/client.ts";
import { hasCode } from "#kubernetes/client/errors.ts";
import { yamlOf } from "#kubernetes/client/install.ts";
import {
  credentialsFor,
  joinWarnings,
  kubeconfigFor,
  machineFor,
  writeMachine,
} from "#kubernetes/fleet/join.ts";
import { isObjectName, placeOfMachine } from "#kubernetes/fleet/resources.ts";
import { readFleet, renderLocally } from "#kubernetes/fleet/unpublished.ts";
import { badInput } from "#os/errors.ts";
import type { FleetCommandOptions } from "../cluster-options.ts";
import { refuseWarnings } from "../options.ts";
import { print, printJson, printWarnings } from "../terminal.ts";

export interface JoinOptions extends FleetCommandOptions {
  label?: Record<string, string>;
  group?: string[];
  adopt?: boolean;
  address?: string;
  server?: string;
  strict?: boolean;
}

/** Only the kubeconfig goes to standard output, so that it can be redirected. */
export async function joinMachine(name: string, options: JoinOptions): Promise<void> {
  if (!isObjectName(name) || placeOfMachine(name).name !== `machine-${name}`)
    throw badInput("Kubernetes does not take this name", "Use up to 192 small letters, digits, '-' and '.'.");
  const kube = await connect(options);
  const fleet = await readFleet(kube);
  const before = fleet.Machine.find(({ metadata }) => metadata.name === name);
  const wanted = machineFor({ ...options, name, labels: options.label ?? {}, groups: options.group }, before);
  await writeMachine(kube.rehearsing(), wanted).catch((error: unknown) => {
    throw hasCode(error, 422) ? badInput(error.message) : error;
  });
  const warnings = joinWarnings(
    wanted,
    await renderLocally(kube, {
      ...fleet,
      Machine: [...fleet.Machine.filter((each) => each !== before), wanted],
    }),
    fleet,
  );
  if (options.strict) refuseWarnings({ warnings });
  const say = (line: string): void => void process.stderr.write(`${line}\n`);
  printWarnings(warnings);
  if (options.dryRun) return say(`Machine ${name} would be ${before ? "given another token" : "made"}.`);

  const token = await credentialsFor(kube, await writeMachine(kube, wanted));
  const kubeconfig = kubeconfigFor(kube, name, token, options.server);
  if (options.json) printJson(kubeconfig);
  else print(yamlOf([kubeconfig]));
  say(
    `Machine ${name} has joined. Put the kubeconfig on it, for root alone, and run: lightfoot agent --install --kubeconfig FILE`,
  );
}
