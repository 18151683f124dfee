// One ssh process, and the lines that pass through it.
import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { randomBytes } from "node:crypto";
import { errorCode } from "#os/errors.ts";
import { printable } from "#report/style.ts";
import { BEATS_OF_SILENCE, lineOf, readLines, type Line } from "./lines.ts";
import { isAsking } from "./prompts.ts";
import { MAX_ANSWER_BYTES } from "./protocol.ts";
import { SessionError } from "./session.ts";

const MAX_ERROR_BYTES = 1024 * 1024;
/** A machine sends only a few lines before it is asked for the next. */
const MAX_UNREAD_LINES = 16;
const LAST_WORDS = { lines: 3, characters: 300 };
const CHUNK_BYTES = 256 * 1024;
/** A jump host's ssh, or a shared connection, may hold the pipes open after ours has exited. */
const OUTPUT_GRACE_MS = 100;

/** A line of a machine's, or of ssh's, as part of a message of ours. */
export function fitToPrint(line: string): string {
  return printable(line.slice(0, LAST_WORDS.characters).trim());
}

export class Connection {
  readonly mark = `lightfoot-${randomBytes(6).toString("hex")}`;
  /** Resolves to why the link has gone. */
  readonly ended: Promise<string>;
  /** How long the machine may be silent while we wait for it. */
  timeoutMs: number;
  readonly #ssh: ChildProcessWithoutNullStreams;
  readonly #unread: Line[] = [];
  #listener: ((line: Line) => void) | undefined;
  #lastWords: string[] = [];
  #silentBeats = 0;
  #cause: string | undefined;
  #resolveEnded!: (cause: string) => void;

  constructor(args: string[], env: NodeJS.ProcessEnv, timeoutMs: number) {
    this.timeoutMs = timeoutMs;
    this.ended = new Promise((resolve) => (this.#resolveEnded = resolve));
    const ssh = (this.#ssh = spawn("ssh", args, { env }));
    ssh.on("error", (error) =>
      this.end(
        errorCode(error) === "ENOENT"
          ? "there is no ssh on the PATH; install OpenSSH's client"
          : error.message,
      ),
    );
    // Without enough file descriptors there are no pipes, and the error is on its way.
    if (ssh.pid === undefined) return;
    const endAfterExit = (): void => this.end(this.lastWords() || "the connection was closed");
    ssh.on("close", endAfterExit);
    ssh.on("exit", () => setTimeout(() => setImmediate(endAfterExit), OUTPUT_GRACE_MS).unref());
    ssh.stdin.on("error", () => undefined);
    const listener = {
      line: (line: Line) => this.#heard(line),
      tooLong: () => this.end("the machine sent a line that is too long"),
    };
    readLines(ssh.stdout, this.mark, MAX_ANSWER_BYTES, listener);
    readLines(ssh.stderr, this.mark, MAX_ERROR_BYTES, { ...listener, noise: (text) => this.#note(text) });
  }

  /** The last of what ssh and the machine wrote to standard error, on one line and fit to print. */
  lastWords(lines = LAST_WORDS.lines): string {
    return this.#lastWords.slice(-lines).join("; ");
  }

  forgetLastWords(): void {
    this.#lastWords = [];
  }

  write(text: string): void {
    if (this.#cause === undefined) this.#ssh.stdin?.write(text);
  }

  send(word: string, text?: string): void {
    this.write(lineOf(this.mark, word, text));
  }

  /** In pieces, so that a slow link can be told from a stalled one. It ends early if the link does. */
  async upload(bytes: Buffer): Promise<void> {
    const stopWatching = this.#watchSilence();
    for (let from = 0; from < bytes.length && this.#cause === undefined; from += CHUNK_BYTES) {
      await new Promise((resolve) =>
        this.#ssh.stdin.write(bytes.subarray(from, from + CHUNK_BYTES), resolve),
      );
      this.#silentBeats = 0;
    }
    stopWatching();
  }

  /** The next line. Rejects with `LinkLost` if none is to come. */
  async next(): Promise<Line> {
    if (this.#unread.length > 0) return this.#unread.shift()!;
    const stopWatching = this.#watchSilence();
    const heard = new Promise<Line>((resolve) => {
      this.#listener = (line) => {
        this.#listener = undefined;
        resolve(line);
      };
    });
    const result = await Promise.race([heard, this.ended]).finally(stopWatching);
    if (typeof result === "string") throw new SessionError("LinkLost", result);
    return result;
  }

  /** From now on every line goes to the listener, and both ends show that they are alive. */
  listen(listener: (line: Line) => void): void {
    void this.ended.then(this.#watchSilence(() => this.send("beat")));
    this.#listener = listener;
    for (const line of this.#unread.splice(0)) listener(line);
  }

  /** Lets the other end leave by itself, for at most this long. */
  async close(patienceMs: number): Promise<void> {
    this.#ssh.stdin?.end();
    const timer = setTimeout(() => this.end("the connection was closed"), patienceMs);
    await this.ended;
    clearTimeout(timer);
  }

  end(cause: string): void {
    if (this.#cause !== undefined) return;
    this.#cause = cause;
    const { stdin, stdout, stderr } = this.#ssh;
    for (const stream of [stdin, stdout, stderr]) stream?.destroy();
    if (this.#ssh.pid !== undefined) this.#ssh.kill();
    this.#ssh.unref();
    this.#resolveEnded(cause);
  }

  #heard(line: Line): void {
    this.#silentBeats = 0;
    if (this.#cause !== undefined) return;
    if (this.#listener) this.#listener(line);
    else if (this.#unread.push(line) > MAX_UNREAD_LINES) this.end("the machine spoke out of turn");
  }

  #note(text: string): void {
    const words = fitToPrint(text);
    if (words !== "") this.#lastWords = [...this.#lastWords, words].slice(-LAST_WORDS.lines);
  }

  /** Gives the function that stops it. */
  #watchSilence(eachBeat?: () => void): () => void {
    this.#silentBeats = 0;
    const timer = setInterval(() => {
      eachBeat?.();
      // ssh may be waiting for a person, who is answering another machine's question.
      if (eachBeat === undefined && isAsking()) this.#silentBeats = 0;
      else if (++this.#silentBeats >= BEATS_OF_SILENCE) this.end(`no answer for ${this.timeoutMs / 1000} s`);
    }, this.timeoutMs / BEATS_OF_SILENCE);
    return () => clearInterval(timer);
  }
}
