import { noSuch } from "../../../kubernetes/fleet/lookup.ts";
import { previewOnMachines } from "../../../kubernetes/fleet/preview.ts";
import { connect, type Kube } from "../../../kubernetes/client/client.ts";
import { exceeds, LEVELS, type Level } from "../../../model/disruption.ts";
import { badInput } from "../../../os/errors.ts";
import { outcomesText } from "../../../report/pool/outcomes.ts";
import { willDrain } from "../../../fleet/rollout/facts.ts";
import { groupOutcomes, reportedPlanOf, type MachinePlan } from "../../../fleet/rollout/outcomes.ts";
import type { ClusterOptions } from "../cluster-options.ts";
import type { Time } from "../daemon-options.ts";
import { EXIT } from "../exit-codes.ts";
import type { DocumentOptions } from "../options.ts";
import { print, printJson, ProgressDisplay, styleFor } from "../terminal.ts";
import { readUnpublished } from "./publish.ts";
import { reportOn, watching } from "../../../kubernetes/fleet/pool-report.ts";

const USUAL_TIMEOUT_MS = 60_000;

export interface PoolPlanOptions extends ClusterOptions, DocumentOptions {
  json?: boolean;
  verbose?: boolean;
  prune?: boolean;
  allow?: Level;
  exitCode?: boolean;
  timeout?: Time;
}

export async function poolPlan(name: string, options: PoolPlanOptions): Promise<number> {
  if (options.prune && !options.file) throw badInput("--prune needs -f");
  const kube = await connect(options);
  const report = options.file ? undefined : await watching(kube, (watch) => reportOn(watch, name));
  const groups = groupOutcomes(
    report ? report.machines.map(reportedPlanOf) : await previewed(kube, name, options),
  );
  const level = LEVELS.findLast((each) => groups.some((group) => group.level === each)) ?? "none";
  if (options.json) printJson({ version: 1, pool: name, level, approval: report?.approval, groups });
  else print(outcomesText(groups, { style: styleFor(process.stdout), verbose: options.verbose === true }));

  if (groups.length > 0 && groups.every(({ error }) => error)) return EXIT.failed;
  const isUnsure = groups.some(({ error, waiting }) => error !== undefined || waiting.length > 0);
  if (options.allow !== undefined && (isUnsure || exceeds(level, options.allow))) return EXIT.waiting;
  const hasWork = isUnsure || level !== "none" || groups.some(({ changes }) => changes > 0);
  return options.exitCode && hasWork ? EXIT.waiting : EXIT.done;
}

async function previewed(kube: Kube, name: string, options: PoolPlanOptions): Promise<MachinePlan[]> {
  const { renders } = await readUnpublished(kube, options);
  const own = renders.find((pool) => pool.name === name);
  const names = renders.map((pool) => pool.name);
  if (!own) throw noSuch("Pool", name, names);
  const progress = new ProgressDisplay();
  const timeoutMs = options.timeout?.ms ?? USUAL_TIMEOUT_MS;
  return watching(kube, async (watch) => {
    const plans = await previewOnMachines(kube, watch, own.targets, timeoutMs, (answered, asked) =>
      progress.progress(`${answered} of ${asked} machines have planned`),
    );
    const drains = (plan: MachinePlan): boolean => willDrain({ node: watch.nodes.get(plan.machine) }, plan);
    await watch.drains.look(plans.filter(drains).map(({ machine }) => machine));
    return plans.map((plan) => (drains(plan) ? { ...plan, drain: watch.drains.of(plan.machine) } : plan));
  }).finally(() => progress.stop());
}
