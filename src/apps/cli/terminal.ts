import { fstatSync, writeFileSync } from "node:fs";
import type { Spinner } from "yocto-spinner";
import type { Listener } from "#model/listener.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { diagnosticLines } from "#report/diagnostics.ts";
import { printable, styleOf, type Style } from "#report/style.ts";

/** Work that ends sooner than this shows no progress at all. */
const QUIET_MS = 400;
const QUIET_IN_A_LOG_MS = 2000;
const MEASURE_MS = 100;
const MEASURE_IN_A_LOG_MS = 10_000;

export function styleFor(stream: NodeJS.WriteStream): Style {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  return styleOf({
    isColoured: !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== "0" : stream.isTTY && TERM !== "dumb"),
  });
}

export function print(text: string): void {
  // Node's stream for a file does not notice a short write on a full disk, and `writeFileSync` does.
  if (!fstatSync(1).isFile()) return void process.stdout.write(text);
  try {
    writeFileSync(1, text);
  } catch (error) {
    process.stdout.emit("error", error);
  }
}

export function printWarnings(warnings: readonly Diagnostic[]): void {
  for (const warning of warnings)
    process.stderr.write(`${diagnosticLines(warning, "warning", styleFor(process.stderr)).join("\n")}\n`);
}

export function printJson(report: object): void {
  print(`${JSON.stringify(report, undefined, 2)}\n`);
}

/** Progress on standard error: a spinner for a terminal, and otherwise a line for each thing that takes long. */
export class ProgressDisplay implements Listener {
  readonly #isTerminal = process.stderr.isTTY && process.env.TERM !== "dumb";
  #timer: NodeJS.Timeout | undefined;
  #spinner: Spinner | undefined;
  #activity: string | undefined;
  #toldAt = 0;

  progress(activity: string): void {
    this.#activity = printable(activity);
    this.#toldAt = performance.now();
    if (this.#spinner) this.#spinner.text = this.#activity;
    if (this.#isTerminal) {
      this.#timer ??= setTimeout(() => void this.#spin(), QUIET_MS).unref();
      return;
    }
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => process.stderr.write(`${this.#activity}...\n`), QUIET_IN_A_LOG_MS).unref();
  }

  measure(amount: string): void {
    if (performance.now() - this.#toldAt < (this.#isTerminal ? MEASURE_MS : MEASURE_IN_A_LOG_MS)) return;
    this.#toldAt = performance.now();
    if (this.#spinner) this.#spinner.text = `${this.#activity}: ${amount}`;
    else if (!this.#isTerminal) process.stderr.write(`${this.#activity}: ${amount}\n`);
  }

  notice(message: string): void {
    this.stop();
    process.stderr.write(`${printable(message)}\n`);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#spinner?.stop();
    this.#timer = this.#spinner = this.#activity = undefined;
  }

  async #spin(): Promise<void> {
    const { default: spinner } = await import("yocto-spinner");
    if (this.#activity !== undefined) this.#spinner ??= spinner({ text: this.#activity }).start();
  }
}

export function canAsk(): boolean {
  return process.stderr.isTTY && process.stdin.isTTY;
}

/** Anything but a yes is a no, and so is the end of input. */
export async function ask(question: string): Promise<boolean> {
  const { createInterface } = await import("node:readline");
  const lines = createInterface({ input: process.stdin, terminal: false });
  process.stderr.write(`${question} [y/N] `);
  const answer = await new Promise<string>((resolve) =>
    lines.once("line", resolve).once("close", () => resolve("")),
  );
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}
