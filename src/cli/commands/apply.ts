import { InputError } from "../../model/diagnostic.ts";
import { onCluster, refuseLocalOptions, requireKubeconfig, type ClusterOptions } from "../cluster-options.ts";
import type { Register } from "../command.ts";
import {
  withChanges,
  withDocuments,
  withExamples,
  withStrict,
  type ChangeOptions,
  type DocumentOptions,
} from "../options.ts";

export interface ApplyOptions extends ChangeOptions, DocumentOptions, ClusterOptions {
  take?: boolean;
  prune?: boolean;
  exitCode?: boolean;
}

export const apply: Register = (program, finish) => {
  const command = program
    .command("apply")
    .description("plan, apply and verify; with no -f, the documents that the machine keeps");
  onCluster(
    withStrict(withChanges(withDocuments(command))),
    "publish the documents to this cluster, for its pools to roll out",
  )
    .option("--take", "take what is found, for the modules given")
    .option("--prune", "release the modules that are not given")
    .action(async (options: ApplyOptions) => finish(await runApply(options)));
  withExamples(
    command,
    "apply -f site/",
    "apply -f secret.yaml",
    "apply -f site/ --kubeconfig admin.yaml",
    "apply -f site/ --approve 9f2c41d07ab3",
  );
};

export async function runApply(options: ApplyOptions): Promise<number> {
  const { file, take, prune } = options;
  if (prune && file === undefined) {
    throw new InputError([
      {
        message: "--prune needs -f, or it would release every module",
        hint: "Give the documents to keep, or use lightfoot release.",
      },
    ]);
  }
  requireKubeconfig(options, "context");
  if (options.kubeconfig !== undefined) {
    refuseLocalOptions(options);
    return (await import("../fleet/publish.ts")).publishDocuments(options);
  }
  const { carryOut, documentsIn, documentWords } = await import("../carry-out.ts");
  const documents = await documentsIn(file, options);
  if (documents?.some(({ kind }) => kind === "Pool"))
    process.stderr.write(
      "A Pool means nothing to one machine, and is left out. With --kubeconfig, apply publishes to a fleet.\n",
    );
  const given = documents?.flatMap(({ kind, name }) => (kind === "Module" ? name : []));
  const flags = [...(take ? ["--take"] : []), ...(prune ? ["--prune"] : [])];
  const words = ["apply", ...documentWords(options), ...flags];
  const wish = {
    command: ["apply", ...flags].join(" "),
    documents,
    prune,
    take: take ? (given ?? ("all" as const)) : [],
    retry: true,
    forceFile: true,
  };
  return carryOut(wish, options, words, flags.length > 0 ? words : ["apply"]);
}
