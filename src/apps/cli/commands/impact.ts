import { Option } from "commander";
import { badInput } from "#os/errors.ts";
import { diagnosticLines } from "#report/diagnostics.ts";
import { namespaceName, onCluster } from "../cluster-options.ts";
import { EXIT } from "../exit-codes.ts";
import type { ImpactQuestion } from "../impact/index.ts";
import { GROUPS, repeated, withExamples, withIdentity, withJson, type Register } from "../options.ts";
import { print, printJson, styleFor } from "../terminal.ts";

interface ImpactOptions extends ImpactQuestion {
  exitCode?: boolean;
  json?: boolean;
}

export const impact: Register = (program, finish) => {
  const command = program
    .command("impact")
    .helpGroup(GROUPS.cluster)
    .description("show which workloads new Secrets and ConfigMaps would roll, and for which keys")
    .option(
      "-f, --file <path>",
      "the new manifests: a file, a folder or - (repeats); without it, show the keys that each workload uses",
      repeated,
    )
    .addOption(
      new Option("--from <path>", "compare with these manifests instead of a cluster (repeats)")
        .argParser<string[]>(repeated)
        .conflicts(["kubeconfig", "context"]),
    );
  withJson(withIdentity(onCluster(command)))
    .option(
      "-n, --namespace <name>",
      "the namespace of manifests that name none (default: the context's, or default)",
      namespaceName,
    )
    .option("--reloader-annotations", "honour Reloader's annotations, as a controller with this option does")
    .option("--exit-code", "exit 3 if a workload would roll, or its roll would wait")
    .action(async (options: ImpactOptions) => finish(await run(options)));
  withExamples(
    command,
    "impact -f new-secret.yaml",
    "impact -f new-secret.yaml --from deploy/ --exit-code",
    "impact -n shop",
  );
};

async function run(options: ImpactOptions): Promise<number> {
  if (options.file?.includes("-") && options.from?.includes("-"))
    throw badInput("-f and --from cannot both read standard input");
  const { findImpact } = await import("../impact/index.ts");
  const { impactJson, impactText, usesText } = await import("#report/impact.ts");
  const found = await findImpact(options);
  const style = styleFor(process.stdout);
  if (options.json) printJson(impactJson(found));
  else {
    const warnings = found.warnings.flatMap((message) => diagnosticLines({ message }, "warning", style));
    print(`${[...warnings, ...(options.file ? impactText : usesText)(found, style)].join("\n")}\n`);
  }
  const wouldRoll = found.workloads.some(({ effect }) => effect !== "none" && effect !== "stale");
  return options.exitCode && wouldRoll ? EXIT.waiting : EXIT.done;
}
