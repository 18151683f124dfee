import type { Command } from "commander";
import { onCluster } from "../cluster-options.ts";
import { timeBetween } from "../daemon-options.ts";
import type { PoolPlanOptions, PoolStatusOptions } from "../fleet/pool-show.ts";
import type { SteerOptions } from "../fleet/pool-steer.ts";
import type { Register } from "../options.ts";
import { allowOption, GROUPS, wholeNumber, withDocuments, withExamples, withJson } from "../options.ts";

export const pool: Register = (program, finish) => {
  const command = program
    .command("pool")
    .helpGroup(GROUPS.cluster)
    .description("watch, preview and steer the rollout of a pool of machines");
  const add = (verb: string, description: string, ...examples: string[]): Command => {
    const below = withJson(onCluster(command.command(verb).description(description)));
    if (verb === "status") below.argument("[name]", "the pool (default: every pool)");
    else below.argument("<name>", "the pool");
    return withExamples(below, ...examples);
  };
  const steering = (
    verb: "approve" | "pause" | "resume" | "rollback",
    description: string,
    ...examples: string[]
  ): Command =>
    add(verb, description, ...examples)
      .option("--dry-run", "show what would be done, and change nothing")
      .action(async (name: string, options: SteerOptions) =>
        finish(await (await import("../fleet/pool-steer.ts"))[verb](name, options)),
      );
  const time = timeBetween("1s", "7d");

  add(
    "status",
    "show a pool's conditions, where each machine stands, and what to do next",
    "pool status worker",
    "pool status worker --watch --timeout 30m",
  )
    .option("-w, --watch", "follow it until it is updated, or has failed")
    .option("--timeout <time>", "with --watch: give up after this long", time)
    .option("-v, --verbose", "show a row for every machine, and the revisions")
    .action(async (name: string | undefined, options: PoolStatusOptions) =>
      finish(await (await import("../fleet/pool-show.ts")).poolStatus(name, options)),
    );
  withDocuments(
    add(
      "plan",
      "show what a pool's machines would do, grouped by outcome; with -f, for unpublished documents",
      "pool plan worker -f site/",
      "pool plan worker -f site/ --allow reload",
    ),
  )
    .option("--prune", "plan to delete the published modules that -f does not give")
    .addOption(allowOption("exit 3 above this level, or if a module waits or a machine cannot plan"))
    .option("--exit-code", "exit 3 unless there is nothing to do")
    .option("--timeout <time>", "how long to wait for the machines (default: 1m)", time)
    .option("-v, --verbose", "name every machine")
    .action(async (name: string, options: PoolPlanOptions) =>
      finish(await (await import("../fleet/pool-show.ts")).poolPlan(name, options)),
    );
  steering(
    "approve",
    "approve, once, the plans that a pool's machines have reported so far",
    "pool approve worker --dry-run",
    "pool approve worker --approve 9f2c41d07ab3",
  )
    .option("--approve <id>", "approve only if they are still the plans that printed this ID")
    .option("-v, --verbose", "name every machine");
  steering("pause", "let no machine begin an update", "pool pause worker");
  steering("resume", "go on after a pause or a failure", "pool resume worker");
  steering(
    "rollback",
    "go back to earlier modules, each until it is changed",
    "pool rollback worker",
    "pool rollback worker --to 4",
  ).option(
    "--to <number>",
    "the revision to go back to (default: the last that every machine had)",
    wholeNumber,
  );
  withExamples(command, "pool status worker --watch", "pool plan worker -f site/", "pool rollback worker");
};
