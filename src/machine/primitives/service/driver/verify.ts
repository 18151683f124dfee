import { ProgramFailure } from "../../../host/demand.ts";
import { controlOf, type Control } from "./controls.ts";
import { awaitHealth } from "./health.ts";
import { awaitListening } from "./ports.ts";
import { readBackStart } from "./read-back.ts";
import { isBlind } from "#model/consumer.ts";
import { lastEvent } from "#model/intent.ts";
import { SETTLE_MS, type Pass } from "../../driver/pass.ts";
import type { Run } from "../../driver/run.ts";
import type { Job } from "../../inverse.ts";
import { nameOfTarget } from "../../step-names.ts";
import { NO_DAEMON } from "../trouble.ts";

const HEALTHCHECK_POLL_MS = 250;

/** Something that we disturbed, which must be up now and still up later. */
export class Watched {
  readonly #run: Run;
  readonly #job: Job;
  readonly #control: Control;
  readonly #undoing: boolean;
  #restarts: number | undefined;
  #hasDaemon = false;

  constructor({ run, undoing }: Pass, job: Job) {
    this.#run = run;
    this.#job = job;
    this.#control = controlOf(run.host, job.consumer);
    this.#undoing = undoing;
  }

  async verify(): Promise<void> {
    const name = nameOfTarget(this.#job);
    await this.#stillUp();
    if (!this.#undoing && this.#job.container?.spec?.options?.healthcheck) await this.#awaitVerdict(name);
    const { ports, health: checks } = this.#job.consumer;
    if (ports) await awaitListening(this.#run.host, name, ports);
    for (const health of checks) {
      this.#run.listener.progress(`Waiting for ${name} to be healthy`);
      await awaitHealth(this.#run.host, name, health, () => this.#stillUp());
    }
  }

  /** The last check. The ledger learns of a daemon here, so that `status` can miss it later. */
  async confirm(): Promise<void> {
    await this.verify();
    if (this.#hasDaemon) await this.#run.record({ event: "daemon", target: this.#job.target });
  }

  /** Docker itself ends the wait, once the check has passed or has used up its retries. */
  async #awaitVerdict(name: string): Promise<void> {
    this.#run.listener.progress(`Waiting for ${name} to pass its healthcheck`);
    for (let isStarting = true; isStarting; await this.#stillUp()) {
      isStarting = (await this.#control.look()).starting === true;
      if (isStarting) await this.#run.host.clock.sleep(HEALTHCHECK_POLL_MS);
    }
  }

  async #stillUp(): Promise<void> {
    const { down, restarts, hasDaemon } = await this.#control.look();
    this.#hasDaemon = hasDaemon === true;
    const died = this.#job.hadDaemon && hasDaemon === false ? `did not stay up: it ${NO_DAEMON}` : undefined;
    const problem =
      down ??
      died ??
      (restarts > (this.#restarts ??= restarts) ? "keeps dying and starting again" : undefined);
    if (problem === undefined) return;
    throw new ProgramFailure(
      "NotRunning",
      `${nameOfTarget(this.#job)} ${problem}`,
      await this.#control.lastWords(),
    );
  }
}

/** Those that have passed their first check. The second one compares their supervisor's count of restarts. */
const WATCHED = new WeakMap<Pass, Watched[]>();

export async function verifyJobs(pass: Pass): Promise<void> {
  const due = pass.jobs.filter((job) => mustBeUp(pass, job));
  if (due.length === 0) return;
  pass.settledAt = pass.run.host.clock.now() + SETTLE_MS;
  const passed: Watched[] = [];
  for (const watched of due.map((job) => new Watched(pass, job)))
    if (await pass.attempt(() => watched.verify())) passed.push(watched);
  WATCHED.set(pass, passed);
  for (const job of pass.undoing ? [] : due)
    if (job.verb !== "reload") await pass.attempt(() => readBackStart(pass.run, job));
}

export async function verifyAgain(pass: Pass): Promise<void> {
  for (const watched of WATCHED.get(pass) ?? []) await pass.attempt(() => watched.confirm());
}

/** Whether our job should have left it up, and it can be seen to be. */
function mustBeUp(pass: Pass, job: Job): boolean {
  const { verb, consumer, container, target } = job;
  const { run, undoing } = pass;
  const acted = lastEvent(
    run.events,
    "acted",
    (event) => event.target === target && event.undoing === undoing,
  );
  if (acted === undefined || verb === "stop" || (isBlind(consumer) && consumer.health.length === 0))
    return false;
  const shouldRun = undoing
    ? job.instance !== undefined
    : verb !== "replace" || container?.spec !== undefined || container?.original?.running === true;
  return shouldRun && (acted.instance !== undefined || (verb !== "reboot" && pass.progressOn(job).begun));
}
