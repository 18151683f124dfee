import { badInput } from "#os/errors.ts";
import type { FleetCommandOptions } from "../cluster-options.ts";
import type { OverrideOptions } from "../commands/override.ts";
import { EXIT } from "../exit-codes.ts";
import { print, printJson, styleFor } from "../terminal.ts";
import { groupOutcomes, reportedPlanOf } from "#fleet/rollout/outcomes.ts";
import { approvalsAfter, resumeChange, rollbackChange } from "#fleet/steer.ts";
import { connect, type Kube } from "#kubernetes/client/client.ts";
import { getExisting, POOLS } from "#kubernetes/fleet/resources.ts";
import { awaitObserved } from "#kubernetes/fleet/observed.ts";
import { requestOverrides } from "#kubernetes/fleet/overrides.ts";
import { reportOn, watching } from "#kubernetes/fleet/pool-report.ts";
import { specOf } from "#kubernetes/fleet/reading.ts";
import { snapshotReader } from "#kubernetes/fleet/rollback.ts";
import type { OverrideType } from "#model/machine.ts";
import { counted } from "#model/wording.ts";
import { outcomesText } from "#report/pool/outcomes.ts";
import { phaseText } from "#report/pool/status.ts";
import { printable, table } from "#report/style.ts";

export interface SteerOptions extends FleetCommandOptions {
  approve?: string;
  to?: number;
}

export async function pause(name: string, options: SteerOptions): Promise<number> {
  const kube = await connect(options);
  await getExisting(kube, POOLS, name);
  return change(kube, name, { paused: true }, "paused", options);
}

export async function resume(name: string, options: SteerOptions): Promise<number> {
  const kube = await connect(options);
  return change(kube, name, resumeChange(await getExisting(kube, POOLS, name)), "resumed", options);
}

export async function rollback(name: string, options: SteerOptions): Promise<number> {
  const kube = await connect(options);
  const pool = await getExisting(kube, POOLS, name);
  const { change: spec, to } = await rollbackChange(
    { name, spec: specOf(pool), status: pool.status },
    options.to,
    snapshotReader(kube, pool),
  );
  return change(kube, name, spec, `set to revision ${to.name}`, options, { revision: to.name });
}

export async function approve(name: string, options: SteerOptions): Promise<number> {
  const kube = await connect(options);
  const { report, earlier } = await watching(kube, (watch) => ({
    report: reportOn(watch, name),
    earlier: watch.pools.get(name)?.spec?.approved,
  }));
  const waiting = report.machines.filter(({ plan }) => plan?.awaitsApproval);
  const groups = groupOutcomes(waiting.map(reportedPlanOf));
  const isVoid = options.approve !== undefined && options.approve.trim().toLowerCase() !== report.approval;
  if (!options.json && groups.length > 0)
    print(outcomesText(groups, { style: styleFor(process.stdout), verbose: options.verbose === true }));
  const details = { approval: report.approval, groups };
  if (isVoid || waiting.length === 0) {
    const why = isVoid
      ? `Approval ${options.approve} is void: it was used, or the plans differ.`
      : "No plan waits for an approval.";
    if (options.json) printJson({ version: 1, pool: name, done: false, ...details });
    else print(`${why}\n`);
    return isVoid ? EXIT.waiting : EXIT.done;
  }
  const approved = approvalsAfter(report, Array.isArray(earlier) ? earlier : []);
  return change(
    kube,
    name,
    { approved },
    `approved for ${counted(waiting.length, "plan")} (${report.approval})`,
    options,
    details,
  );
}

async function change(
  kube: Kube,
  name: string,
  spec: object,
  result: string,
  { json, dryRun }: SteerOptions,
  details: object = {},
): Promise<number> {
  await (dryRun ? kube.rehearsing() : kube).patch(POOLS, { name }, { spec });
  const conditions = dryRun ? undefined : (await awaitObserved(kube, name))?.status?.conditions;
  if (json) printJson({ version: 1, pool: name, done: !dryRun, ...details, conditions });
  else if (dryRun) print(`Pool ${name} would be ${result}.\n`);
  else
    print(
      `Pool ${name} is ${result}.\n${conditions ? phaseText(conditions) : "No controller has taken this up yet."}\n`,
    );
  return EXIT.done;
}

/** `take` and `force`, for machines of a fleet. */
export async function overrideInFleet(
  type: OverrideType,
  modules: string[],
  options: OverrideOptions,
): Promise<number> {
  const { machine, pool, reason, dryRun = false } = options;
  if (machine === undefined && pool === undefined)
    throw badInput(`in a fleet, ${type} needs --machine NAME or --pool NAME`);
  const kube = await connect(options);
  const requested = await requestOverrides(dryRun ? kube.rehearsing() : kube, {
    type,
    modules,
    machine,
    pool,
    reason,
  });
  if (options.json) printJson({ version: 1, type, done: !dryRun, requested });
  else if (requested.length === 0)
    print(`Nothing is ${type === "take" ? "held" : "drifted"} there, so there is nothing to ${type}.\n`);
  else {
    const rows = table(requested.map((each) => [each.machine, each.module, printable(each.covers)]));
    const said = `The ${type} ${dryRun ? "would cover" : "covers"} this and nothing later. It goes ahead as the pool allows: see lightfoot pool status.`;
    print(`${rows.join("\n")}\n\n${said}\n`);
  }
  return EXIT.done;
}
