// What a fleet is doing, on standard error: a line for each machine at work on a terminal, and plain lines in a pipe.
import { oneLine } from "#report/fleet/text.ts";
import type { Watcher } from "#ssh/fleet/connections.ts";
import { styleFor } from "../terminal.ts";

/** Work that ends sooner than this shows no progress at all. */
const QUIET_MS = 400;
const REDRAW_MS = 100;
const MAX_LINES = 12;
const MAX_NAME_WIDTH = 30;
const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

export class LiveView implements Watcher {
  readonly #isTerminal = process.stderr.isTTY && process.env.TERM !== "dumb";
  readonly #style = styleFor(process.stderr);
  readonly #atWork = new Map<string, { text: string; since: number }>();
  readonly #began = performance.now();
  readonly #timer: NodeJS.Timeout | undefined;
  #tally = "";
  #drawn = 0;
  #askers = 0;
  /** Lines that came while a person was being asked something. */
  #held = "";

  constructor() {
    if (this.#isTerminal) this.#timer = setInterval(() => this.#draw(), REDRAW_MS).unref();
  }

  activity(machine: string, text: string | undefined): void {
    if (text === undefined) this.#atWork.delete(machine);
    else this.#atWork.set(machine, { text, since: this.#atWork.get(machine)?.since ?? performance.now() });
  }

  event(machine: string | undefined, text: string): void {
    this.#held += `${machine === undefined ? "" : `${this.#style.bold(oneLine(machine))}: `}${oneLine(text)}\n`;
    if (this.#askers === 0) this.#flush();
  }

  tally(done: number, total: number, what: string): void {
    this.#tally = `${done} of ${total} ${what}`;
  }

  async whileAsking<T>(ask: () => Promise<T>): Promise<T> {
    this.#flush();
    this.#askers++;
    try {
      return await ask();
    } finally {
      if (--this.#askers === 0) this.#flush();
    }
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#flush();
  }

  #flush(): void {
    const text = this.#erasure() + this.#held;
    this.#held = "";
    if (text !== "") process.stderr.write(text);
  }

  #erasure(): string {
    const count = this.#drawn;
    this.#drawn = 0;
    return count === 0 ? "" : `\r\x1b[${count}A\x1b[J`;
  }

  #draw(): void {
    const now = performance.now();
    if (this.#askers > 0 || now - this.#began < QUIET_MS) return;
    const { cyan, dim } = this.#style;
    const room = Math.max(Math.min(MAX_LINES, (process.stderr.rows || Infinity) - 3), 1);
    const shown = [...this.#atWork].slice(0, room).map(([name, work]) => ({ name: oneLine(name), ...work }));
    const width = Math.min(Math.max(0, ...shown.map(({ name }) => name.length)), MAX_NAME_WIDTH);
    const frame = cyan(FRAMES[Math.floor(now / REDRAW_MS) % FRAMES.length]!);
    const lines = shown.map(({ name, text, since }) => {
      const seconds = Math.floor((now - since) / 1000);
      return `${frame} ${name.padEnd(width)}  ${oneLine(text)}${seconds > 1 ? dim(`  ${seconds} s`) : ""}`;
    });
    const more = this.#atWork.size - shown.length;
    lines.push(dim(`  ${this.#tally}${more > 0 ? `; ${more} more at work` : ""}`));
    // With wrapping off, each line takes one row, so they can all be erased again.
    process.stderr.write(`${this.#erasure()}\x1b[?7l${lines.join("\n")}\n\x1b[?7h`);
    this.#drawn = lines.length;
  }
}
