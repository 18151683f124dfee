// Many ssh processes at once would all ask at the same terminal. So each runs this program as its SSH_ASKPASS, which
// passes the question over a private socket, and the questions are put one at a time.
import { closeSync, mkdtempSync, openSync, realpathSync, rmSync, writeSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { isSea } from "node:sea";
import { Writable } from "node:stream";
import { text as textOf } from "node:stream/consumers";
import { once } from "#model/once.ts";
import { badInput } from "#os/errors.ts";
import { printable } from "#report/style.ts";
import type { SessionOptions } from "./session.ts";
import { Turns } from "./turns.ts";

interface Question {
  machine: string;
  prompt: string;
  /** ssh's own SSH_ASKPASS_PROMPT: `confirm` wants a yes or a no, and `none` wants nothing. */
  kind?: string;
}

const MAX_PROMPT_CHARACTERS = 2000;
/** Only a question about a host's key has an answer that may be shown. */
const HOST_KEY_QUESTION = /^(The authenticity of host|Warning: the \S+ host key|Please type 'yes')/;

const terminal = new Turns(1);
const optionsByMachine = new Map<string, SessionOptions>();
let openQuestions = 0;

export const isAsking = (): boolean => openQuestions > 0;

const hasTerminal = once((): boolean => {
  try {
    closeSync(openSync("/dev/tty", "r"));
    return true;
  } catch {
    return false;
  }
});

/** The environment for one machine's ssh, and whether it has anybody to ask. */
export function promptingFor(
  machine: string,
  options: SessionOptions,
): { env: NodeJS.ProcessEnv; canPrompt: boolean } {
  const { SSH_ASKPASS, SSH_ASKPASS_REQUIRE, PATH } = process.env;
  if (SSH_ASKPASS_REQUIRE || !hasTerminal())
    return { env: process.env, canPrompt: hasTerminal() || !!SSH_ASKPASS };
  optionsByMachine.set(machine, options);
  const env = {
    ...process.env,
    PATH: `${PATH}:${dirname(process.execPath)}`,
    SSH_ASKPASS: isSea() ? process.execPath : realpathSync(process.argv[1]!),
    SSH_ASKPASS_REQUIRE: "force",
    LIGHTFOOT_PROMPT_SOCKET: socketPath(),
    LIGHTFOOT_PROMPT_MACHINE: machine,
  };
  return { env, canPrompt: true };
}

const socketPath = once((): string => {
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const path = join(folder, "prompts");
  createServer({ allowHalfOpen: true }, (socket) => void answer(socket).catch(() => socket.destroy()))
    .listen(path)
    .unref();
  return path;
});

async function answer(socket: Socket): Promise<void> {
  let received = "";
  socket.setEncoding("utf8").on("data", (text: string) => (received += text));
  await new Promise((resolve, reject) => socket.on("end", resolve).on("error", reject));
  const { machine, prompt, kind } = JSON.parse(received) as Question;
  const { notice, whileAsking = <T>(ask: () => Promise<T>) => ask() } = optionsByMachine.get(machine) ?? {};
  const text = printable(prompt.slice(0, MAX_PROMPT_CHARACTERS).replaceAll("\r", ""));
  if (kind === "none") {
    notice?.(text);
    return void socket.end();
  }
  openQuestions++;
  const endTurn = await terminal.take();
  try {
    const isSecret = kind !== "confirm" && !HOST_KEY_QUESTION.test(text);
    socket.end(
      JSON.stringify(await whileAsking(() => askTerminal(`${printable(machine)}: ${text}`, { isSecret }))),
    );
  } finally {
    openQuestions--;
    endTurn();
  }
}

/** What this program does when ssh runs it. Gives the exit code. */
export async function relayPrompt(prompt: string): Promise<number> {
  const { LIGHTFOOT_PROMPT_SOCKET = "", LIGHTFOOT_PROMPT_MACHINE = "", SSH_ASKPASS_PROMPT } = process.env;
  const question: Question = { machine: LIGHTFOOT_PROMPT_MACHINE, prompt, kind: SSH_ASKPASS_PROMPT };
  const reply = await textOf(connect(LIGHTFOOT_PROMPT_SOCKET).end(JSON.stringify(question))).catch(() => "");
  if (reply === "") return 1;
  const answered = JSON.parse(reply) as string;
  if (question.kind === "confirm") return /^y(es)?$/i.test(answered.trim()) ? 0 : 1;
  writeSync(1, `${answered}\n`);
  return 0;
}

/** Asks at the terminal, with no echo. Without one, it reads a line of standard input. */
export async function askSecret(prompt: string): Promise<string> {
  const secret = hasTerminal()
    ? await askTerminal(prompt, { isSecret: true })
    : await readLine(process.stdin);
  if (!secret)
    throw badInput("no password was given", "Type it at a terminal, or pass it on standard input.");
  return secret;
}

/** Undefined at the end of input. */
async function askTerminal(prompt: string, { isSecret }: { isSecret: boolean }): Promise<string | undefined> {
  const { ReadStream } = await import("node:tty");
  const output = openSync("/dev/tty", "w");
  const input = new ReadStream(openSync("/dev/tty", "r"));
  try {
    // Echo is off before the prompt shows, so that a quick typist's first letters stay hidden.
    input.setRawMode(isSecret);
    writeSync(output, prompt);
    return await readLine(input, { isRaw: isSecret });
  } finally {
    if (isSecret) writeSync(output, "\n");
    input.destroy();
    closeSync(output);
  }
}

async function readLine(input: NodeJS.ReadableStream, { isRaw = false } = {}): Promise<string | undefined> {
  const { createInterface } = await import("node:readline");
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input, output: nowhere, terminal: isRaw });
  lines.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
  const line = await new Promise<string | undefined>((resolve) =>
    lines.once("line", resolve).once("close", () => resolve(undefined)),
  );
  lines.close();
  return line;
}
