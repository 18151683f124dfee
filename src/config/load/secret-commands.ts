import { spawn } from "node:child_process";
import { type Bytes, bytesOfBuffer, inMebibytes, MIB } from "#model/bytes.ts";
import { InputError } from "#model/diagnostic.ts";
import { problemWith, type SecretCommand, valuesInOutput } from "../documents/command-secrets.ts";
import { Refusal } from "../kinds/fields.ts";

/** What a Secret of Kubernetes holds. */
const MAX_OUTPUT_BYTES = MIB;

/** A helper that the command started, such as gpg-agent, may hold its output open for ever. */
const OUTPUT_GRACE_MS = 500;

/** Gives a command's values, or undefined if it is not to be run. */
export type RunSecretCommand = (secret: SecretCommand) => Promise<Map<string, Bytes> | undefined>;

/** Throws an InputError if the command fails. */
export async function runSecretCommand(secret: SecretCommand): Promise<Map<string, Bytes>> {
  const output = await outputOf(secret);
  const values = output instanceof Refusal ? output : valuesInOutput(output);
  if (!(values instanceof Refusal)) return values;
  const hint = `What it prints is never shown, since it may hold a secret. To see it, run the command in ${secret.folder}`;
  const program = secret.module.confidential ? "its command" : secret.command[0];
  throw new InputError([problemWith(secret, `failed: ${program} ${values.message}`, values.hint ?? hint)]);
}

function outputOf({
  command: [program = "", ...args],
  folder,
  timeoutMs,
}: SecretCommand): Promise<Bytes | Refusal> {
  return new Promise((resolve) => {
    // At a terminal it stays in our session, so that it can ask for a PIN. Otherwise it gets a process group of its own,
    // so that a timeout ends its children too.
    const detached = !process.stderr.isTTY;
    const child = spawn(program, args, { cwd: folder, stdio: ["ignore", "pipe", "ignore"], detached });
    const finish = (result: Bytes | Refusal): void => {
      clearTimeout(timer);
      child.stdout.destroy();
      child.unref();
      resolve(result);
    };
    const abandon = (why: string): void => {
      if (child.exitCode === null && child.signalCode === null)
        process.kill(detached ? -child.pid! : child.pid!, "SIGKILL");
      finish(new Refusal(why));
    };
    let timer = setTimeout(() => abandon(`timed out after ${timeoutMs / 1000}s`), timeoutMs);
    const chunks: Buffer[] = [];
    let size = 0;
    child.stdout.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      if ((size += chunk.length) > MAX_OUTPUT_BYTES)
        abandon(`printed more than ${inMebibytes(MAX_OUTPUT_BYTES)}`);
    });
    child.on("error", ({ code }: NodeJS.ErrnoException) =>
      finish(new Refusal(code === "ENOENT" ? "was not found" : `could not start (${code})`)),
    );
    child.on("exit", (code, signal) => {
      if (code !== 0)
        return finish(new Refusal(code === null ? `was killed by ${signal}` : `exited ${code}`));
      const ended = (): void => finish(bytesOfBuffer(Buffer.concat(chunks)));
      clearTimeout(timer);
      timer = setTimeout(() => setImmediate(ended), OUTPUT_GRACE_MS);
      child.on("close", ended);
    });
  });
}
