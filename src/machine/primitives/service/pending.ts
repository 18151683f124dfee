// Each action of an intent marks its reader as pending. Only the evidence that this file accepts clears a mark.
import { isBlind, type Reaction } from "#model/consumer.ts";
import type { Job } from "../inverse.ts";

/** In place of the instance of a consumer that gave no answer. */
export const UNSEEN = "unseen";

export interface Evidence {
  /** The instance that runs now, and the one that ran when the last write had been made. */
  now: string | undefined;
  atWrites: string | undefined;
  /** Whether we have begun our job on it since then, and whether the job has ended. */
  begun: boolean;
  done: boolean;
  /** There was no write that it could have loaded. */
  isIdle: boolean;
}

/** What the reader still needs to run with the files as they are now. */
export function pendingReaction(job: Job, { now, atWrites, begun, done, isIdle }: Evidence): Reaction {
  // A boot may start again what we have stopped.
  const hasLasted = done && (job.verb !== "stop" || isBlind(job.consumer));
  // What is down reads its files afresh when it starts.
  if (hasLasted || isIdle || now === undefined) return "none";
  const hasStartedSince = atWrites !== now && atWrites !== UNSEEN;
  if (hasStartedSince) return "none";
  // One that started amid the writes may have loaded any mixture of them.
  if (now !== job.instance) return (!begun && job.ifStarted) || job.reaction;
  return job.isUntouched || job.verb === "watch" ? "none" : job.reaction;
}

/** Why it is still pending once its group is closed, for the plan that will name it. */
export function whyPending(job: Job, reaction: Reaction, { undoing }: { undoing: boolean }): string {
  if (reaction !== job.reaction) return "it started with files that were then put right";
  if (job.verb === "stop") return "an undo could not stop it";
  return job.verb === "start" && !undoing ? "it was started while its files were being written" : job.because;
}
