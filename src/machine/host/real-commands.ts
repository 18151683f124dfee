import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import fs from "node:fs";
import type { Argv } from "#model/claim.ts";
import { NOT_FOUND, type CommandOptions, type CommandResult, type Commands } from "./commands.ts";
import { asLogin } from "./login.ts";
import { awaitEnd, nameOfProcess } from "./proc.ts";

const MAX_OUTPUT_BYTES = 32 * 1024 * 1024;

/** A daemon that the command started may hold its output open for ever, so we wait only this long for it. */
const OUTPUT_GRACE_MS = 50;

/** Runs programs with `root` as their working folder and in `LIGHTFOOT_ROOT`. */
export function realCommands(root: string): Commands {
  const unstartable = { ok: false, exitCode: undefined, ending: "could not start", stdout: "", stderr: "" };
  return {
    run: (argv, timeoutMs, options = {}) =>
      runAsAsked(argv, timeoutMs, { ...options, root }).catch(() => unstartable),
  };
}

type Launch = CommandOptions & { root: string; output?: number };

async function runAsAsked(argv: Argv, timeoutMs: number, launch: Launch): Promise<CommandResult> {
  if (launch.after) await awaitEnd(launch.after, timeoutMs);
  return (launch.outlivesUs ? runIntoFile : run)(argv, timeoutMs, launch);
}

/** A pipe would break if we were killed, and SIGPIPE would then end a package manager in the middle of its work. */
async function runIntoFile(argv: Argv, timeoutMs: number, launch: Launch): Promise<CommandResult> {
  const path = `${tmpdir()}/lightfoot-${randomUUID()}`;
  const output = fs.openSync(path, "ax+", 0o600);
  try {
    fs.unlinkSync(path);
    const result = await run(argv, timeoutMs, { ...launch, output });
    const { size } = fs.fstatSync(output);
    const tail = Buffer.alloc(Math.min(size, MAX_OUTPUT_BYTES));
    fs.readSync(output, tail, 0, tail.length, size - tail.length);
    return { ...result, stdout: tail.toString("utf8") };
  } finally {
    fs.closeSync(output);
  }
}

function run(argv: Argv, timeoutMs: number, launch: Launch): Promise<CommandResult> {
  const { root, environment, input, login, cwd = "/", output = "pipe" } = launch;
  const folder = join(root, cwd);
  const switched = login && asLogin(argv, login, { root, folder, environment });
  const [program = "", ...args] = switched?.argv ?? argv;
  const path = launch.needsSbin && { PATH: `${process.env.PATH ?? "/usr/bin:/bin"}:/usr/sbin:/sbin` };
  return new Promise((resolve) => {
    // In a process group of its own, so that a timeout ends its children too.
    const child = spawn(program, args, {
      cwd: switched ? root : folder,
      env: switched?.env ?? { ...process.env, ...path, ...environment, LIGHTFOOT_ROOT: root },
      stdio: [input === undefined ? "ignore" : "pipe", output, output],
      detached: true,
    });
    if (child.pid !== undefined) launch.onStart?.(nameOfProcess(child.pid));
    child.stdin?.on("error", () => undefined).end(input);
    const stdout = collect(child.stdout, MAX_OUTPUT_BYTES);
    const stderr = collect(child.stderr, MAX_OUTPUT_BYTES);
    const finish = (exitCode: number | undefined, ending: string): void => {
      clearTimeout(timer);
      for (const stream of [child.stdout, child.stderr].filter((each) => each !== null)) {
        if (exitCode !== undefined && !stream.readableEnded && !stream.destroyed) drain(stream);
        stream.destroy();
      }
      child.unref();
      resolve({ ok: exitCode === 0, exitCode, ending, stdout: String(stdout()), stderr: String(stderr()) });
    };
    let timer = setTimeout(() => {
      if (child.pid !== undefined) killGroup(child.pid);
      finish(undefined, `timed out after ${timeoutMs / 1000}s`);
    }, timeoutMs);
    child.on("error", (error: NodeJS.ErrnoException) => {
      finish(undefined, error.code === "ENOENT" ? NOT_FOUND : `could not start (${error.code})`);
    });
    child.on("exit", (code, signal) => {
      const ended = (): void =>
        finish(code ?? undefined, code === null ? `was killed by ${signal}` : `exited ${code}`);
      clearTimeout(timer);
      timer = setTimeout(() => setImmediate(ended), OUTPUT_GRACE_MS);
      child.on("close", ended);
    });
  });
}

function killGroup(pid: number): void {
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // It now belongs to another user, as under sudo. We still stop waiting for it.
  }
}

/** Gives a function that returns what has come so far. What comes past the limit is dropped. */
export function collect(stream: Readable | null, limit: number): () => Buffer {
  const chunks: Buffer[] = [];
  let size = 0;
  stream?.on("data", (chunk: Buffer) => {
    size += chunk.length;
    if (size <= limit) chunks.push(chunk);
  });
  return () => Buffer.concat(chunks);
}

/** A daemon that still holds the pipe would die of SIGPIPE at its next line, so a `cat` is left reading it. */
function drain(stream: Readable): void {
  spawn("cat", { cwd: "/", stdio: [stream, "ignore", "ignore"], detached: true })
    .on("error", () => undefined)
    .unref();
}
