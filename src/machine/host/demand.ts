import type { CommandOptions, Commands } from "./commands.ts";
import type { Argv } from "#model/claim.ts";
import { Failure, Timeout } from "#model/diagnostic.ts";
import type { Reason } from "#model/reason.ts";

export const COMMAND_TIMEOUT_MS = 120_000;

/** A failure with a program's output, which may hold secrets and so is separate from the message. */
export class ProgramFailure extends Failure {
  readonly output: string;
  /** Set where it is known what the program read. Otherwise it may have read anything. */
  checked?: { files: string[]; hasSecret: boolean };

  constructor(reason: Reason, message: string, output: string) {
    super(reason, message);
    this.output = output;
  }
}

/** Returns the output of a command that must succeed. Errors call it `what`, since its arguments may be secret. */
export async function demand(
  commands: Commands,
  argv: Argv,
  timeoutMs: number,
  reason: Reason,
  what: string,
  options?: CommandOptions,
): Promise<string> {
  const { ok, ending, stdout, stderr } = await commands.run(argv, timeoutMs, options);
  if (!ok) throw new ProgramFailure(reason, `${what} ${ending}`, `${stdout.trimEnd()}\n${stderr}`);
  return stdout;
}

/** For the words of systemctl or of Docker, which report a timeout in no other way. */
export function failureSaying(reason: Reason, message: string): Failure {
  return new (/timed out|not answer/i.test(message) ? Timeout : Failure)(reason, message);
}
