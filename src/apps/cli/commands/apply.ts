import { onCluster, refuseLocalOptions, requireKubeconfig, type ClusterOptions } from "../cluster-options.ts";
import {
  type ChangeOptions,
  type DocumentOptions,
  documentsIn,
  documentWords,
  optionWords,
  refuseBarePrune,
  type Register,
  withChanges,
  withDocuments,
  withExamples,
  withStrict,
} from "../options.ts";
import { isOverSsh, overSsh, type SshOptions } from "../ssh-options.ts";

export interface ApplyOptions extends ChangeOptions, DocumentOptions, ClusterOptions, SshOptions {
  take?: boolean;
  exitCode?: boolean;
}

export const apply: Register = (program, finish) => {
  const command = program
    .command("apply")
    .description("bring the machine in line with the documents; with no -f, with those applied before");
  onCluster(
    withStrict(withChanges(withDocuments(command))),
    "publish the documents to this cluster, for its pools to roll out",
  )
    .option("--take", "take over what was there first and differs, for the modules given")
    .option("--prune", "release the modules that -f does not give")
    .action(async (options: ApplyOptions) => finish(await runApply(options)));
  overSsh(command);
  withExamples(
    command,
    "apply -f site/",
    "apply -f secret.yaml",
    "apply -f site/ -i hosts --canary 1 --soak 1m",
    "apply -f site/ --kubeconfig admin.yaml",
    "apply -f site/ --approve 9f2c41d07ab3",
  );
};

export async function runApply(options: ApplyOptions): Promise<number> {
  const { file, take, prune } = options;
  refuseBarePrune(options);
  requireKubeconfig(options, "context");
  if (isOverSsh(options)) return (await import("../ssh/commands.ts")).applyOverSsh(options);
  if (options.kubeconfig !== undefined) {
    refuseLocalOptions(options);
    return (await import("../fleet/publish.ts")).publishDocuments(options);
  }
  const { carryOut } = await import("../carry-out.ts");
  const { applying } = await import("#machine/request.ts");
  const { realHost } = await import("#machine/host/real-host.ts");
  const { ParseCache } = await import("#machine/parse-cache.ts");
  const parseCache = new ParseCache(() => realHost(options.root).files);
  const documents = await documentsIn(file, options, { parser: parseCache, runsCommands: true });
  if (documents?.some(({ kind }) => kind === "Pool"))
    process.stderr.write(
      "One machine takes only the vars of a Pool, and gets every module. With --kubeconfig, apply publishes to a fleet.\n",
    );
  const given = documents?.flatMap(({ kind, name }) => (kind === "Module" ? name : []));
  const flags = optionWords({ "--take": take, "--prune": prune });
  const words = ["apply", ...documentWords(options), ...flags];
  const asked = {
    command: ["apply", ...flags].join(" "),
    ...applying(documents, options.approve),
    follow: given ?? ("all" as const),
    prune,
    take: take ? (given ?? ("all" as const)) : [],
    forceFile: true,
  };
  return carryOut(asked, { ...options, parseCache }, words, flags.length > 0 ? words : ["apply"]);
}
