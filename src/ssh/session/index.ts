// Opens a session with a machine. docs/ssh-access.md describes each step.
import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "#os/daemon/waiting.ts";
import type { Connection } from "./connection.ts";
import { logIn } from "./login.ts";
import { messageIn, type Message } from "./messages.ts";
import type { Hello, Request } from "./protocol.ts";
import { SessionError, type Session, type SessionOptions, type Target } from "./session.ts";
import { startProgram } from "./start.ts";
import { becomeRoot } from "./sudo.ts";

export { askSecret } from "./prompts.ts";
export { SessionError, type Session, type SessionOptions, type Target } from "./session.ts";

const NONSENSE = "the machine sent something that Lightfoot does not understand";
/** An idle machine leaves at once, and its locks are free when it has. */
const LEAVING_MS = 5000;
const MAX_NOTICES = 1000;

/** It may be called for any number of machines at once. */
export async function openSession(target: Target, options: SessionOptions = {}): Promise<Session> {
  const deadline = performance.now() + (options.patienceMs ?? 0);
  for (let tries = 1; ; tries++) {
    try {
      const session = await open(target, options);
      if (session.hello.bootId !== options.afterBoot) return session;
      await session.close();
      throw new SessionError("Unreachable", "it has not rebooted");
    } catch (error) {
      const mayPass = error instanceof SessionError && error.reason === "Unreachable";
      if (!mayPass || options.signal?.aborted || performance.now() >= deadline) throw error;
      await sleep(backoffMs(tries, 500, 4000));
    }
  }
}

async function open(target: Target, options: SessionOptions): Promise<Session> {
  let markOpened!: () => void;
  const connection = await logIn(target, options, new Promise<void>((resolve) => (markOpened = resolve)));
  try {
    await becomeRoot(connection, target.name, target.sudoPassword ?? options.sudoPassword);
    const first = messageIn(await startProgram(connection, target, options));
    if (first?.word === "refused") throw new SessionError(first.body.kind, first.body.message);
    if (first?.word !== "hello") throw new SessionError("LinkLost", NONSENSE);
    markOpened();
    return new OpenSession(connection, first.body, options);
  } catch (error) {
    connection.end("the session did not open");
    const wasCut = error instanceof SessionError && error.reason === "LinkLost";
    throw wasCut ? new SessionError("Unreachable", error.message) : error;
  }
}

class OpenSession implements Session {
  readonly hello: Hello;
  readonly ended: Promise<SessionError | undefined>;
  readonly #connection: Connection;
  readonly #options: SessionOptions;
  readonly #waiting: { resolve(answer: unknown): void; reject(error: SessionError): void }[] = [];
  #lost: SessionError | undefined;
  #isClosing = false;
  #notices = 0;

  constructor(connection: Connection, hello: Hello, options: SessionOptions) {
    this.hello = hello;
    this.#connection = connection;
    this.#options = options;
    this.ended = connection.ended.then((cause) => {
      const lost = (this.#lost = new SessionError("LinkLost", cause));
      for (const asker of this.#waiting.splice(0)) asker.reject(lost);
      return this.#isClosing ? undefined : lost;
    });
    connection.forgetLastWords();
    connection.listen((line) => {
      // The shell that started the program speaks again only if that has died.
      if (line.word === "has" || line.word === "failed")
        connection.end("Lightfoot was killed on the machine");
      else if (line.word !== "beat") this.#heard(messageIn(line));
    });
  }

  ask(name: string, given: unknown): Promise<unknown> {
    if (this.#lost) return Promise.reject(this.#lost);
    this.#connection.send("ask", JSON.stringify({ name, given } satisfies Request));
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    await this.#connection.close(this.#waiting.length > 0 ? 0 : LEAVING_MS);
  }

  #heard(message: Message | undefined): void {
    if (message?.word === "progress") return this.#options.progress?.(message.body);
    if (message?.word === "notice")
      return void (++this.#notices <= MAX_NOTICES && this.#options.notice?.(message.body));
    if (message === undefined || message.word === "hello") return this.#connection.end(NONSENSE);
    const asker = this.#waiting.shift();
    if (asker === undefined) this.#connection.end(NONSENSE);
    else if (message.word === "answer") asker.resolve(message.body);
    else asker.reject(new SessionError(message.body.kind, message.body.message));
  }
}
