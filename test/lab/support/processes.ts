import { type ChildProcess, spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

/** A program and its arguments, or text for bash, which stops at the first failure. */
export type Command = string | readonly string[];

export interface Outcome {
  /** Null if a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export function argvOf(command: Command): readonly string[] {
  // Node's pipes are sockets, which bash takes for a remote login and so reads its start-up files.
  return typeof command === "string" ? ["bash", "--norc", "-euo", "pipefail", "-c", command] : command;
}

export function outcomeOf(child: ChildProcess): Promise<Outcome> {
  const output = { stdout: "", stderr: "" };
  child.stdout?.setEncoding("utf8").on("data", (text: string) => (output.stdout += text));
  child.stderr?.setEncoding("utf8").on("data", (text: string) => (output.stderr += text));
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (code) => resolve({ code, ...output }));
  });
}

export function execute([program = "", ...args]: readonly string[], input: string | Uint8Array = "") {
  const child = spawn(program, args);
  // A program need not read its input.
  child.stdin.on("error", () => {}).end(input);
  // A host that shuts down pauses all its processes. nsenter then pauses too, and the host waits for it for ever.
  const waking = program === "nsenter" ? setInterval(() => child.kill("SIGCONT"), 1000) : undefined;
  return outcomeOf(child).finally(() => clearInterval(waking));
}

export function outputOf(command: Command, { code, stdout, stderr }: Outcome): string {
  if (code === 0) return stdout;
  const shown = typeof command === "string" ? command : command.join(" ");
  throw new Error(`${shown}\n${code === null ? "was killed" : `exited ${code}`}:\n${stderr}${stdout}`);
}

/** The first line that a long-running script prints, which says that it is ready. */
export function firstLine(child: ChildProcess, outcome: Promise<Outcome>): Promise<string> {
  return new Promise((resolve, reject) => {
    child.stdout?.once("data", (text: string) => resolve(text.trim()));
    outcome.then(
      ({ stderr }) => reject(new Error(`${child.spawnargs.join(" ")} failed:\n${stderr}`)),
      reject,
    );
  });
}

/** Asks again until the answer is truthy, and returns it. */
export async function waitUntil<T>(what: string, ask: () => T | Promise<T>, timeoutMs = 120_000): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    if (Date.now() > deadline) throw new Error(`Waited ${timeoutMs / 1000} s in vain until ${what}`);
    await sleep(50);
  }
}
