import { requestOverrides } from "../../../kubernetes/fleet/overrides.ts";
import { connect } from "../../../kubernetes/client/client.ts";
import { InputError } from "../../../model/diagnostic.ts";
import type { OverrideType } from "../../../model/machine.ts";
import { printable, table } from "../../../report/style.ts";
import type { ClusterOptions } from "../cluster-options.ts";
import { EXIT } from "../exit-codes.ts";
import { print, printJson } from "../terminal.ts";

export interface FleetOverrideOptions extends ClusterOptions {
  machine?: string;
  pool?: string;
  reason?: string;
  dryRun?: boolean;
  json?: boolean;
}

/** `take` and `force`, for machines of a fleet. */
export async function overrideInFleet(
  type: OverrideType,
  modules: string[],
  options: FleetOverrideOptions,
): Promise<number> {
  const { machine, pool, reason, dryRun = false } = options;
  if (machine === undefined && pool === undefined)
    throw new InputError([{ message: `in a fleet, ${type} needs --machine NAME or --pool NAME` }]);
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
