import type { Orders, SoakAnswer } from "../../../model/machine.ts";

export const SOAK_PAUSE_MS = 2000;

/** Remembers the first failure of a soak, since the controller may not be listening while it lasts. */
export class Soak {
  #soaking: Orders["soaking"];
  #failure: string | undefined;

  /** `reported` carries a failure over a restart of the agent. */
  follow(soaking: Orders["soaking"], reported: SoakAnswer | undefined): void {
    if (soaking?.since !== this.#soaking?.since)
      this.#failure = reported?.since === soaking?.since ? reported?.failure : undefined;
    this.#soaking = soaking;
  }

  note(failure: string | undefined): void {
    this.#failure ??= failure;
  }

  /** Once the soak is over, the last check must have been noted first. Until there is news, nothing is written. */
  answer(): SoakAnswer | undefined {
    if (this.#soaking === undefined) return undefined;
    const { since, isOver } = this.#soaking;
    if (this.#failure !== undefined) return { since, failure: this.#failure };
    return isOver ? { since, passed: true } : undefined;
  }
}
