import { DASHBOARD_ADDRESS, spellAddress, type ListenAddress } from "#os/daemon/address.ts";
import { badInput } from "#os/errors.ts";
import type { OpenSource } from "../../web/source.ts";
import { clusterWords, onCluster, type ClusterOptions } from "../cluster-options.ts";
import { address } from "../daemon-options.ts";
import type { DocumentOptions, Register } from "../options.ts";
import { documentWords, optionWords, refuseBarePrune, withDocuments, withExamples } from "../options.ts";
import { print, printWarnings } from "../terminal.ts";

interface UiOptions extends DocumentOptions, ClusterOptions {
  root?: string;
  listen?: ListenAddress;
}

const EXPOSED = {
  message: "other machines can reach the dashboard, and its traffic and token are not encrypted",
  hint: "On a network that you do not trust, listen on loopback and use ssh -L.",
};

export const ui: Register = (program) => {
  const command = program
    .command("ui")
    .description("serve a read-only dashboard of this machine, or of a fleet");
  withDocuments(command)
    .option("--prune", "plan to release the modules that -f does not give")
    .option("--root <dir>", "show this folder as if it were /");
  onCluster(command, "show the pools of this cluster")
    .option(
      "--listen <address>",
      `where to serve it (default: ${spellAddress(DASHBOARD_ADDRESS)}, or a free port)`,
      address,
    )
    .action(async (options: UiOptions) => {
      const { serveDashboard } = await import("../../web/serve.ts");
      const { nextSignal } = await import("#os/daemon/waiting.ts");
      const isFleet = (options.kubeconfig ?? options.context) !== undefined;
      const dashboard = await serveDashboard(await (isFleet ? ofFleet : ofMachine)(options), options.listen);
      // Other commands ignore SIGHUP, so that they can finish a change. The dashboard must end with its terminal.
      const ended = Promise.race([nextSignal(), new Promise((resolve) => process.on("SIGHUP", resolve))]);
      if (dashboard.isExposed) printWarnings([EXPOSED]);
      print(`${dashboard.url}\n`);
      process.stderr.write("Open this address. Whoever has it can read the dashboard, until Ctrl-C.\n");
      await ended;
      dashboard.close();
    });
  withExamples(command, "ui", "ui -f site/", "ui --kubeconfig admin.yaml --listen 127.0.0.1:8080");
};

async function ofMachine(options: UiOptions): Promise<OpenSource> {
  refuseBarePrune(options);
  const { root, file: files = [], identity: identities = [], prune = false } = options;
  const { machineSource } = await import("../../web/machine-source.ts");
  const words = ["apply", ...documentWords(options), ...optionWords({ "--prune": prune })];
  return machineSource({ root, files, identities, prune, words });
}

async function ofFleet(options: UiOptions): Promise<OpenSource> {
  if ((options.root ?? options.file ?? options.identity ?? options.prune) !== undefined)
    throw badInput(
      "--root, -f, --identity and --prune are for one machine, and --kubeconfig is for a fleet",
      "To preview documents on a pool's machines, use lightfoot pool plan NAME -f PATH.",
    );
  const { connect } = await import("#kubernetes/client/client.ts");
  const { fleetSource } = await import("../../web/fleet-source.ts");
  return fleetSource(await connect(options), clusterWords(options));
}
