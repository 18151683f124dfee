import type { ControllerSettings } from "#kubernetes/controller/term.ts";
import { must } from "#model/bug.ts";
import { CONTROLLER_ADDRESS } from "#os/daemon/address.ts";
import { onCluster, withSettings, type ClusterOptions } from "../cluster-options.ts";
import { asDaemon, timeBetween, type DaemonOptions, type Time } from "../daemon-options.ts";
import { GROUPS, withExamples, type Register } from "../options.ts";

const USUAL_LEASE_MS = 15_000;

interface ControllerOptions extends ClusterOptions, DaemonOptions, ControllerSettings {
  leaseDuration?: Time;
}

export const controller: Register = (program) => {
  const command = program
    .command("controller")
    .helpGroup(GROUPS.cluster)
    .description("roll pools and workloads, and keep Certificates");
  asDaemon(withSettings(onCluster(command)), CONTROLLER_ADDRESS)
    .option(
      "--lease-duration <time>",
      "how long a silent leader is waited for (default: 15s)",
      timeBetween("1s", "1h"),
    )
    .action(async (options: ControllerOptions) => {
      const { connect } = await import("#kubernetes/client/client.ts");
      const { runController } = await import("#kubernetes/controller/run.ts");
      await runController(await connect(options), options, {
        version: must(program.version(), "the version"),
        leaseMs: options.leaseDuration?.ms ?? USUAL_LEASE_MS,
        listen: options.listen,
        logLevel: options.logLevel ?? "info",
      });
    });
  withExamples(command, "controller --kubeconfig admin.yaml", "controller --namespace shop");
};
