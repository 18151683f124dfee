import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { Machine } from "../support/machine.ts";

const PATIENCE_MS = 60_000;

/** Asks again until the answer is truthy, and gives it. `what` is asked only to explain a failure. */
export async function until(ask, what = () => String(ask)) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(10)) {
    const answer = await ask();
    if (answer) return answer;
  }
  throw new Error(`Waited in vain for ${what()}`);
}

/** A machine that keeps these documents, all Ready. */
export async function keeping(documents, files = {}) {
  const machine = new Machine(files);
  const applied = await machine.apply(documents);
  expect(applied.code, applied.output).toBe(0);
  return machine;
}

/** An agent that is watching. Unless told otherwise, its full checks are too rare to find anything for it. */
export async function watching(machine, ...args) {
  const agent = new RunningAgent(machine, ["--listen", "0", ...args]);
  await agent.next({ event: "started" });
  await agent.idle();
  return agent;
}

const matches = (fields) => (line) => Object.entries(fields).every(([name, value]) => line[name] === value);

export class RunningAgent {
  #read = 0;

  constructor(machine, args) {
    const started = machine.start(["agent", "--interval", "1h", "--log-level", "debug", ...args]);
    this.child = started.child;
    this.text = started.text;
    this.result = started.result;
    onTestFinished(async () => void (await this.stop("SIGKILL")));
  }

  /** Every line must be JSON. */
  lines(fields = {}) {
    const whole = this.text.stdout.split("\n").slice(0, -1);
    return whole.map((line) => JSON.parse(line)).filter(matches(fields));
  }

  /** The first line with these fields, after the last that was waited for. */
  async next(fields) {
    this.#read = await until(
      () => this.lines().findIndex((line, index) => index >= this.#read && matches(fields)(line)) + 1,
      () => `${JSON.stringify(fields)} after line ${this.#read} of:\n${this.#tail()}`,
    );
    return this.lines()[this.#read - 1];
  }

  /** Asks for a pass, and gives it once it is over. All that happened before has then been seen. */
  async pass() {
    const asked = () => this.lines({ event: "pass" }).filter(({ causes }) => causes.includes("SIGHUP"));
    const before = asked().length;
    this.child.kill("SIGHUP");
    return until(
      () => asked()[before],
      () => `a pass, after:\n${this.#tail()}`,
    );
  }

  /** Until a pass has had no cause but our asking, so that none is still to come. Skips the lines so far. */
  async idle() {
    do await this.pass();
    while ((await this.pass()).causes.length > 1);
    this.#read = this.lines().length;
  }

  get(path) {
    return fetch(`http://${this.lines({ event: "started" })[0].address}${path}`);
  }

  /** By name and labels, as they are spelled. */
  async metrics() {
    const text = await (await this.get("/metrics")).text();
    return Object.fromEntries(
      Array.from(text.matchAll(/^(\w\S*) (\S+)$/gm), ([, name, value]) => [name, Number(value)]),
    );
  }

  #tail = () => this.text.stdout.slice(-3000) + this.text.stderr;

  stop(signal = "SIGTERM") {
    this.child.kill(signal);
    return this.result;
  }
}
