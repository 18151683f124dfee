// The commands that `-H` or `-i` sends to other machines.
import type { Document } from "#config/documents/document.ts";
import { DEFAULT_LOCK_WAIT_MS } from "#machine/state.ts";
import { validateByPool } from "#machine/validate.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { exceeds } from "#model/disruption.ts";
import { distinctBy } from "#model/distinct.ts";
import { groupBy } from "#model/group-by.ts";
import { canonicalJson } from "#model/value.ts";
import { counted, listed } from "#model/wording.ts";
import { badInput } from "#os/errors.ts";
import { fleetMarkdown } from "#report/fleet/markdown.ts";
import { fleetCommands } from "#report/fleet/next.ts";
import { fleetJson, headOf, levelOfFleet, type FleetResult } from "#report/fleet/result.ts";
import { linesOfSpans } from "#report/fleet/spans.ts";
import { fleetText, headLine, oneLine } from "#report/fleet/text.ts";
import { joinParagraphs } from "#report/style.ts";
import { Fleet, type FleetCommand } from "#ssh/fleet/index.ts";
import { readInventory, withHosts, type Inventory } from "#ssh/inventory/index.ts";
import { askSecret } from "#ssh/session/index.ts";
import type { ApplyOptions } from "../commands/apply.ts";
import { EXIT } from "../exit-codes.ts";
import { documentsIn, documentWords, lockWaitMs, optionWords, refuseWarnings } from "../options.ts";
import { sshWords } from "../ssh-options.ts";
import { ask, canAsk, print, printJson, styleFor } from "../terminal.ts";
import { LiveView } from "./live-view.ts";

type Options = ApplyOptions & { keep?: boolean };

type Particulars = Pick<FleetCommand, "site" | "rollback" | "asked" | "takesAll"> & {
  /** They repeat the command, without the options that reach the machines. */
  words: string[];
  warnings?: Diagnostic[];
};

export async function applyOverSsh(options: Options): Promise<number> {
  const { file, identity, take, prune = false, reason } = options;
  const documents = await documentsIn(file, options, { runsCommands: true });
  if (documents && !documents.some(({ kind }) => kind === "Module"))
    throw badInput(
      "there is no Module among the documents",
      "A machine keeps only the values that it uses, so give the modules along with what they read.",
    );
  const inventory = await readInventory(options, documents ?? []);
  const warnings = documents ? warningsIn(documents, inventory) : [];
  if (options.strict) refuseWarnings({ warnings });
  const flags = optionWords({ "--take": take, "--prune": prune });
  return carryOut(inventory, options, {
    site: documents && { documents, file: file!, identity, prune },
    asked: { command: ["apply", ...flags].join(" "), reason, retry: true },
    takesAll: take,
    words: ["apply", ...documentWords(options), ...flags],
    warnings,
  });
}

export async function steerOverSsh(
  verb: "take" | "force" | "release",
  modules: string[],
  options: Options,
): Promise<number> {
  const { keep, reason } = options;
  const words = [verb, ...modules, ...optionWords({ "--keep": keep })];
  const asked = { command: words.join(" "), reason, keep, [verb]: modules };
  return carryOut(await readInventory(options, []), options, { asked, words });
}

export async function rollbackOverSsh(entry: number | undefined, options: Options): Promise<number> {
  const inventory = await readInventory(options, []);
  if (entry !== undefined && inventory.chosen.size > 1)
    throw badInput(
      "each machine numbers its own history",
      "Leave the number out, or choose one machine with --limit.",
    );
  const words = ["rollback", ...(entry === undefined ? [] : [String(entry)])];
  const asked = { command: words.join(" "), reason: options.reason, retry: true as const };
  return carryOut(inventory, options, { rollback: { entry }, asked, words });
}

export async function statusOverSsh(options: Options): Promise<number> {
  return carryOut(await readInventory(options, []), options, { words: ["apply"] }, "status");
}

export async function historyOverSsh(entry: number | undefined, options: Options): Promise<number> {
  const look = { style: styleFor(process.stdout), verbose: entry !== undefined };
  const machines = await withFleet(await readInventory(options, []), options, (fleet) =>
    fleet.history(entry, { verbose: look.verbose }),
  );
  const hasError = machines.some((each) => each.hasError);
  if (
    entry !== undefined &&
    !hasError &&
    machines.every(({ shown }) => shown[0]?.report.entries.length === 0)
  )
    throw badInput(`no machine's history has an entry ${entry}`, "See lightfoot history.");
  const linesOf = (machine: (typeof machines)[number]): string[] =>
    machine.shown[0]
      ? [look.style.bold(oneLine(machine.name)), ...linesOfSpans(machine.shown[0].text, look.style)]
      : [headLine([machine], look)];
  if (options.json)
    printJson({
      version: 1,
      machines: machines.map((each) => ({ ...headOf(each), report: each.shown[0]?.report })),
    });
  else print(joinParagraphs(machines.map(linesOf)));
  return hasError ? EXIT.failed : EXIT.done;
}

