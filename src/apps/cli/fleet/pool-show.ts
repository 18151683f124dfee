import { setTimeout as sleep } from "node:timers/promises";
import { willDrain } from "#fleet/rollout/facts.ts";
import { groupOutcomes, reportedPlanOf, type MachinePlan } from "#fleet/rollout/outcomes.ts";
import { connect, type Kube } from "#kubernetes/client/client.ts";
import { type FleetWatch, poolReports, reportOn, watching } from "#kubernetes/fleet/pool-report.ts";
import { previewOnMachines } from "#kubernetes/fleet/preview.ts";
import { noSuch } from "#kubernetes/fleet/resources.ts";
import { exceeds, isUndeclared, LEVELS, type Level } from "#model/disruption.ts";
import { badInput } from "#os/errors.ts";
import { outcomesText } from "#report/pool/outcomes.ts";
import { clusterWords, type FleetCommandOptions } from "../cluster-options.ts";
import type { Time } from "../daemon-options.ts";
import { EXIT } from "../exit-codes.ts";
import type { DocumentOptions } from "../options.ts";
import { print, printJson, ProgressDisplay, styleFor } from "../terminal.ts";
import type { PoolReport } from "#model/pool-report.ts";
import { poolCommands, reasonOf } from "#report/pool/next.ts";
import { phaseText, poolText, progressBar } from "#report/pool/status.ts";
import { styleOf } from "#report/style.ts";
import { readUnpublished } from "./publish.ts";

const REDRAW_MS = 250;
const FAILURES = ["Halted", "RenderFailed", "ApplyFailed", "Unhealthy"];

export interface PoolStatusOptions extends FleetCommandOptions {
  watch?: boolean;
  timeout?: Time;
}

export async function poolStatus(name: string | undefined, options: PoolStatusOptions): Promise<number> {
  if (options.watch && name === undefined) throw badInput("--watch needs the name of a pool");
  if (options.timeout && !options.watch) throw badInput("--timeout needs --watch");
  return watching(await connect(options), async (watch) => {
    const hasEnded = name !== undefined && options.watch ? await follow(watch, name, options) : true;
    await watch.lookAtDrains();
    const reports = name === undefined ? poolReports(watch, Date.now()) : [reportOn(watch, name)];
    const look = { style: styleFor(process.stdout), verbose: options.verbose === true };
    if (options.json) printJson(name === undefined ? { version: 1, pools: reports } : reports[0]!);
    else
      print(
        reports
          .map((report) => poolText(report, poolCommands(report, clusterWords(options)), look))
          .join("\n") || "The cluster has no pools.\n",
      );
    const codes = reports.map(exitOf);
    if (codes.includes(EXIT.failed)) return EXIT.failed;
    return codes.includes(EXIT.waiting) ? EXIT.waiting : hasEnded ? EXIT.done : EXIT.failed;
  });
}

function exitOf(report: PoolReport): number {
  const reasons = ["Stalled", "Degraded"].flatMap((type) => reasonOf(report, type) ?? []);
  if (reasons.some((reason) => FAILURES.includes(reason))) return EXIT.failed;
  return reasons.length > 0 ? EXIT.waiting : EXIT.done;
}

/** Progress goes to standard error. False if the time ran out. */
async function follow(watch: FleetWatch, name: string, { timeout }: PoolStatusOptions): Promise<boolean> {
  const { stderr } = process;
  const isTerminal = stderr.isTTY && process.env.TERM !== "dumb";
  const deadline = performance.now() + (timeout?.ms ?? Infinity);
  for (let shown = ""; ; await sleep(REDRAW_MS)) {
    const report = reportOn(watch, name);
    const hasEnded =
      report.current &&
      (reasonOf(report, "Updated") !== undefined || FAILURES.includes(reasonOf(report, "Stalled") ?? ""));
    const said = (report.warnings[0] ?? phaseText(report.conditions)).replaceAll("\n", " ");
    const room = isTerminal
      ? Math.max(stderr.columns - progressBar(report, styleOf({ isColoured: false })).length - 3, 0)
      : Infinity;
    const line = `${progressBar(report, styleFor(stderr))}  ${said.slice(0, room)}`;
    if (line !== shown) stderr.write(isTerminal ? `\r\x1b[K${line}` : `${line}\n`);
    shown = line;
    if (!hasEnded && performance.now() < deadline) continue;
    if (isTerminal) stderr.write("\r\x1b[K");
    return hasEnded;
  }
}

const USUAL_TIMEOUT_MS = 60_000;

export interface PoolPlanOptions extends FleetCommandOptions, DocumentOptions {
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
  const guesses = groups.some(({ disruptions }) => disruptions.some(isUndeclared));
  if (options.allow !== undefined && (isUnsure || guesses || exceeds(level, options.allow)))
    return EXIT.waiting;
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
