import { spawn } from "node:child_process";
import { join } from "node:path";
import { inject } from "vitest";

export const program = (dist = inject("dist")) => join(dist, "lightfoot.cjs");

/** Starts the built program. `result` has `code`, `signal`, `stdout`, `stderr`, both as `output`, and `json`. */
export function start(args, { input = "", env = {}, cwd, node = [], wrapper = [], dist } = {}) {
  const { NO_COLOR: _, FORCE_COLOR: __, NODE_EXTRA_CA_CERTS: ___, ...inherited } = process.env;
  const [command, ...words] = [...wrapper, process.execPath, ...node, program(dist), ...args];
  const child = spawn(command, words, { cwd, env: { ...inherited, ...env } });
  const text = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"])
    child[name].setEncoding("utf8").on("data", (chunk) => (text[name] += chunk));
  child.stdin.on("error", () => undefined).end(input);
  const result = new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => {
      const json =
        args.includes("--json") && text.stdout.startsWith("{") ? JSON.parse(text.stdout) : undefined;
      resolve({ code, signal, ...text, output: text.stdout + text.stderr, json });
    });
  });
  return { child, text, result };
}

export const lightfoot = (args, options = {}) => start(args, options).result;
