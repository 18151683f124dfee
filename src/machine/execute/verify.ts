import { ProgramFailure } from "../host/demand.ts";
import { type Control } from "../primitives/service/driver/controls.ts";
import { awaitHealth } from "../primitives/service/driver/health.ts";
import { awaitListening } from "../primitives/service/driver/ports.ts";
import { isBlind } from "../../model/consumer.ts";
import { lastEvent, type Action, type Group } from "../../model/intent.ts";
import { nameOfTarget } from "../primitives/step-names.ts";
import { controlFor } from "./disturb.ts";
import type { Run } from "./run.ts";

/** A start exits 0 for a process that dies a moment later, so nothing counts as up until it has lasted this long. */
export const SETTLE_MS = 1000;
const HEALTHCHECK_POLL_MS = 250;

/** Something that we disturbed, which must be up now and still up later. */
export class Watched {
  readonly #run: Run;
  readonly #action: Action;
  readonly #control: Control;
  readonly #undoing: boolean;
  #restarts: number | undefined;

  constructor(run: Run, action: Action, undoing: boolean) {
    this.#run = run;
    this.#action = action;
    this.#control = controlFor(run, action, undoing);
    this.#undoing = undoing;
  }

  async verify(): Promise<void> {
    const name = nameOfTarget(this.#action);
    await this.#stillUp();
    if (!this.#undoing && this.#action.container?.spec?.options?.healthcheck) await this.#awaitVerdict(name);
    const ports = this.#undoing ? undefined : this.#action.consumer.ports;
    if (ports) await awaitListening(this.#run.host, name, ports);
    // The probes are those of the configuration that has just been taken back.
    for (const health of this.#undoing ? [] : this.#action.consumer.health) {
      this.#run.listener.progress(`Waiting for ${name} to be healthy`);
      await awaitHealth(this.#run.host, name, health, () => this.#stillUp());
    }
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
    const { down, restarts } = await this.#control.look();
    const problem =
      down ?? (restarts > (this.#restarts ??= restarts) ? "keeps dying and starting again" : undefined);
    if (problem === undefined) return;
    throw new ProgramFailure(
      "NotRunning",
      `${nameOfTarget(this.#action)} ${problem}`,
      await this.#control.lastWords(),
    );
  }
}

/** Those of the group's consumers that should be up, and that can be seen to be. */
export function watchedOf(run: Run, { actions }: Group, undoing: boolean): Watched[] {
  return actions.flatMap((action) => {
    const { verb, consumer, container, target } = action;
    const acted = lastEvent(
      run.events,
      "acted",
      (event) => event.target === target && event.undoing === undoing,
    );
    const shouldRun = undoing
      ? action.instance !== undefined
      : verb !== "stop" && (verb !== "replace" || (container?.spec ?? container?.original?.running));
    const wasStarted =
      acted?.instance !== undefined || (verb !== "reboot" && run.progressOn(target, undoing).begun);
    const isVisible = !isBlind(consumer) || (!undoing && consumer.health.length > 0);
    return acted && shouldRun && wasStarted && isVisible ? [new Watched(run, action, undoing)] : [];
  });
}
