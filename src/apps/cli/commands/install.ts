import type { ControllerSettings } from "../../../kubernetes/controller/term.ts";
import { onCluster, settingWords, withSettings, type ClusterOptions } from "../cluster-options.ts";
import { EXIT } from "../exit-codes.ts";
import { GROUPS, withExamples, type Register } from "../options.ts";
import { print, printJson } from "../terminal.ts";

interface InstallOptions extends ClusterOptions, ControllerSettings {
  image?: string;
  dryRun?: boolean;
  json?: boolean;
}

export const install: Register = (program, finish) => {
  const command = program
    .command("install")
    .helpGroup(GROUPS.cluster)
    .description("put Lightfoot's CRDs and RBAC into a cluster, or upgrade them");
  withSettings(onCluster(command))
    .option("--image <reference>", "also run the controller there, from this image")
    .option("--dry-run", "print the manifests, and reach no cluster")
    .option("--json", "print the manifests, or what was installed, as JSON")
    .action(async (options: InstallOptions) => {
      await run(options);
      finish(EXIT.done);
    });
  withExamples(command, "install", "install --image registry.example/lightfoot:1", "install --dry-run");
};

async function run(options: InstallOptions): Promise<void> {
  const { manifestsFor } = await import("../../../kubernetes/controller/manifests.ts");
  const { image, json } = options;
  const deployment = image === undefined ? undefined : { image, args: settingWords(options) };
  const manifests = manifestsFor({ ...options, deployment });
  if (options.dryRun) {
    if (json) return printJson({ apiVersion: "v1", kind: "List", items: manifests });
    const { yamlOf } = await import("../../../kubernetes/client/install.ts");
    return print(yamlOf(manifests));
  }
  const { connect } = await import("../../../kubernetes/client/client.ts");
  const { applyAll } = await import("../../../kubernetes/client/install.ts");
  const { appliedText } = await import("../../../report/applied.ts");
  const objects = await applyAll(await connect(options), manifests);
  if (json) return printJson({ version: 1, objects });
  print(appliedText(objects));
  if (!deployment)
    print("\nNow run lightfoot controller, or install again with --image to run it in the cluster.\n");
}
