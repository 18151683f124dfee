// What passes over the ssh connection once Lightfoot runs at both ends. Both ends are always the same build.

export const MAX_ANSWER_BYTES = 32 * 1024 * 1024;

/** The reasons that a machine may give for refusing a request, or the whole session. */
export const REFUSALS = ["BadInput", "Locked", "Rebooting", "ManagedByCluster", "Failed"] as const;

export type Refusal = (typeof REFUSALS)[number];

export interface Hello {
  bootId: string;
}

/** The operator's side sends only this, under the word `ask`. The machine answers each in turn. */
export interface Request {
  name: string;
  given: unknown;
}

/** What the machine sends, by the word that it comes under. It begins with `hello` or `refused`. */
export interface Messages {
  hello: Hello;
  progress: string;
  notice: string;
  answer: unknown;
  refused: { kind: Refusal; message: string };
}
