import type { ControllerSettings } from "#kubernetes/controller/term.ts";
import { type FleetCommandOptions, onCluster, settingWords, withSettings } from "../cluster-options.ts";
import { GROUPS, withExamples, type Register } from "../options.ts";
import { print, printJson } from "../terminal.ts";

interface InstallOptions extends FleetCommandOptions, ControllerSettings {
  image?: string;
}

export const install: Register = (program) => {
  const command = program
    .command("install")
    .helpGroup(GROUPS.cluster)
    .description("put Lightfoot's CRDs and RBAC into a cluster, or upgrade them");
  withSettings(onCluster(command))
    .option("--image <reference>", "also run the controller there, from this image")
    .option("--dry-run", "print the manifests, and reach no cluster")
    .option("--json", "print the manifests, or what was installed, as JSON")
    .action(run);
  withExamples(command, "install", "install --image registry.example/lightfoot:1", "install --dry-run");
};

async function run(options: InstallOptions): Promise<void> {
  const { manifestsFor } = await import("#kubernetes/controller/manifests.ts");
  const { image, json } = options;
  const deployment = image === undefined ? undefined : { image, args: settingWords(options) };
  const manifests = manifestsFor({ ...options, deployment });
  if (options.dryRun) {
    if (json) return printJson({ apiVersion: "v1", kind: "List", items: manifests });
    const { yamlOf } = await import("#kubernetes/client/install.ts");
    return print(yamlOf(manifests));
  }
  const { connect } = await import("#kubernetes/client/client.ts");
  const { applyAll } = await import("#kubernetes/client/install.ts");
  const { appliedText } = await import("#report/applied.ts");
  const objects = await applyAll(await connect(options), manifests);
  if (json) return printJson({ version: 1, objects });
  print(appliedText(objects));
  if (!deployment)
    print("\nNow run lightfoot controller, or install again with --image to run it in the cluster.\n");
}
