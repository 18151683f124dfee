// The connections to a fleet. Each costs memory at both ends, so in a large fleet the idle ones make room for others.
import { Failure } from "#model/diagnostic.ts";
import type { InventoryHost } from "../inventory/host.ts";
import { openSession, SessionError, type Session, type SessionOptions } from "../session/index.ts";
import { checked, type RequestName, type Requests } from "./requests.ts";

export const MAX_OPEN = 32;

/** Shows what the machines are doing. No text holds a secret. */
export interface Watcher {
  /** Undefined once the machine is idle. */
  activity(machine: string, text: string | undefined): void;
  /** Something that stays on the screen, about one machine or about all. */
  event(machine: string | undefined, text: string): void;
  tally(done: number, total: number, what: string): void;
  whileAsking<T>(ask: () => Promise<T>): Promise<T>;
}

export interface Access extends Pick<SessionOptions, "sshConfig" | "sudoPassword"> {
  root?: string;
  watcher: Watcher;
}

export class Connections {
  readonly access: Access;
  readonly #all: Connection[] = [];
  readonly #counted = new Set<Connection>();
  readonly #waiting: { connection: Connection; admit: () => void }[] = [];

  constructor(access: Access) {
    this.access = access;
  }

  to(host: InventoryHost, { mayInstall = true } = {}): Connection {
    const connection = new Connection(host, this, mayInstall);
    this.#all.push(connection);
    return connection;
  }

  async close(): Promise<void> {
    await Promise.all(this.#all.map((each) => each.close()));
  }

  /** Resolves once the connection may be opened. */
  admit(connection: Connection): Promise<void> {
    const admitted = new Promise<void>((admit) => this.#waiting.push({ connection, admit }));
    this.makeRoom();
    return admitted;
  }

  ended(connection: Connection): void {
    this.#counted.delete(connection);
    this.makeRoom();
  }

  /** One that is pinned is never closed, and so must not count, or the others could wait for ever. */
  makeRoom(): void {
    const unpinned = (): Connection[] => [...this.#counted].filter(({ isPinned }) => !isPinned);
    while (this.#waiting.length > 0 && unpinned().length < MAX_OPEN) {
      const { connection, admit } = this.#waiting.shift()!;
      this.#counted.add(connection);
      admit();
    }
    const open = this.#waiting.length > 0 ? unpinned() : [];
    const lacking = this.#waiting.length - open.filter(({ isClosing }) => isClosing).length;
    for (const idle of open.filter(({ isIdle }) => isIdle).slice(0, Math.max(lacking, 0))) void idle.close();
  }
}

/** One machine's connection, which is opened again if it is needed after it has gone. */
export class Connection {
  readonly name: string;
  isPinned = false;
  /** The session has the machine's lock for operators. */
  isLocked = false;
  readonly #host: InventoryHost;
  readonly #fleet: Connections;
  readonly #mayInstall: boolean;
  #opening: Promise<Session> | undefined;
  #session: Session | undefined;
  #closing: Promise<void> | undefined;
  #bootId: string | undefined;
  #users = 0;

  constructor(host: InventoryHost, fleet: Connections, mayInstall: boolean) {
    this.name = host.document.name;
    this.#host = host;
    this.#fleet = fleet;
    this.#mayInstall = mayInstall;
  }

  get isOpen(): boolean {
    return this.#session !== undefined && !this.isClosing;
  }

  get isClosing(): boolean {
    return this.#closing !== undefined;
  }

  get isIdle(): boolean {
    return this.isOpen && this.#users === 0;
  }

  /** It stays open until the work is done. */
  async use<T>(work: () => Promise<T>): Promise<T> {
    this.#users++;
    try {
      return await work();
    } finally {
      this.#users--;
      // The caller may have its next request ready.
      setImmediate(() => this.#fleet.makeRoom());
    }
  }

  /** Rejects with a SessionError. */
  ask<Name extends RequestName>(
    name: Name,
    given: Requests[Name]["given"],
  ): Promise<Requests[Name]["answer"]> {
    return this.use(async () => {
      const answer = checked(name, await (await this.open()).ask(name, given));
      if (answer !== undefined) return answer;
      await this.close();
      throw new SessionError("Failed", "it sent an answer that Lightfoot does not understand");
    });
  }

  async open(patience: Pick<SessionOptions, "patienceMs" | "afterBoot"> = {}): Promise<Session> {
    await this.#closing;
    return (this.#opening ??= this.#open(patience));
  }

  /** With `afterBoot`, the machine has to have booted since the last session. */
  async reopen(patienceMs: number, { afterBoot }: { afterBoot: boolean }): Promise<void> {
    await this.close();
    await this.open({ patienceMs, afterBoot: afterBoot ? this.#bootId : undefined });
  }

  close(): Promise<void> {
    const session = this.#session;
    this.isLocked = false;
    if (session) this.#closing ??= session.close().then(() => this.#forget(session));
    return this.#closing ?? Promise.resolve();
  }

  async #open(patience: SessionOptions): Promise<Session> {
    await this.#fleet.admit(this);
    try {
      const session = await this.logIn(patience);
      [this.#session, this.#bootId] = [session, session.hello.bootId];
      void session.ended.then(() => this.#forget(session));
      return session;
    } catch (error) {
      this.#forget(undefined);
      throw error;
    }
  }

  /** A session of its own, which the caller closes. */
  async logIn(options: SessionOptions): Promise<Session> {
    const { name } = this;
    const { root, watcher, ...access } = this.#fleet.access;
    try {
      const login = this.#host.login();
      return await openSession(
        { ...login, name, root: login.root ?? root },
        {
          ...access,
          mayInstall: this.#mayInstall,
          whileAsking: (ask) => watcher.whileAsking(ask),
          progress: (text) => watcher.activity(name, text),
          notice: (text) => watcher.event(name, text),
          ...options,
        },
      );
    } catch (error) {
      throw error instanceof Failure ? new SessionError("Unreachable", error.message) : error;
    }
  }

  #forget(session: Session | undefined): void {
    if (this.#session !== session) return;
    this.#opening = this.#session = this.#closing = undefined;
    this.isLocked = false;
    this.#fleet.ended(this);
  }
}
