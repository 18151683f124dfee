// Logging in, at a pace that sshd and a person at the terminal can follow.
import { setTimeout as sleep } from "node:timers/promises";
import { millisecondsOf } from "#model/duration.ts";
import { backoffMs } from "#os/daemon/waiting.ts";
import { badInput } from "#os/errors.ts";
import { Connection } from "./connection.ts";
import { isAsking, promptingFor } from "./prompts.ts";
import { SessionError, type SessionOptions, type Target } from "./session.ts";
import { loginScript } from "./shell.ts";
import { sshArguments } from "./ssh-command.ts";
import { Turns } from "./turns.ts";

const USUAL_TIMEOUT_MS = 45_000;
const TIMEOUT_RANGE_MS = [1000, 86_400_000] as const;
/** While a machine boots, a new try gets through sooner than the old one's next packet. */
const PATIENT_LOGIN_MS = 15_000;

/** By default sshd drops connections when more than ten have not logged in yet, and a jump host sees all of ours. */
const logins = new Turns(10);
/** A host that does not answer must not keep the others waiting. */
const LONGEST_TURN_MS = 2000;
const MAX_TRIES = 6;
const DROPPED_AT_ONCE = /exchange_identification|MaxStartups/;
const REFUSED_BY_JUMP_HOST =
  /open failed|forwarding failed|Permission denied|Host key|connect to host|resolve/;

/** Resolves once the machine's shell has answered. The signal ends the connection until `opened` resolves. */
export async function logIn(
  target: Target,
  options: SessionOptions,
  opened: Promise<unknown>,
): Promise<Connection> {
  for (let tries = 1; ; tries++) {
    try {
      return await tryLogin(target, options, opened);
    } catch (error) {
      if (!(error instanceof SessionError)) throw error;
      // A busy sshd drops a connection before any key is offered, so trying again can lock nothing.
      const isBusy = DROPPED_AT_ONCE.test(error.message) && !REFUSED_BY_JUMP_HOST.test(error.message);
      if (!isBusy || tries === MAX_TRIES) throw new SessionError("Unreachable", error.message);
      await sleep(backoffMs(tries, 200, 3000));
    }
  }
}

async function tryLogin(
  target: Target,
  options: SessionOptions,
  opened: Promise<unknown>,
): Promise<Connection> {
  const { signal, patienceMs } = options;
  const timeoutMs = timeoutSetting();
  const { env, canPrompt } = promptingFor(target.name, options);
  const args = sshArguments(target, options, { canPrompt });
  const endTurn = await logins.take();
  const timer = setInterval(() => isAsking() || endTurn(), LONGEST_TURN_MS);
  try {
    if (signal?.aborted) throw new SessionError("Unreachable", "there was no time left to log in");
    const connection = new Connection(
      args,
      env,
      patienceMs ? Math.min(timeoutMs, PATIENT_LOGIN_MS) : timeoutMs,
    );
    const giveUp = (): void => connection.end("no answer in time");
    signal?.addEventListener("abort", giveUp);
    void Promise.race([opened, connection.ended]).then(() => signal?.removeEventListener("abort", giveUp));
    connection.write(loginScript(connection.mark, target));
    await connection.next();
    connection.timeoutMs = timeoutMs;
    return connection;
  } finally {
    clearInterval(timer);
    endTurn();
  }
}

export function timeoutSetting(): number {
  const text = process.env.LIGHTFOOT_SSH_TIMEOUT;
  const ms = text ? (millisecondsOf(text) ?? 0) : USUAL_TIMEOUT_MS;
  if (ms >= TIMEOUT_RANGE_MS[0] && ms <= TIMEOUT_RANGE_MS[1]) return ms;
  throw badInput("LIGHTFOOT_SSH_TIMEOUT is not a time from 1s to 1d", "Write it as 90s or 5m.");
}