/** Finds what is wrong with the documents themselves, with file and line, before any machine is asked. */
function warningsIn(documents: Document[], inventory: Inventory): Diagnostic[] {
  const selectors = documents.flatMap((each) => (each.kind === "Pool" ? each.settings.moduleSelector : []));
  const all = withHosts(documents, inventory);
  return validateByPool(all, selectors.length > 0 ? distinctBy(selectors, canonicalJson) : [{}], {
    isWhole: false,
  });
}

async function withFleet<T>(
  inventory: Inventory,
  options: Options,
  work: (fleet: Fleet, view: LiveView) => Promise<T>,
): Promise<T> {
  const sudoPassword = options.askSudoPassword ? await askSecret("Password for sudo: ") : undefined;
  const view = new LiveView();
  const fleet = new Fleet(inventory, {
    sshConfig: options.sshConfig,
    sudoPassword,
    root: options.root,
    watcher: view,
  });
  const interrupted = (signal: NodeJS.Signals): void => {
    const changing = fleet.changing();
    view.event(
      undefined,
      changing.length > 0
        ? `Interrupted. ${listed(changing)} will finish the change under way, and no other begins. Run the command again to see the outcome and go on.`
        : "Interrupted. No machine is amid a change. Run the command again to go on.",
    );
    view.stop();
    process.kill(process.pid, signal);
  };
  process.once("SIGINT", interrupted).once("SIGTERM", interrupted);
  try {
    return await work(fleet, view);
  } finally {
    view.stop();
    await fleet.close();
    process.off("SIGINT", interrupted).off("SIGTERM", interrupted);
  }
}

async function carryOut(
  inventory: Inventory,
  options: Options,
  { words, warnings = [], ...particulars }: Particulars,
  mode: FleetCommand["mode"] = options.dryRun ? "plan" : "apply",
): Promise<number> {
  const { allow, reason, json, maxUnavailable, canary, soak, verbose = false } = options;
  const confirm = (plans: FleetResult): Promise<boolean> => {
    process.stderr.write(`${fleetText(plans, "plan", [], { style: styleFor(process.stderr), verbose })}\n`);
    const waiting = plans.machines.filter(({ state }) => state === "AwaitingApproval");
    return ask(`Go ahead with this ${levelOfFleet(waiting)} on ${counted(waiting.length, "machine")}?`);
  };
  const command: FleetCommand = {
    ...particulars,
    mode,
    lockWaitMs: lockWaitMs(options) ?? DEFAULT_LOCK_WAIT_MS,
    text: { verbose },
    pace: { maxUnavailable, canary, soakMs: soak?.ms },
    allow,
    approve: options.approve?.trim().toLowerCase(),
  };
  const found = await withFleet(inventory, options, async (fleet, view) => {
    if (options.strict)
      refuseWarnings({ warnings: warningsOfAll(await fleet.run({ ...command, mode: "plan" })) });
    const mayAsk = canAsk() && !json;
    return fleet.run({
      ...command,
      confirm: mayAsk ? (plans) => view.whileAsking(() => confirm(plans)) : undefined,
    });
  });
  const result = { ...found, warnings: [...warnings, ...found.warnings] };
  const tense = mode === "apply" ? "applied" : mode;
  const look = { style: styleFor(process.stdout), verbose };
  const reach = [
    ...sshWords(options),
    ...optionWords({ "--root": options.root, "--allow": allow, "--reason": reason }),
  ];
  if (json) printJson(fleetJson(result, { withPools: mode === "status" }));
  else if (options.format === "markdown") print(fleetMarkdown(result, look));
  else print(fleetText(result, tense, fleetCommands(result, tense, { words, reach }), look));
  return exitOf(result, mode, options);
}

function warningsOfAll({ machines, warnings }: FleetResult): Diagnostic[] {
  const own = machines.flatMap(({ name, shown }) =>
    shown.flatMap(({ report }) => report.warnings.map((text) => ({ name, text }))),
  );
  const alike = Array.from(
    groupBy(own, ({ text }) => text),
    ([text, each]) => ({
      message: oneLine(`on ${listed(each.map(({ name }) => name))}: ${text}`),
    }),
  );
  return [...warnings, ...alike];
}

/** As on one machine, by the worst of them. */
function exitOf({ machines }: FleetResult, mode: FleetCommand["mode"], { allow, exitCode }: Options): number {
  const some = (...states: string[]): boolean => machines.some(({ state }) => states.includes(state));
  if (machines.some(({ hasError }) => hasError) || (mode !== "plan" && some("Failed"))) return EXIT.failed;
  const waits = some("Held", "Drifted", "Blocked", "AwaitingApproval");
  if (mode !== "plan") return waits || (mode === "apply" && some("Pending")) ? EXIT.waiting : EXIT.done;
  if (allow !== undefined && (waits || exceeds(levelOfFleet(machines), allow))) return EXIT.waiting;
  return exitCode && (waits || some("Pending", "Failed")) ? EXIT.waiting : EXIT.done;
}
