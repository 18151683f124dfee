import { programNamed } from "#config/programs/index.ts";
import type { Action } from "#model/intent.ts";
import { nameOf } from "#model/paths.ts";
import { NOT_FOUND } from "../../../host/commands.ts";
import { COMMAND_TIMEOUT_MS, demand, ProgramFailure } from "../../../host/demand.ts";
import type { Pass } from "../../driver/pass.ts";
import type { Run } from "../../driver/run.ts";
import { makeFolders } from "../../path/driver/new-folders.ts";
import { nameOfTarget } from "../../step-names.ts";
import { showUnit } from "./controls.ts";

/** Runs the consumer's validators, and its program's, on the files in place. */
export async function validateConsumer(pass: Pass, action: Action): Promise<void> {
  const { run } = pass;
  const { consumer, verb, modules } = action;
  const { begun, done } = pass.progressOn(action);
  if (begun || done || verb === "stop" || modules.length === 0) return;
  const timeoutMs = consumer.timeoutMs ?? COMMAND_TIMEOUT_MS;
  if (action.program ?? consumer.validate.length > 0)
    run.listener.progress(`Validating ${nameOfTarget(action)}`);
  for (const argv of consumer.validate)
    await demand(
      run.host.commands,
      argv,
      timeoutMs,
      "ValidateFailed",
      `the validate command of ${consumer.name}`,
    );
  await validateProgram(run, action, timeoutMs);
}

/** Also for a program that is not running, which would otherwise meet a bad file at its next start. */
async function validateProgram({ host, warnings }: Run, action: Action, timeoutMs: number): Promise<void> {
  const {
    validate: [command, ...words] = [],
    noValidator,
    runtimeFolder,
  } = programNamed(action.program?.name) ?? {};
  if (command === undefined) return;
  const unit = await showUnit(host, action.consumer.name);
  if (runtimeFolder && unit?.loadState === "loaded") makeFolders(host.files, runtimeFolder);
  // The file that the unit runs is the one that must accept the files, whatever is on our PATH.
  const own = unit?.execStart.map((line) => line.split(" ")[0]!).find((path) => nameOf(path) === command);
  const { ok, ending, stdout, stderr } = await host.commands.run([own ?? command, ...words], timeoutMs, {
    needsSbin: true,
  });
  if (ok || noValidator?.test(stderr)) return;
  const line = [command, ...words].join(" ");
  // What these print when all is well is the whole configuration.
  if (ending !== NOT_FOUND) throw new ProgramFailure("ValidateFailed", `${line} ${ending}`, stderr || stdout);
  if (action.instance !== undefined)
    warnings.push({
      message: `the files of ${nameOfTarget(action)} were not validated, since ${command} was not found`,
    });
}
