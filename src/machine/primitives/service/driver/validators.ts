import { programUsed } from "#config/programs/index.ts";
import { linePattern } from "#config/programs/patterns.ts";
import { failureOf, type Action } from "#model/intent.ts";
import type { ModuleFailure } from "#model/ledger.ts";
import { nameOf } from "#model/paths.ts";
import { COMMAND_TIMEOUT_MS, demand, ProgramFailure } from "../../../host/demand.ts";
import type { Pass } from "../../driver/pass.ts";
import { makeFolders } from "../../path/driver/new-folders.ts";
import { nameOfTarget } from "../../step-names.ts";
import { showUnit } from "./controls.ts";
import { environmentOf, isUnavailable, nameOfCommand, trustedVariablesOf } from "./program-commands.ts";
import { mayReadSecret } from "./validator-secrets.ts";

/** Runs the validator of the consumer's program, and then its own, on the files in place. */
export async function validateConsumer(pass: Pass, action: Action): Promise<void> {
  const { run } = pass;
  const { consumer, verb, modules } = action;
  const { begun, done } = pass.progressOn(action);
  if (begun || done || verb === "stop" || modules.length === 0) return;
  const timeoutMs = consumer.timeoutMs ?? COMMAND_TIMEOUT_MS;
  if (action.program ?? consumer.validate.length > 0)
    run.listener.progress(`Validating ${nameOfTarget(action)}`);
  // The program's comes first: it tells a fault best, and makes the folder that the program needs to be asked anything.
  const refusal = await refusalOfProgram(pass, action);
  if (refusal) {
    REFUSALS.set(action, refusal);
    throw refusal;
  }
  const what = `the validate command of ${consumer.name}`;
  for (const argv of consumer.validate)
    await demand(run.host.commands, argv, timeoutMs, "ValidateFailed", what, { needsSbin: true });
}

/** What each program's validator said of our change. It may hold secrets, so it is never stored. */
const REFUSALS = new WeakMap<Action, ProgramFailure>();

const SAME_FAULT = "That fault was there before this change: the check fails in the same way without it.";

/** Once a refused change is undone, says so if the program refuses the old files too. */
export async function noteEarlierFault(pass: Pass): Promise<void> {
  const failed = pass.undoing ? failureOf(pass.run.events, pass.group) : undefined;
  const note = failed && (await earlierFault(pass, failed.failure));
  if (!note) return;
  const message = `${failed.failure.message}\n${note}`;
  await pass.run.record({ ...failed, failure: { ...failed.failure, message } });
}

async function earlierFault(pass: Pass, failure: ModuleFailure): Promise<string | undefined> {
  const { run, group, troubles } = pass;
  // Line numbers, times and process ids differ from one run to the next.
  const isSame = (a: string, b: string): boolean => a.replaceAll(/\d+/g, "") === b.replaceAll(/\d+/g, "");
  // The undo has reloaded it with the old files. The lines that are quoted before a refusal may be about anything.
  const endsOf = (message: string): string => message.replace(/\n.*\n/s, "\n");
  if (failure.reason === "ReloadFailed" && group.actions.some(({ program }) => program))
    return [...troubles].some((trouble) => isSame(endsOf(trouble), endsOf(failure.message)))
      ? SAME_FAULT
      : undefined;
  for (const action of group.actions) {
    const refusal = REFUSALS.get(action);
    const earlier = refusal && (await refusalOfProgram(pass, action));
    if (!earlier) continue;
    return isSame(earlier.output, refusal.output)
      ? SAME_FAULT
      : `The check also fails without this change: ${run.describe(group, earlier)}`;
  }
  return undefined;
}

/** Also for a program that is not running, which would otherwise meet a bad file at its next start. */
async function refusalOfProgram(pass: Pass, action: Action): Promise<ProgramFailure | undefined> {
  const { host, warnings } = pass.run;
  const { consumer, verb, program: use } = action;
  const program = programUsed(use, consumer);
  const [command, ...words] = program?.validate ?? [];
  if (program === undefined || command === undefined) return undefined;
  const { cannotValidate, runtimeFolder } = program;
  const unit = consumer.type === "unit" ? await showUnit(host, consumer.name) : undefined;
  if (runtimeFolder && unit?.loadState === "loaded") makeFolders(host.files, runtimeFolder);
  // The file that the unit runs is the one that must accept the files, whatever is on our PATH.
  const own = unit?.execStart.map((line) => line.split(" ")[0]!).find((path) => nameOf(path) === command);
  const files = (use?.files ?? []).filter((path) => host.files.stat(path) !== undefined);
  const environment = {
    ...(unit && trustedVariablesOf(host, unit)),
    ...environmentOf({ unit, action: verb === "watch" ? "none" : verb, keys: use?.keys }),
    LIGHTFOOT_FILES: files.join("\n"),
  };
  for (const file of words.includes("{}") ? files : [undefined]) {
    const given = words.map((word) => (word === "{}" ? file! : word));
    const timeoutMs = consumer.timeoutMs ?? COMMAND_TIMEOUT_MS;
    const result = await host.commands.run([own ?? command, ...given], timeoutMs, {
      environment,
      needsSbin: true,
    });
    const { ok, ending, stdout, stderr } = result;
    if (ok || (cannotValidate && linePattern(cannotValidate).test(stderr))) continue;
    const name = nameOfCommand([command, ...given], "validator", program);
    const what = `${name}${file === undefined || name.includes(file) ? "" : `, given ${file},`} ${ending}`;
    // What some print when all is well is the whole configuration.
    if (!isUnavailable(result)) {
      const failure = new ProgramFailure("ValidateFailed", what, stderr || stdout);
      failure.checked = { files: file ? [file] : files, hasSecret: mayReadSecret(pass, action, file) };
      return failure;
    }
    if (action.instance !== undefined)
      warnings.push({ message: `the files of ${nameOfTarget(action)} were not validated, since ${what}` });
    break;
  }
  return undefined;
}
