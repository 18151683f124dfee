import { Option } from "commander";
import { badInput } from "#os/errors.ts";
import { exitOfPlan } from "../exit-codes.ts";
import {
  allowOption,
  documentsIn,
  refuseWarnings,
  type Register,
  repeated,
  withDocuments,
  withExamples,
  withReport,
  withStrict,
} from "../options.ts";
import { isOverSsh, overSsh } from "../ssh-options.ts";
import { runApply, type ApplyOptions } from "./apply.ts";

interface PlanOptions extends ApplyOptions {
  from?: string[];
}

export const plan: Register = (program, finish) => {
  const command = program
    .command("plan")
    .description("show what apply would change and what that would disturb, and write nothing");
  withStrict(withReport(withDocuments(command)))
    .option("--from <path>", "compare with these documents instead of a machine (repeats)", repeated)
    .option("--take", "plan as if what is found were taken")
    .option("--prune", "plan to release the modules that -f does not give")
    .addOption(allowOption("exit 3 above this level, or if a module waits"))
    .option("--exit-code", "exit 3 unless there is nothing to do")
    .addOption(
      new Option(
        "--format <format>",
        "markdown is for a pull request's comment, and is cut to fit GitHub's limit unless -v is given",
      )
        .choices(["text", "markdown"])
        .conflicts("json"),
    )
    .action(async (options: PlanOptions) => {
      finish(await (options.from ? compareSets(options) : runApply({ ...options, dryRun: true })));
    });
  withExamples(
    overSsh(command),
    "plan -f site/",
    "plan -f site/ -i hosts",
    "plan -f new/ --from old/ --allow reload",
    "plan -f new/ --from old/ --format markdown > comment.md",
  );
};

async function compareSets(options: PlanOptions): Promise<number> {
  if (isOverSsh(options)) throw badInput("--from compares documents, and asks no machine");
  const { show } = await import("../show.ts");
  const { compare } = await import("#machine/compare.ts");
  const { hostInfoFor } = await import("../host-info.ts");
  const from = await documentsIn(options.from, { identity: options.identity });
  const to = await documentsIn(options.file, options);
  if (!from || !to) throw badInput("--from needs -f, for the documents to compare with");
  const outcome = compare(from, to, { ...hostInfoFor([...from, ...to], options), now: Date.now() });
  if (options.strict) refuseWarnings(outcome);
  show(outcome, "plan", options);
  return exitOfPlan(outcome, options);
}
