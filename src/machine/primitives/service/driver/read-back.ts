// Many programs exit 0 from a reload that they refuse, so a known program is asked whether it took the change.
import { programUsed } from "#config/programs/index.ts";
import { linePattern } from "#config/programs/patterns.ts";
import { reloadsByKey, type Program } from "#config/programs/program.ts";
import { millisecondsOf } from "#model/duration.ts";
import type { Reason } from "#model/reason.ts";
import type { Step } from "#model/step.ts";
import type { Unit } from "#model/unit.ts";
import { COMMAND_TIMEOUT_MS, demand, ProgramFailure } from "../../../host/demand.ts";
import { SETTLE_MS } from "../../driver/pass.ts";
import type { Run } from "../../driver/run.ts";
import type { Job } from "../../inverse.ts";
import { nameOfTarget } from "../../step-names.ts";
import { changedValues } from "./changed-values.ts";
import { controlOf, showUnit } from "./controls.ts";
import { followLog } from "./logs.ts";
import { childrenOf } from "./processes.ts";
import { environmentOf, isUnavailable, nameOfCommand, trustedVariablesOf } from "./program-commands.ts";

const DEFAULT_TIMEOUT_MS = 30_000;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;
/** Between ending its old workers and starting new ones, a program may still fail. */
const NO_WORKERS_MS = 5000;
/** The lines before a refusal often give its cause. */
const LINES_BEFORE = 2;

/** A proof that has not come yet. */
interface Missing {
  what: string;
  output?: string;
}

/** Undefined where there is no way to tell. */
type Proof = true | Missing | undefined;

export async function reloadProgram(
  run: Run,
  job: Job,
  program: Program,
  steps: readonly Step[],
): Promise<void> {
  const { host } = run;
  const { consumer } = job;
  const { newWorkers, accepted, refused } = program.readBack ?? {};
  const control = controlOf(host, consumer);
  const unit = await showUnit(host, consumer.name);
  const workers = (): string[] => (newWorkers && unit?.mainPid ? childrenOf(host.files, unit.mainPid) : []);
  const [before, sinceMs, logged] = [
    workers(),
    host.clock.now(),
    followLog(host, consumer.name, program.log),
  ];
  if (program.reload) {
    const options = {
      environment: {
        ...(unit && trustedVariablesOf(host, unit)),
        ...environmentOf({ unit, action: "reload", keys: job.program?.keys }),
      },
      input: reloadsByKey(program) ? changedValues(program, steps, job.program?.keys ?? []) : undefined,
      needsSbin: true,
    };
    const what = nameOfCommand(program.reload, "reload", program);
    await demand(
      host.commands,
      program.reload,
      consumer.timeoutMs ?? COMMAND_TIMEOUT_MS,
      "ReloadFailed",
      what,
      options,
    );
  } else await control.act("reload");
  if (program.readBack === undefined) return;

  const failure = (what: string, lines: string[]): ProgramFailure =>
    new ProgramFailure("ReloadFailed", `${program.name} ${what}`, lines.join("\n"));
  await awaitProofs(run, program, "ReloadFailed", async () => {
    const proofs = [
      workersProof(before, workers(), host.clock.now() - sinceMs),
      await commandProof(run, job, program, unit, sinceMs),
    ];
    // With nothing else to wait for, a refusal gets a moment to be logged.
    if (refused && !accepted && proofs.every((proof) => proof === undefined))
      await host.clock.sleep(SETTLE_MS);
    const lines = await logged();
    const refusal = refused ? lines.findLastIndex((line) => linePattern(refused).test(line)) : -1;
    if (refusal >= 0)
      throw failure("refused the reload", lines.slice(Math.max(refusal - LINES_BEFORE, 0), refusal + 1));
    if ((await control.look()).down) throw failure("exited at the reload", await logged());
    const isLogged = !accepted || lines.some((line) => linePattern(accepted).test(line));
    return [...proofs, isLogged || { what: "it did not log that it took it", output: lines.join("\n") }];
  });
}

/** After a start or a restart only the command is asked, since a new process has read the files. */
export async function readBackStart(run: Run, job: Job): Promise<void> {
  const program = programUsed(job.program, job.consumer);
  if (program?.readBack?.command === undefined) return;
  const unit = await showUnit(run.host, job.consumer.name);
  await awaitProofs(run, program, "NotAsSet", async () => [await commandProof(run, job, program, unit)]);
}

async function awaitProofs(
  { host: { clock } }: Run,
  program: Program,
  reason: Reason,
  look: () => Promise<Proof[]>,
): Promise<void> {
  const deadline = clock.now() + timeoutOf(program);
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const missing = (await look()).find((proof) => typeof proof === "object");
    if (missing === undefined) return;
    if (clock.now() >= deadline)
      throw new ProgramFailure(
        reason,
        `${program.name} did not take the change: ${missing.what}`,
        missing.output ?? "",
      );
    await clock.sleep(pause);
  }
}

function timeoutOf({ readBack }: Program): number {
  return millisecondsOf(readBack?.timeout ?? "") ?? DEFAULT_TIMEOUT_MS;
}

/** A program that starts its workers on demand may have none afterwards. With none before, they tell nothing. */
function workersProof(before: readonly string[], now: readonly string[], elapsedMs: number): Proof {
  if (before.length === 0) return undefined;
  const isReplaced = now.length === 0 ? elapsedMs >= NO_WORKERS_MS : now.some((pid) => !before.includes(pid));
  return isReplaced || { what: "it kept its old workers" };
}

async function commandProof(
  { host, warnings }: Run,
  job: Job,
  program: Program,
  unit: Unit | undefined,
  sinceMs?: number,
): Promise<Proof> {
  const argv = program.readBack?.command;
  if (argv === undefined) return undefined;
  const environment = environmentOf({ unit, action: job.verb, keys: job.program?.keys, sinceMs });
  const result = await host.commands.run(argv, timeoutOf(program), { environment, needsSbin: true });
  if (result.ok) return true;
  const what = `${nameOfCommand(argv, "read-back", program)} ${result.ending}`;
  if (!isUnavailable(result)) return { what, output: `${result.stdout.trimEnd()}\n${result.stderr}` };
  const message = `${nameOfTarget(job)} could not be asked whether it took the change: ${what}`;
  if (!warnings.some((each) => each.message === message)) warnings.push({ message });
  return undefined;
}
