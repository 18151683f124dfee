import { setTimeout as sleep } from "node:timers/promises";
import { badInput } from "../../../os/errors.ts";
import { clusterWords, type ClusterOptions } from "../cluster-options.ts";
import type { Time } from "../daemon-options.ts";
import { EXIT } from "../exit-codes.ts";
import { print, printJson, styleFor } from "../terminal.ts";
import { connect } from "../../../kubernetes/client/client.ts";
import { poolReports, reportOn, watching, type FleetWatch } from "../../../kubernetes/fleet/pool-report.ts";
import type { PoolReport } from "../../../model/pool-report.ts";
import { poolCommands, reasonOf } from "../../../report/pool/next.ts";
import { phaseText, poolText, progressBar } from "../../../report/pool/status.ts";
import { styleOf } from "../../../report/style.ts";

const REDRAW_MS = 250;
const FAILURES = ["Halted", "RenderFailed", "ApplyFailed", "Unhealthy"];

export interface PoolStatusOptions extends ClusterOptions {
  json?: boolean;
  verbose?: boolean;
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
