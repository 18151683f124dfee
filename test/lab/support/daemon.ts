import { type ChildProcess, spawn } from "node:child_process";
import { type Outcome, outcomeOf, waitUntil } from "./processes.ts";

export interface DaemonOptions {
  cwd?: string;
  /** Added to this process's own. */
  env?: Record<string, string>;
}

/** A long-running program of this machine. The kernel kills it when this process ends, however that ends. */
export class Daemon {
  readonly ended: Promise<Outcome>;
  /** All that it has printed so far, on both streams. */
  output = "";
  readonly #child: ChildProcess;
  readonly #argv: readonly string[];

  constructor(argv: readonly string[], { cwd, env }: DaemonOptions = {}) {
    this.#argv = argv;
    this.#child = spawn("setpriv", ["--pdeathsig", "KILL", ...argv], {
      cwd,
      env: { ...process.env, ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.ended = outcomeOf(this.#child);
    for (const stream of [this.#child.stdout, this.#child.stderr])
      stream?.on("data", (text: string) => (this.output += text));
  }

  get pid(): number {
    return this.#child.pid!;
  }

  get isRunning(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  /** Like `waitUntil`, but gives up as soon as the program ends, and shows its last words. */
  async waitUntil<T>(what: string, ask: () => T | Promise<T>, timeoutMs?: number): Promise<T> {
    const askWhileRunning = () => {
      if (!this.isRunning) throw new Error(`It ended before ${what}`);
      return ask();
    };
    return waitUntil(what, askWhileRunning, timeoutMs).catch((error: Error) => {
      throw new Error(`${this.#argv.join(" ")}\n${error.message}\n${this.output.slice(-4000)}`);
    });
  }

  stop(signal: NodeJS.Signals = "SIGKILL"): Promise<Outcome> {
    this.#child.kill(signal);
    return this.ended;
  }
}
