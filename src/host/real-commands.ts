import { spawn } from "node:child_process";
import type { Readable } from "node:stream";
import type { Argv } from "../model/claim.ts";
import type { CommandResult, Commands } from "./commands.ts";

const MAX_OUTPUT_BYTES = 32 * 1024 * 1024;

/** A daemon that the command started may hold its output open for ever, so we wait only this long for it. */
const OUTPUT_GRACE_MS = 50;

/** Runs programs with `root` as their working folder and in `LIGHTFOOT_ROOT`. */
export function realCommands(root: string): Commands {
  const unstartable = { ok: false, exitCode: undefined, ending: "could not start", stdout: "", stderr: "" };
  return { run: (argv, timeoutMs) => run(argv, timeoutMs, root).catch(() => unstartable) };
}

function run([program = "", ...args]: Argv, timeoutMs: number, root: string): Promise<CommandResult> {
  return new Promise((resolve) => {
    // In a process group of its own, so that a timeout ends its children too.
    const child = spawn(program, args, {
      cwd: root,
      env: { ...process.env, LIGHTFOOT_ROOT: root },
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    const stdout = collect(child.stdout);
    const stderr = collect(child.stderr);
    const finish = (exitCode: number | undefined, ending: string): void => {
      clearTimeout(timer);
      for (const stream of [child.stdout, child.stderr]) {
        if (exitCode !== undefined && !stream.readableEnded && !stream.destroyed) drain(stream);
        stream.destroy();
      }
      child.unref();
      resolve({ ok: exitCode === 0, exitCode, ending, stdout: stdout(), stderr: stderr() });
    };
    let timer = setTimeout(() => {
      if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
      finish(undefined, `timed out after ${timeoutMs / 1000}s`);
    }, timeoutMs);
    child.on("error", (error: NodeJS.ErrnoException) => {
      finish(undefined, error.code === "ENOENT" ? "was not found" : `could not start (${error.code})`);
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

function collect(stream: Readable): () => string {
  const chunks: Buffer[] = [];
  let size = 0;
  stream.on("data", (chunk: Buffer) => {
    size += chunk.length;
    if (size <= MAX_OUTPUT_BYTES) chunks.push(chunk);
  });
  return () => Buffer.concat(chunks).toString("utf8");
}

/** A daemon that still holds the pipe would die of SIGPIPE at its next line, so a reader outlives us. */
function drain(stream: Readable): void {
  spawn("cat", { cwd: "/", stdio: [stream, "ignore", "ignore"], detached: true })
    .on("error", () => undefined)
    .unref();
}
